package operation

import (
	"fmt"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
)

// change is one request at work on its own copy of the draft.
type change struct {
	*draft
	Guards
	w    *workspace
	base *draft

	account
	result Result

	numbers *numbers
	// refill is set by whatever takes from the pool.
	refill bool
	// pending are the numbers to pin once all mappings are placed, with the node port asked for.
	pending map[ports.Port]ports.Port
	// elsewhere are node ports that the request knows other Services to hold.
	elsewhere []ports.Port
	// asked gives the place in the input that asked for a number.
	asked map[ports.Port]string
	// shown is the side whose mappings the result describes.
	shown int
	// judged is set by a verb that holds itself against the rules.
	judged bool
}

// account is what a change says in the commit message.
type account struct {
	// summary is the subject. While it is empty, nothing has changed.
	summary string
	details []string
}

func (c *change) run(verb Verb) error {
	c.pending, c.asked = map[ports.Port]ports.Port{}, map[ports.Port]string{}
	if err := verb.apply(c); err != nil {
		return err
	}
	if c.summary != "" {
		if err := c.settle(); err != nil {
			return err
		}
	}
	for i, p := range c.result.Ports {
		if p.Status == Mapped {
			c.result.Ports[i] = c.row(c.sides[c.shown], ports.Key{Protocol: p.Protocol, Port: p.Port})
		}
	}
	c.result.Warnings = append(c.result.Warnings, rules.Caveats(c.w.subject(c.draft, c.sides[0]))...)
	return nil
}

// settle does what follows from any change: pins, the refill and the rules.
func (c *change) settle() error {
	if err := c.pinPending(); err != nil {
		return err
	}
	if c.refill {
		pool, err := c.pool()
		if err != nil {
			return err
		}
		pool.Refill()
		if opened := slices.DeleteFunc(c.ledger().Open.Sorted(), c.base.ledger().Pooled); len(opened) > 0 {
			c.detail("refill the pool with %s", ports.Join(opened))
		}
	}
	c.pinPool()
	if c.Owner != "" {
		c.detail("on behalf of %q", c.Owner)
	}
	if c.judged {
		return nil
	}
	return c.verify()
}

func (c *change) did(format string, args ...any) { c.summary = fmt.Sprintf(format, args...) }

func (c *change) detail(format string, args ...any) {
	c.details = append(c.details, fmt.Sprintf(format, args...))
}

// note tells the user something, once.
func (c *change) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.result.Notes, text) {
		c.result.Notes = append(c.result.Notes, text)
	}
}

// report adds a mapping to the result. Its row is filled in once it is pinned.
func (c *change) report(k ports.Key) {
	c.result.Ports = append(c.result.Ports, Port{Port: k.Port, Protocol: k.Protocol, Status: Mapped})
}

func (d *draft) row(s side, k ports.Key) Port {
	m := s.in.Mappings[k]
	return Port{
		Port: k.Port, Protocol: k.Protocol, Status: Mapped, Target: m.Text,
		NodePort: s.in.Pins[k].NodePort, Owner: d.ledger().Owners[k.Port], HandWritten: m.Foreign,
	}
}

func reservedRow(p ports.Port, r ledger.Reservation) Port {
	return Port{Port: p, Status: Reserved, Owner: r.Owner, Key: r.Key, ExpiresAt: r.ExpiresAt}
}

// mayChange refuses a mapped number that is not the caller's.
func (c *change) mayChange(p ports.Port) error {
	switch holder := c.ledger().Owners[p]; {
	case c.Force || holder == c.Owner:
		return nil
	case holder == "":
		return fault.New(fault.Refused, "port %d is mapped without an owner, and %q does not take it over", p, c.Owner).
			WithHint("choose another port, leave out --owner and PORTCTL_OWNER, or take it over with --force")
	default:
		return anotherOwner(p, holder)
	}
}

func anotherOwner(p ports.Port, holder string) error {
	return fault.New(fault.Refused, "port %d belongs to the owner %q", p, holder).
		WithHint("choose another port, pass that name to --owner if it is yours, or override with --force")
}

// mayTake refuses a reservation to anybody without its secret or its owner's name.
func (c *change) mayTake(p ports.Port, r ledger.Reservation, secret string) error {
	until := r.ExpiresAt.Format("2006-01-02 15:04:05 MST")
	switch {
	case c.Force, r.Owner != "" && r.Owner == c.Owner:
		return nil
	case r.Owner != "" && c.Owner != "":
		return anotherOwner(p, r.Owner)
	case r.Opens(secret):
		return nil
	case secret != "":
		return fault.New(fault.Refused, "wrong secret for port %d, which is reserved until %s", p, until).
			WithHint("use the secret that the last `portctl reserve` printed for it, or override with --force")
	}
	return fault.New(fault.Refused, "port %d is reserved until %s", p, until).
		WithHint("pass its secret with --secret or PORTCTL_SECRET, or its --owner; or choose another port")
}

// taken is the refusal of a number that is mapped.
func (c *change) taken(p ports.Port) *fault.Error {
	for _, s := range c.sides {
		for _, k := range p.Keys() {
			if m, ok := s.in.Mappings[k]; ok {
				return fault.New(fault.Refused, "%s is already mapped to %s", k, m.Describe()).At(s.in.File, m.Line).
					WithHint("choose another port, or unmap it first")
			}
		}
		for _, odd := range s.in.OddKeys {
			if odd.Key.Port == p && !odd.OfPin {
				return fault.New(fault.Refused, "port %d is held by the malformed key %q", p, odd.Text).At(s.in.File, odd.Line).
					WithHint("correct or delete that entry, or choose another port")
			}
		}
	}
	return fault.New(fault.Refused, "port %d is taken", p).WithHint("choose another port")
}
