package operation

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Fix repairs what has one safe fix, in one commit.
func Fix(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env, g Guards, names ...string) (Decision, error) {
	stored, err := repofiles.Open(ctx, snap)
	if err != nil {
		return Decision{}, err
	}
	f := &fixing{stored: stored, env: env, total: Decision{Summary: "fix what check found", Results: []Result{{}}}}
	for _, f.where = range where.ForEachFile(names) {
		if err := f.run(); err != nil {
			return Decision{}, err
		}
	}
	f.total.describeCommit(f.repo, nil, g)
	f.total.Body, f.total.Results[0].Changed = strings.Join(f.bodies, "\n\n"), len(f.total.Edits) > 0
	return f.total, nil
}

// fixing is one run of Fix.
type fixing struct {
	stored *repofiles.Files
	where  workspace.Where
	env    workspace.Env
	// repo has the fixes so far.
	repo   *workspace.Repo
	total  Decision
	bodies []string
}

func (f *fixing) run() error {
	if err := f.reopen(); err != nil {
		return err
	}
	choices, _ := f.repo.Layers() // the report has the error
	for _, c := range choices {
		d, err := fixOne(f.repo, f.repo.Again(c))
		if err != nil && fault.From(err).Kind != fault.Failed {
			f.total.Results[0].Notes = append(f.total.Results[0].Notes, "not fixed: "+err.Error())
		} else if err := cmp.Or(err, f.keep(d.Edits, d.Body)); err != nil {
			return err
		}
	}
	_, moves := rules.MisplacedStates(f.repo)
	return f.keep(moves, "Move state files to where no deployer takes them for manifests.")
}

func (f *fixing) keep(edits []repofiles.Edit, body string) error {
	if len(edits) == 0 {
		return nil
	}
	f.total.Edits, f.bodies = f.stored.Combine(edits, f.total.Edits), append(f.bodies, body)
	return f.reopen()
}

func (f *fixing) reopen() (err error) {
	f.repo, err = workspace.OpenRepo(f.stored.With(f.total.Edits...), f.where, f.env)
	return err
}

func fixOne(r *workspace.Repo, c workspace.Choice) (Decision, error) {
	w, err := r.Load(c)
	if err == nil {
		err = w.StrayState()
	}
	if err != nil {
		return Decision{}, err
	}
	d, err := DecideOn(w, Proposals{}, Request{Verb: fix{}})
	if err != nil {
		return Decision{}, err
	}
	// Quoting keys claims no port, so it needs no state file where there was none.
	d.Edits = slices.DeleteFunc(d.Edits, func(e repofiles.Edit) bool { return e.Created })
	return d, d.Results[0].Err
}

type fix struct{}

func (fix) validate(Guards) error { return nil }

func (fix) apply(c *change) error {
	c.judged = true
	for _, view := range c.Sides[0].Views() {
		if len(view.Can.Fixes) > 0 {
			c.details, c.In().Fix = view.Can.Fixes, true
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
