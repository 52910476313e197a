package operation

import (
	"context"
	"errors"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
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

// Check holds the ingresses that the flags leave against the rules. Each of names takes the place of where.File in turn.
func Check(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env, names ...string) (Report, error) {
	files, err := repofiles.Open(ctx, snap)
	if err != nil {
		return Report{}, err
	}
	return checkFiles(files, forEachFile(where, names), env)
}

func forEachFile(where workspace.Where, names []string) []workspace.Where {
	if len(names) == 0 {
		return []workspace.Where{where}
	}
	var wheres []workspace.Where
	for _, where.File = range names {
		wheres = append(wheres, where)
	}
	return wheres
}

func checkFiles(files *repofiles.Files, wheres []workspace.Where, env workspace.Env) (Report, error) {
	total := Report{Findings: []rules.Finding{}}
	for _, where := range wheres {
		r, err := workspace.OpenRepo(files, where, env)
		if err != nil {
			return Report{}, err
		}
		report, err := checkRepo(r)
		if err != nil {
			return Report{}, err
		}
		total.add(report)
	}
	return total, nil
}

func checkRepo(r *workspace.Repo) (Report, error) {
	report := Report{Findings: []rules.Finding{}}
	report.Unreadable, report.Skipped = r.Unparsed()
	choices, err := r.Layers()
	if err != nil && len(report.Unreadable) == 0 {
		return Report{}, err
	}
	for _, c := range choices {
		found, err := report.check(r, c)
		switch {
		case err == nil:
		case fault.From(err).Kind == fault.Failed:
			return Report{}, err
		case errors.Is(err, repofiles.TemplateError{}) && len(choices) > 1:
			report.Skipped = append(report.Skipped, err)
		default:
			report.Unreadable = append(report.Unreadable, err)
		}
		report.Findings = append(report.Findings, found...)
	}
	misplaced, _ := rules.MisplacedStates(r)
	report.Findings = append(report.Findings, misplaced...)
	return report, nil
}

// add takes in another report. A finding that several layers or clusters share is kept once.
func (report *Report) add(other Report) {
	report.Sources = append(report.Sources, other.Sources...)
	report.Unreadable, report.Skipped = append(report.Unreadable, other.Unreadable...), append(report.Skipped, other.Skipped...)
	seen := map[rules.Finding]bool{}
	report.Findings = slices.DeleteFunc(append(report.Findings, other.Findings...), func(f rules.Finding) bool {
		f.Flags = ""
		defer func() { seen[f] = true }()
		return seen[f]
	})
}

func (report *Report) check(r *workspace.Repo, c workspace.Choice) ([]rules.Finding, error) {
	w, err := r.Load(c)
	if err != nil {
		return nil, err
	}
	found, err := findings(w, w.AsRead)
	if err != nil {
		return nil, err
	}
	source := w.Source()
	for i := range found {
		if !source.Alone {
			found[i].Flags = source.Flags
		}
	}
	report.Sources = append(report.Sources, source)
	return found, w.StrayState()
}

// findings returns the faults of a draft's first side, in each cluster that the flags leave.
// Beside an error they lack those that need the declared peers.
func findings(w *workspace.Workspace, d *workspace.Draft) (all []rules.Finding, err error) {
	s := d.Sides[0]
	for i, subject := range rules.Subjects(w, d, s) {
		if slices.Contains(s.Selected, s.Reach[i]) {
			var neighbours inventory.Neighbours
			neighbours, err = w.Neighbours(s, i)
			subject.Others = neighbours.HolderOf
			all = append(all, rules.Check(subject)...)
		}
	}
	return all, err
}
