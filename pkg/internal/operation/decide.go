package operation

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/store"
)

// decide runs the requests, each on a copy that is kept only if it passes. With probe it also
// tries each one's edits, which costs a parse a request.
func (w *workspace) decide(requests []Request, probe bool) (Decision, error) {
	d := Decision{Source: w.source()}
	current, expired := w.tidied()
	// Keeping whole changes would hold a copy of the state for every request of a batch.
	var done []account
	for _, request := range requests {
		c := &change{draft: current.clone(), w: w, base: current, Guards: request.Guards}
		err := c.run(request.Verb)
		if err == nil && probe && c.summary != "" {
			_, err = w.render(c.draft)
		}
		if err != nil {
			d.Results = append(d.Results, Result{Err: err})
			continue
		}
		if c.result.Changed = c.summary != ""; c.result.Changed {
			current, done = c.draft, append(done, c.account)
		}
		d.Results = append(d.Results, c.result)
	}
	d.Census = func() (Census, error) { return w.census(current) }
	if len(done) == 0 {
		return d, nil
	}
	d.Subject, d.Body = message(done, expired, d.Source)
	var err error
	d.Edits, err = w.render(current)
	return d, err
}

// tidied returns a draft with the record mended. That is committed only along with a change.
func (w *workspace) tidied() (*draft, []ports.Port) {
	d := w.asRead.clone()
	if state := d.ledger(); state.Legacy {
		// Only the old format says that the cluster takes high node ports.
		state.Settings.NodePortRange, state.Legacy = d.nodePortRange(), false
	}
	expired := d.ledger().Tidy(w.env.Now, d.mapped)
	for _, p := range expired {
		d.unpin(p)
	}
	return d, expired
}

// stale reports whether a side's state differs from its file.
func (w *workspace) stale(s side) bool {
	stored := w.states[s.stateFile]
	return stored == nil || !reflect.DeepEqual(stored, s.state)
}

// render turns a draft into files. Ingress files come first: they are the truth about mappings,
// so a crash before the state file is written can leak a number, but not give it out twice.
func (w *workspace) render(d *draft) ([]Edit, error) {
	order := slices.Concat(d.sides[d.home:d.home+1], d.sides[:d.home], d.sides[d.home+1:])
	edits, err := w.edits(func() {
		for _, s := range order {
			s.in.Driver.Write(s.in, w.repo)
		}
	})
	if err != nil {
		return nil, err
	}
	for i, s := range order {
		if s.in.Sealed != nil && slices.ContainsFunc(edits, func(e Edit) bool { return e.Path == s.in.File }) {
			return nil, s.in.Sealed
		}
		if i > 0 && !w.stale(s) {
			continue
		}
		data, err := s.state.Encode(s.stateFile, w.blobs[s.stateFile].Data, w.env.Random)
		if err != nil {
			return nil, err
		}
		edits = append(edits, w.edit(s.stateFile, data))
	}
	for _, e := range edits {
		if len(e.New) > store.MaxFileSize {
			return nil, fault.New(fault.BadFile, "the change would grow this file past 8 MiB, and portctl could not read it again").
				At(e.Path, 0).WithHint("spread the ports over several ingresses")
		}
	}
	return edits, nil
}

func message(done []account, expired []ports.Port, source Source) (subject, body string) {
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
	return "ingress: " + subject, body
}

// verify holds the change against the rules, on every side that it touched.
func (c *change) verify() error {
	var added []rules.Finding
	for i, s := range c.sides {
		before, after := c.w.subject(c.base, c.base.sides[i]), c.w.subject(c.draft, s)
		d := ingress.Diff(before.In, after.In)
		// Other files are parsed only where their node ports can matter.
		if len(d.Pinned) > 0 || len(d.Added) > 0 && len(s.in.Pins) > 0 {
			var err error
			if after, err = c.w.surround(after, s); err != nil {
				return err
			}
			before.Peers, before.Neighbours = after.Peers, after.Neighbours
		}
		added = append(added, rules.Change(before, after, d)...)
	}
	return c.weigh(added)
}

// weigh refuses the findings that are not allowed, and keeps the others as warnings.
func (c *change) weigh(findings []rules.Finding) error {
	var refused []rules.Finding
	for _, f := range findings {
		if place, ok := c.asked[f.Port]; ok {
			f.Message += " (asked for at " + place + ")"
		}
		if (f.Severity == rules.Error || c.Strict) && !slices.Contains(c.Allow, f.Rule) {
			refused = append(refused, f)
		} else {
			f.Severity = rules.Warning
			c.result.Warnings = append(c.result.Warnings, f)
		}
	}
	if len(refused) == 0 {
		return nil
	}
	slices.SortStableFunc(refused, func(a, b rules.Finding) int { return strings.Compare(string(a.Severity), string(b.Severity)) })
	first := refused[0]
	err := fault.New(fault.Refused, "%s [%s]", first.Message, first.Rule).At(first.File, first.Line).WithHint("%s", first.Hint)
	if first.Severity == rules.Warning {
		err.Hint += "; --strict refuses warnings, and --allow " + first.Rule + " lets this one pass"
	}
	for _, f := range refused[1:] {
		err.Details = append(err.Details, f.String())
	}
	return err
}
