package operation

import (
	"context"
	"errors"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Report is what `check` found.
type Report struct {
	Sources  []workspace.Source
	Findings []rules.Finding
	// Unreadable are ingresses that could not be checked, and Skipped are templates of one.
	Unreadable, Skipped []error
}

// Check holds the ingresses of a file, or without one of the whole repo, against the rules.
func Check(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env) (Report, error) {
	r, err := openRepo(ctx, snap, env)
	if err != nil {
		return Report{}, err
	}
	return checkRepo(r, where)
}

func checkRepo(r *workspace.Repo, where workspace.Where) (Report, error) {
	found, broken, templates, err := r.All(where)
	if err != nil {
		return Report{}, err
	}
	report := Report{Findings: []rules.Finding{}, Unreadable: broken, Skipped: templates}
	seen := map[rules.Finding]bool{}
	for _, c := range found {
		source, findings, err := check(r, c, where.ValuesPath)
		switch {
		case err == nil:
			report.Sources = append(report.Sources, source)
		case fault.From(err).Kind == fault.Failed:
			return Report{}, err
		case errors.Is(err, repofiles.TemplateError{}) && len(found) > 1:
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

func check(r *workspace.Repo, c ingress.Candidate, valuesPath string) (workspace.Source, []rules.Finding, error) {
	w, err := r.Load(c, valuesPath)
	if err != nil {
		return workspace.Source{}, nil, err
	}
	s := w.AsRead.Sides[0]
	subject, err := w.AddPeers(w.Subject(w.AsRead, s), s)
	if err != nil {
		return workspace.Source{}, nil, err
	}
	return w.Source(), rules.Check(subject), nil
}

// Fix repairs what has one safe fix, in one commit, and reports what is left.
func Fix(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env) (Decision, Report, error) {
	r, err := openRepo(ctx, snap, env)
	if err != nil {
		return Decision{}, Report{}, err
	}
	files := r.Files
	report, err := checkRepo(r, where)
	if err != nil {
		return Decision{}, report, err
	}
	total := Decision{Subject: "ingress: fix what check found", Results: []Result{{}}}
	var bodies []string
	for _, source := range report.Sources {
		d, err := fixOne(r, source.Where)
		if err != nil && fault.From(err).Kind == fault.Failed {
			return Decision{}, report, err
		} else if err != nil {
			total.Results[0].Notes = append(total.Results[0].Notes, "not fixed: "+err.Error())
		} else if len(d.Edits) > 0 {
			total.Edits = files.Combine(d.Edits, total.Edits)
			r = workspace.NewRepo(files.With(total.Edits...), env)
			bodies = append(bodies, d.Body)
		}
	}
	if len(total.Edits) == 0 {
		return total, report, nil
	}
	total.Body, total.Results[0].Changed = strings.Join(bodies, "\n\n"), true
	report, err = checkRepo(r, where)
	return total, report, err
}

func fixOne(r *workspace.Repo, where workspace.Where) (Decision, error) {
	w, err := r.Open(where)
	if err != nil {
		return Decision{}, err
	}
	d, err := decide(w, []Request{{Verb: fix{}}}, false)
	if err != nil {
		return d, err
	}
	// Quoting keys claims no port, so it needs no state file where there was none.
	d.Edits = slices.DeleteFunc(d.Edits, func(e repofiles.Edit) bool { return e.Created })
	return d, d.Results[0].Err
}

type fix struct{}

func (fix) apply(c *change) error {
	c.judged = true
	in := c.In()
	if fixer, ok := in.Driver.(ingress.Fixer); ok {
		c.details = fixer.Fixes()
		in.Fix = len(c.details) > 0
	}
	if c.staleClaims() {
		c.Detail("drop claims that no longer hold from the state file")
	}
	if err := c.dropUnusable(ports.Range{}); err != nil {
		return err
	}
	if len(c.details) > 0 {
		c.did("fix what check found")
	}
	return nil
}
