package operation

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Fix repairs what has one safe fix, in one commit, and reports what is left.
func Fix(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env) (Decision, Report, error) {
	r, err := openRepo(ctx, snap, where, env)
	if err != nil {
		return Decision{}, Report{}, err
	}
	report, err := checkRepo(r)
	if err != nil {
		return Decision{}, report, err
	}
	stored := r.Files
	total := Decision{Subject: "ingress: fix what check found", Results: []Result{{}}}
	var bodies []string
	keep := func(edits []repofiles.Edit, body string) (err error) {
		if len(edits) > 0 {
			total.Edits, bodies = stored.Combine(edits, total.Edits), append(bodies, body)
			r, err = workspace.OpenRepo(stored.With(total.Edits...), where, env)
		}
		return err
	}
	choices, _ := r.Layers() // the report has the error
	for _, c := range choices {
		d, err := fixOne(r, r.Again(c))
		if err != nil && fault.From(err).Kind != fault.Failed {
			total.Results[0].Notes = append(total.Results[0].Notes, "not fixed: "+err.Error())
		} else if err := cmp.Or(err, keep(d.Edits, d.Body)); err != nil {
			return Decision{}, report, err
		}
	}
	_, moves := r.MisplacedStates()
	if err := keep(moves, "Move state files to where no deployer takes them for manifests."); err != nil || len(total.Edits) == 0 {
		return total, report, err
	}
	total.Body, total.Results[0].Changed = strings.Join(bodies, "\n\n"), true
	report, err = checkRepo(r)
	return total, report, err
}

func fixOne(r *workspace.Repo, c workspace.Choice) (Decision, error) {
	w, err := r.Load(c)
	if err == nil {
		err = w.StrayState()
	}
	if err != nil {
		return Decision{}, err
	}
	d, err := decide(w, []Request{{Verb: fix{}}}, false)
	if err != nil {
		return Decision{}, err
	}
	// Quoting keys claims no port, so it needs no state file where there was none.
	d.Edits = slices.DeleteFunc(d.Edits, func(e repofiles.Edit) bool { return e.Created })
	return d, d.Results[0].Err
}

type fix struct{}

func (fix) apply(c *change) error {
	c.judged = true
	for _, view := range c.Sides[0].Views() {
		if fixer, ok := view.Driver.(ingress.Fixer); ok && len(fixer.Fixes()) > 0 {
			c.details, c.In().Fix = fixer.Fixes(), true
		}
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
