package operation

import (
	"slices"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/workspace"
)

// Expire unmaps what is due, whoever owns it, on every ingress that the flags leave.
type Expire struct {
	// Due is the time by which a mapping must have ended. A proposal records it, and so never closes more when it is rebuilt.
	Due time.Time
}

func (Expire) validate(Guards) error { return nil }

func (e Expire) plan(r *workspace.Repo, _ Request) (*plan, error) {
	choices, err := r.Layers()
	if err != nil && !r.HasNoIngress() {
		return nil, err
	}
	p := &plan{tolerates: rules.Overdue}
	for _, c := range choices {
		if _, state, err := r.LedgerOf(c.Layer); err == nil && state.MovedTo == nil && len(state.Due(e.Due)) == 0 {
			continue
		}
		p.steps = append(p.steps, step{func(r *workspace.Repo) (*workspace.Workspace, error) {
			if c.Reach[0].OnRequest {
				return r.OpenAgain(c)
			}
			return r.Load(r.Again(c))
		}, e})
	}
	return p, nil
}

func (e Expire) apply(c *change) error {
	for _, k := range c.Ledger().Due(e.Due) {
		if m, mapped := c.In().Mappings[k]; !mapped || m.Unrouted {
			continue
		}
		if err := c.unmap(k); err != nil {
			return err
		}
		c.Detail("unmap %s", k)
		c.did("close the ports that have expired")
	}
	return nil
}

// setExpiry gives a key that a map has placed its end. Without one, it keeps what it had, unless it has changed hands.
// written says that the map has changed the mapping, and so was allowed to.
func (c *change) setExpiry(k ports.Key, asked *time.Time, written bool) (renewed bool, err error) {
	had := c.Claims().ClaimOn(k).ExpiresAt
	wanted := orElse(asked, had)
	if asked == nil && c.changedHands(k) {
		wanted = time.Time{}
	}
	c.noteExpiry(had, wanted)
	if wanted.Equal(had) {
		return false, nil
	}
	entry := c.base.In().Mappings[k].At
	shared := entry.File != "" && !c.w.MayEdit(c.Sides[0], entry.File)
	if !written {
		if shared {
			return false, fault.New(fault.Refused, "%s is written here, in a file that other clusters get too", k).In(entry).
				WithHint("it ends in all of them at once, so leave out --cluster")
		}
		if err := c.mayChange(k); err != nil {
			return false, err
		}
		if err := c.mayEdit(k); err != nil {
			return false, err
		}
	}
	if !shared {
		c.clearExpiry(k)
	}
	c.Ledger().SetExpiry(k, wanted)
	return true, nil
}

// changedHands reports whether a key is new, or has another owner or another namespace than before.
func (c *change) changedHands(k ports.Key) bool {
	return c.base.OwnerOf(k) != c.OwnerOf(k) || !slices.ContainsFunc(c.base.Sides, func(s workspace.Side) bool {
		was, mapped := s.In.Mappings[k]
		return mapped && was.Namespace() == c.In().Mappings[k].Namespace()
	})
}

func (c *change) clearExpiry(k ports.Key) {
	for _, state := range c.Ledgers() {
		state.SetExpiry(k, time.Time{})
	}
}

func (c *change) noteExpiry(had, wanted time.Time) {
	switch {
	case !wanted.IsZero():
		c.Note("it is due at %s, and stays open until `portctl expire` or `portctl serve` runs after that", ledger.FormatTime(wanted))
	case !had.IsZero():
		c.Note("it was due at %s, and now stays for good", ledger.FormatTime(had))
	}
}

func describeExpiry(at time.Time) string {
	if at.IsZero() {
		return "for good"
	}
	return "until " + ledger.FormatTime(at)
}
