// Package operation holds the verbs. Each is a pure function of the files, the request, a clock
// and a source of randomness, so a dry run, a retry and a batch all decide alike.
package operation

import (
	"context"
	"slices"

	"portctl/pkg/internal/allocate"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Guards are the options of every write.
type Guards struct {
	Owner  string
	Force  bool
	Strict bool
	Allow  []string
	// SubjectPrefix starts the commit's subject, unless it is nil.
	SubjectPrefix *string
	// Propose says that the commit is to wait on a branch of its own. Such a request is decided alone.
	Propose bool
}

// Verb is a write: Init, Open, Reserve, Release, Map, Unmap, UnmapAll, Sync or Migrate.
type Verb interface {
	apply(c *change) error
}

// Request is one write by one owner.
type Request struct {
	Verb Verb
	Guards

	where workspace.Where
	// proposed finds what open proposals hold. It may be nil.
	proposed func() (*allocate.Proposed, error)
}

// Result is the answer to one request.
type Result struct {
	// Err is set where the request was refused. It then changed nothing.
	Err      error
	Changed  bool
	Ports    []inventory.Port
	Warnings []rules.Finding
	// Notes tell the user what portctl chose or ignored.
	Notes []string
}

// Decision is one commit, and the answer to each request in it.
type Decision struct {
	Source workspace.Source
	Edits  []repofiles.Edit
	// Summary is the subject without its prefix.
	Summary, Subject string
	Body             string
	Results          []Result
	// Workspace is the ingress that was decided on, and After is how the commit leaves it. They are
	// nil where there is no one ingress, and may read files only while the snapshot is valid.
	Workspace *workspace.Workspace
	After     *workspace.Draft

	verifiers []store.Verifier
	// given is what the last request that changed anything was given.
	given allocate.Outcome
	// These are as in store.Change.
	record     string
	collisions func([]store.Proposal) int
	withdraws  func(store.Proposal) bool
}

// Drew reports whether portctl chose a number or a node port.
func (d Decision) Drew() bool { return len(d.given.Drawn)+len(d.given.NodePorts) > 0 }

// Change returns the decision for a store.
func (d Decision) Change() store.Change {
	change := store.Change{Subject: d.Subject, Body: d.Body, Verifiers: d.verifiers}
	change.Record, change.Collisions, change.Withdraws = d.record, d.collisions, d.withdraws
	for _, e := range d.Edits {
		change.Files = append(change.Files, store.File{Path: e.Path, Data: e.New, Deleted: e.Deleted})
	}
	return change
}

func decideIn(ctx context.Context, snap store.Snapshot, r *workspace.Repo, where workspace.Where, requests []Request) (Decision, error) {
	var err error
	var w *workspace.Workspace
	if opener, ok := requests[0].Verb.(opener); ok {
		w, err = opener.open(r)
	} else {
		w, err = r.Open(slices.ContainsFunc(requests, func(request Request) bool {
			_, adds := request.Verb.(adder)
			return adds
		}))
	}
	if err != nil {
		return Decision{}, err
	}
	if err := w.Writable(); err != nil {
		return Decision{Source: w.Source()}, err
	}
	requests, proposed := slices.Clone(requests), heldByProposals(ctx, snap, w)
	for i := range requests {
		requests[i].where, requests[i].proposed = where, proposed
	}
	d, err := decide(w, requests, false)
	if err != nil && len(requests) > 1 && ctx.Err() == nil {
		// An edit that the file cannot take shows only now, so find out whose it is.
		return decide(w, requests, true)
	}
	if all, ok := requests[0].Verb.(UnmapAll); ok && all.Withdraw {
		d.withdraws = ownedBy(requests[0].Owner, w)
	}
	if err == nil {
		err = d.noteRivals(ctx, snap, w)
	}
	return d, err
}

// opener is a verb that needs more than the ingress as it is.
type opener interface {
	open(r *workspace.Repo) (*workspace.Workspace, error)
}

// adder is a verb that may add mappings, and so needs a layer to put them in.
type adder interface{ addsMappings() }

func (g Guards) allows(rule string) bool { return slices.Contains(g.Allow, rule) }

// Decide applies the requests in order, and parses and verifies the files once for all of them.
// A request that is refused fails alone; the error is for what stops them all.
func Decide(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env, requests ...Request) (Decision, error) {
	r, err := workspace.Read(ctx, snap, where, env)
	if err != nil {
		return Decision{}, err
	}
	return decideIn(ctx, snap, r, where, requests)
}

// Add makes a later step part of the decision.
func (d *Decision) Add(step Decision, stored *repofiles.Files) {
	if len(step.Edits) == 0 {
		return
	}
	clusters := slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.Source.Clusters, step.Source.Clusters))))
	if len(d.Edits) == 0 {
		d.Source, d.Summary, d.Subject, d.verifiers, d.record = step.Source, step.Summary, step.Subject, step.verifiers, step.record
	}
	d.Source.Clusters, d.Edits, d.Body = clusters, stored.Combine(step.Edits, d.Edits), d.Body+"\n"+step.Body+"\n"
	all, r := &d.Results[0], step.Results[0]
	all.Changed, all.Ports = true, append(all.Ports, r.Ports...)
	all.Warnings, all.Notes = append(all.Warnings, r.Warnings...), append(all.Notes, r.Notes...)
}
