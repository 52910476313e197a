package report

import (
	"context"
	"errors"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/policy"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Checked is what `check` found.
type Checked struct {
	Sources  []workspace.Source
	Findings []rules.Finding
	// Unreadable are ingresses that could not be checked, and Skipped are templates of one.
	Unreadable, Skipped []error
}

// Check holds the ingresses that the flags leave against the rules. Each of names takes the place of where.File in turn.
// A given policy takes the place of the repo's own.
func Check(
	ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env, given *policy.Policy, names ...string,
) (Checked, error) {
	files, err := repofiles.Open(ctx, snap)
	if err != nil {
		return Checked{}, err
	}
	return CheckFiles(files, where.ForEachFile(names), env, given)
}

// CheckFiles is Check for files that may have edits on top.
func CheckFiles(files *repofiles.Files, wheres []workspace.Where, env workspace.Env, given *policy.Policy) (Checked, error) {
	total := Checked{Findings: []rules.Finding{}}
	for _, where := range wheres {
		r, err := workspace.OpenRepo(files, where, env)
		if err != nil {
			return Checked{}, err
		}
		r.Render(inventory.InCluster(where.Cluster))
		checked, err := checkRepo(r)
		if err != nil {
			return Checked{}, err
		}
		denied, err := policyFindings(r, given)
		if err != nil && len(checked.Unreadable) == 0 {
			checked.Unreadable = []error{err}
		}
		checked.Findings = append(checked.Findings, denied...)
		total.add(checked)
	}
	return total, nil
}

func checkRepo(r *workspace.Repo) (Checked, error) {
	checked := Checked{Findings: []rules.Finding{}}
	checked.Unreadable, checked.Skipped = r.Unparsed()
	choices, err := r.Layers()
	if err != nil && len(checked.Unreadable) == 0 && !r.HasNoIngress() {
		return Checked{}, err
	}
	var named []string
	for _, c := range choices {
		found, err := checked.check(r, c)
		switch {
		case err == nil:
		case fault.From(err).Kind == fault.Failed:
			return Checked{}, err
		case errors.Is(err, repofiles.TemplateError{}) && len(choices) > 1:
			checked.Skipped = append(checked.Skipped, err)
		default:
			checked.Unreadable = append(checked.Unreadable, err)
		}
		checked.Findings = append(checked.Findings, found...)
		if r.Where.File != "" || r.Where.Name != "" {
			named = append(named, c.Reach[0].ServiceID())
		}
	}
	checked.Findings = append(checked.Findings, rules.Addresses(r, named)...)
	if named == nil {
		checked.Findings = append(checked.Findings, rules.DirectSourceRanges(r)...)
	}
	misplaced, _ := rules.MisplacedStates(r)
	checked.Findings = append(checked.Findings, misplaced...)
	return checked, nil
}

// add takes in another result. A finding that several layers or clusters share is kept once.
func (checked *Checked) add(other Checked) {
	checked.Sources = append(checked.Sources, other.Sources...)
	checked.Unreadable, checked.Skipped = append(checked.Unreadable, other.Unreadable...), append(checked.Skipped, other.Skipped...)
	seen := map[rules.Finding]bool{}
	checked.Findings = slices.DeleteFunc(append(checked.Findings, other.Findings...), func(f rules.Finding) bool {
		f.Flags = ""
		defer func() { seen[f] = true }()
		return seen[f]
	})
}

func (checked *Checked) check(r *workspace.Repo, c workspace.Choice) ([]rules.Finding, error) {
	w, err := r.Load(c)
	if err != nil {
		return nil, err
	}
	found, err := rules.Findings(w, w.AsRead)
	if err != nil {
		return nil, err
	}
	for _, selected := range c.Selected {
		found = append(found, rules.ClaimedTwice(w, selected)...)
	}
	source := w.Source()
	for i := range found {
		if !source.Alone {
			found[i].Flags = source.Flags
		}
	}
	checked.Sources = append(checked.Sources, source)
	return found, w.StrayState()
}
