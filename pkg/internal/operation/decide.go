package operation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/allocate"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/policy"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/workspace"
)

// DecideOn applies the requests in order, and parses and verifies the files once for all of them.
// A request that is refused fails alone; the error is for what stops them all.
func DecideOn(w *workspace.Workspace, proposals Proposals, requests ...Request) (Decision, error) {
	d, err := decide(w, proposals, requests, false)
	if err != nil && len(requests) > 1 && !errors.Is(err, ErrNeedsProposals) {
		// An edit that the file cannot take shows only now, so find out whose it is.
		return decide(w, proposals, requests, true)
	}
	return d, err
}

// Alone makes the refusal of a decision's one request its error.
func Alone(d Decision, err error) (Decision, error) {
	if err == nil {
		err = d.Results[0].Err
	}
	return d, err
}

// decide runs the requests, each on a copy that is kept only if it passes. With probe it also
// tries each one's edits, which costs a parse a request.
func decide(w *workspace.Workspace, proposals Proposals, requests []Request, probe bool) (Decision, error) {
	d := Decision{Source: w.Source(), Request: requests[0]}
	current, expired := w.Tidied()
	if err := w.CoolReverted(current); err != nil {
		return d, err
	}
	// Keeping whole changes would hold a copy of the state for every request of a batch.
	var done []account
	var last *change
	var earlier []rules.Finding
	var repo repoPolicy
	repo.rules, repo.broken = policy.Load(w.Files)
	for _, request := range requests {
		asked := false
		c, err := repo.attempt(w, current, request, func() (*allocate.Proposed, error) {
			asked = true
			return proposals.Held, nil
		})
		if asked && proposals.Unknown {
			return d, ErrNeedsProposals
		}
		if err == nil && probe && c.summary != "" {
			var delivery ingress.Report
			if _, delivery, err = c.render(); err == nil {
				err = c.takeIn(ingress.Report{Findings: rules.Beyond(slices.Clone(delivery.Findings), earlier), Notes: delivery.Notes})
			}
			if err == nil {
				earlier = delivery.Findings
			}
		}
		if err != nil {
			d.Results = append(d.Results, Result{Err: err})
			continue
		}
		if c.result.Changed = c.summary != ""; c.result.Changed {
			current, done, last = c.Draft, append(done, c.account), c
		}
		d.Results = append(d.Results, c.result)
	}
	d.Workspace, d.After = w, current
	if len(done) == 0 {
		return d, nil
	}
	d.Summary, d.Body = message(done, expired, d.Source)
	d.describeCommit(w.Repo, current.Sides[0].State, requests[0].Guards)
	all := &change{Draft: current, w: w, Guards: requests[0].Guards}
	edits, delivery, err := all.render()
	d.Edits = edits
	for i := 0; i < len(requests) && err == nil && !probe; i++ {
		if d.Results[i].Changed {
			c := &change{Guards: requests[i].Guards, result: d.Results[i]}
			err = c.takeIn(delivery)
			d.Results[i] = c.result
		}
	}
	d.Given = last.numbers.Outcome()
	if err == nil {
		d.Edits = append(d.Edits, d.conflicts()...)
	}
	return d, err
}

// render returns the change as files, and what the deployers will make of those.
func (c *change) render() ([]repofiles.Edit, ingress.Report, error) {
	rendered, err := c.w.Render(c.Draft, c.allows(rules.NoEffect))
	if err != nil {
		return rendered.Edits, ingress.Report{}, err
	}
	return rendered.Edits, rules.Delivery(c.w, c.Draft, rendered), nil
}

// takeIn adds a report to the result, or refuses the change for it.
func (c *change) takeIn(report ingress.Report) error {
	for _, note := range report.Notes {
		c.Note("%s", note)
	}
	return c.refuseOrWarn(report.Findings)
}

func message(done []account, expired []ports.Port, source workspace.Source) (subject, body string) {
	subject = done[0].summary
	lines := slices.Clone(done[0].details)
	if len(done) > 1 {
		subject, lines = fmt.Sprintf("apply %d requests", len(done)), nil
		for _, c := range done {
			lines = append(append(lines, c.summary), c.details...)
		}
	}
	if len(expired) > 0 {
		lines = append(lines, "free expired "+ports.Join(expired).String())
	}
	body = fmt.Sprintf("In %s, %s", source.File, source.Object)
	if len(lines) > 0 {
		body += ":\n- " + strings.Join(lines, "\n- ")
	}
	return subject, body
}

// verify holds the change against the rules, on every side that it touched and in every cluster that gets it.
func (c *change) verify() error {
	var added []rules.Finding
	for i, s := range c.Sides {
		befores := rules.Subjects(c.w, c.base, c.base.Sides[i])
		for j, after := range rules.Subjects(c.w, c.Draft, s) {
			before := befores[j]
			d := ingress.Diff(before.In, after.In)
			// Other files are parsed only where their node ports can matter.
			if len(d.Pinned) > 0 || len(d.Added) > 0 && len(s.In.Pins) > 0 || s.In.IsNodePort() && c.numbers.Drew() {
				neighbours, err := c.w.Neighbours(s, j)
				if err != nil {
					return err
				}
				before.Others, after.Others = neighbours.HolderOf, neighbours.HolderOf
			}
			report := rules.Change(before, after, d)
			report.Findings = append(report.Findings, c.widenings(before.In, after.In, d)...)
			added = append(added, rules.Beyond(report.Findings, added)...)
			for _, note := range report.Notes {
				c.Note("%s", note)
			}
		}
	}
	return c.refuseOrWarn(added)
}

// describeCommit gives the decision its subject, and says what demands a signature.
func (d *Decision) describeCommit(r *workspace.Repo, state *ledger.State, g Guards) {
	prefix := orElse(g.SubjectPrefix, cmp.Or(r.SubjectPrefix(state), "ingress: "))
	if strings.HasSuffix(prefix, ":") || strings.HasSuffix(prefix, "]") {
		prefix += " "
	}
	d.Subject, d.verifiers = prefix+d.Summary, r.Verifiers()
}
