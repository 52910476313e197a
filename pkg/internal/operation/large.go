package operation

import (
	"context"

	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Decide applies the requests in order, and parses and verifies the files once for all of them.
// A request that is refused fails alone; the error is for what stops them all.
func Decide(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env, requests ...Request) (d Decision, err error) {
	files, err := env.Open(ctx, snap)
	if err != nil {
		return Decision{}, err
	}
	index, err := workspace.WithRepo(files, where, env, targetServices(requests), func(r *workspace.Repo) (err error) {
		d, err = decideIn(ctx, snap, r, where, requests)
		return err
	})
	for _, e := range index {
		d.index = append(d.index, store.File{Path: e.Path, Data: e.New})
	}
	return d, err
}

// targetServices names the Services that the requests are going to look up, which saves a round trip on a large repo.
func targetServices(requests []Request) []string {
	var names []string
	for _, request := range requests {
		switch verb := request.Verb.(type) {
		case Map:
			names = append(names, verb.Targets[0].Service)
		case Sync:
			for _, want := range verb.Input.Wants {
				names = append(names, want.Target.Service)
			}
		}
	}
	return names
}
