package operation

import (
	"context"
	"errors"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ingress/nginx"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/store"
)

// checkChunk bounds how many files one round trip of a whole-repo check asks for.
const checkChunk = 2000

// Report is what `check` found.
type Report struct {
	Sources  []Source
	Findings []rules.Finding
	// Unreadable are ingresses that could not be checked, and Skipped are templates of one.
	Unreadable, Skipped []error
}

// Check holds the ingresses of a file, or without one of the whole repo, against the rules.
func Check(ctx context.Context, snap store.Snapshot, where Where, env Env) (Report, error) {
	r := newRepo(ctx, snap, env)
	s, err := r.toCheck(where)
	if err != nil {
		return Report{}, err
	}
	report := Report{Findings: []rules.Finding{}, Unreadable: s.broken, Skipped: s.templates}
	seen := map[rules.Finding]bool{}
	for _, c := range s.found {
		source, findings, err := r.check(c, where.ValuesPath)
		switch {
		case err == nil:
			report.Sources = append(report.Sources, source)
		case fault.From(err).Kind == fault.Failed:
			return Report{}, err
		case errors.Is(err, nginx.TemplateError{}) && len(s.found) > 1:
			report.Skipped = append(report.Skipped, err)
		default:
			report.Unreadable = append(report.Unreadable, err)
		}
		// The two sides of a migration both see their state file.
		for _, f := range findings {
			if !seen[f] {
				seen[f], report.Findings = true, append(report.Findings, f)
			}
		}
	}
	return report, nil
}

func (r *repo) check(c ingress.Candidate, valuesPath string) (Source, []rules.Finding, error) {
	w, err := r.workspace(c, valuesPath)
	if err != nil {
		return Source{}, nil, err
	}
	s := w.asRead.sides[0]
	subject, err := w.surround(w.subject(w.asRead, s), s)
	if err != nil {
		return Source{}, nil, err
	}
	return w.source(), rules.Check(subject), nil
}

func (r *repo) toCheck(where Where) (survey, error) {
	l, err := r.list(0)
	if err != nil {
		return survey{}, err
	}
	if where.File != "" {
		r.around = append(slices.DeleteFunc(slices.Clone(l.likely()), func(name string) bool { return name == where.File }), where.File)
		if err := r.fetch(l.withStates(r.around)...); err != nil {
			return survey{}, err
		}
		found, err := r.ingressesIn(where)
		return survey{found: found}, err
	}
	var all survey
	for files := range slices.Chunk(slices.Sorted(slices.Values(l.files)), checkChunk) {
		s, err := r.survey(files, l, where, true)
		if err != nil {
			return survey{}, err
		}
		all = survey{append(all.found, s.found...), append(all.broken, s.broken...), append(all.templates, s.templates...)}
	}
	if len(all.found)+len(all.broken) == 0 {
		return survey{}, all.nothing(where, len(l.files))
	}
	for _, c := range all.found {
		r.around = append(r.around, c.File)
	}
	r.around = slices.Compact(r.around)
	return all, nil
}

// Fix mends what has one safe fix, in one commit, and reports what is left.
func Fix(ctx context.Context, snap store.Snapshot, where Where, env Env) (Decision, Report, error) {
	report, err := Check(ctx, snap, where, env)
	if err != nil {
		return Decision{}, report, err
	}
	fixed := &overlay{Snapshot: snap}
	total := Decision{Subject: "ingress: fix what check found", Results: []Result{{}}}
	var bodies []string
	for _, source := range report.Sources {
		d, err := fixOne(ctx, fixed, source.Where, env)
		if err != nil && fault.From(err).Kind == fault.Failed {
			return Decision{}, report, err
		} else if err != nil {
			total.Results[0].Notes = append(total.Results[0].Notes, "not fixed: "+err.Error())
		} else if len(d.Edits) > 0 {
			fixed.add(d.Edits)
			bodies = append(bodies, d.Body)
		}
	}
	if len(fixed.edits) == 0 {
		return total, report, nil
	}
	total.Edits, total.Body, total.Results[0].Changed = fixed.edits, strings.Join(bodies, "\n\n"), true
	report, err = Check(ctx, fixed, where, env)
	return total, report, err
}

func fixOne(ctx context.Context, snap store.Snapshot, where Where, env Env) (Decision, error) {
	w, err := newRepo(ctx, snap, env).open(where)
	if err != nil {
		return Decision{}, err
	}
	d, err := w.decide([]Request{{Verb: fix{}}}, false)
	if err != nil {
		return d, err
	}
	// Quoting keys claims no port, so it needs no state file where there was none.
	d.Edits = slices.DeleteFunc(d.Edits, func(e Edit) bool { return e.Created })
	return d, d.Results[0].Err
}

type fix struct{}

func (fix) apply(c *change) error {
	c.judged = true
	in := c.in()
	if in.QuoteKeys = in.Quotable > 0; in.QuoteKeys {
		c.detail("quote port keys: %d", in.Quotable)
	}
	if c.staleClaims() {
		c.detail("drop claims that no longer hold from the state file")
	}
	if err := c.dropUnusable(ports.Range{}); err != nil {
		return err
	}
	if len(c.details) > 0 {
		c.did("fix what check found")
	}
	return nil
}

// overlay is a snapshot with edits laid over it.
type overlay struct {
	store.Snapshot
	edits []Edit
}

func (o *overlay) add(edits []Edit) {
	for _, e := range edits {
		if i := o.index(e.Path); i >= 0 {
			o.edits[i].New = e.New
		} else {
			o.edits = append(o.edits, e)
		}
	}
}

func (o *overlay) index(path string) int {
	return slices.IndexFunc(o.edits, func(e Edit) bool { return e.Path == path })
}

func (o *overlay) Read(ctx context.Context, paths ...string) ([]store.Blob, error) {
	blobs, err := o.Snapshot.Read(ctx, paths...)
	for i := range blobs {
		if j := o.index(paths[i]); j >= 0 {
			blobs[i] = store.Blob{Data: o.edits[j].New, Exists: true}
		}
	}
	return blobs, err
}
