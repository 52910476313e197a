// Package operation holds the verbs. Each is a pure function of the files, the request, a clock
// and a source of randomness, so a dry run, a retry and a batch all decide alike.
package operation

import (
	"context"
	"errors"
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

// Verb is a write: Init, Open, Reserve, Release, Map, Unmap, UnmapAll, Expire, Sync or Migrate.
type Verb interface {
	// validate refuses what is wrong whatever the files hold.
	validate(g Guards) error
	apply(c *change) error
}

// Request is one write by one owner.
type Request struct {
	Verb Verb
	Guards
	Service ServiceOptions
}

// Proposals is what open proposals hold, as far as the caller has looked.
type Proposals struct {
	// Unknown says that it has not, as that costs round trips. A decision that depends on them is ErrNeedsProposals.
	Unknown bool
	// Held is nil where none is open.
	Held *allocate.Proposed
}

// ErrNeedsProposals asks for the same decision again, with the proposals known.
var ErrNeedsProposals = errors.New("the decision depends on the open proposals")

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

	// Parts are the decisions that it is made of, where it went to several ingresses or to a Service.
	Parts []Decision

	// Where is the flags that the requests came with.
	Where workspace.Where
	// Request is the first one, and Given is what was drawn for the last one that changed anything.
	Request Request
	Given   allocate.Outcome

	verifiers []store.Verifier
}

// Drew reports whether portctl chose a number or a node port.
func (d Decision) Drew() bool { return len(d.Given.Drawn)+len(d.Given.NodePorts) > 0 }

// Change returns the decision for a store.
func (d Decision) Change() store.Change {
	change := store.Change{Subject: d.Subject, Body: d.Body, Verifiers: d.verifiers}
	for _, e := range d.Edits {
		change.Files = append(change.Files, store.File{Path: e.Path, Data: e.New, Deleted: e.Deleted})
	}
	return change
}

// opener is a verb that needs more than the ingress as it is.
type opener interface {
	open(r *workspace.Repo) (*workspace.Workspace, error)
}

// adder is a verb that may add mappings, and so needs a layer to put them in.
type adder interface{ addsMappings() }

func (g Guards) allows(rule string) bool { return slices.Contains(g.Allow, rule) }

// Add makes a later step part of the decision.
func (d *Decision) Add(step Decision, stored *repofiles.Files) {
	if len(step.Edits) == 0 {
		return
	}
	clusters := slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.Source.Clusters, step.Source.Clusters))))
	if len(d.Edits) == 0 {
		d.Source, d.Summary, d.Subject, d.verifiers = step.Source, step.Summary, step.Subject, step.verifiers
		d.Workspace, d.After, d.Request = step.Workspace, step.After, step.Request
	}
	d.Source.Clusters, d.Edits, d.Body = clusters, stored.Combine(step.Edits, d.Edits), d.Body+"\n"+step.Body+"\n"
	all, r := &d.Results[0], step.Results[0]
	all.Changed, all.Ports = true, append(all.Ports, r.Ports...)
	all.Warnings, all.Notes = append(all.Warnings, r.Warnings...), append(all.Notes, r.Notes...)
}

// open loads the ingress that the requests are about.
func open(r *workspace.Repo, requests ...Request) (*workspace.Workspace, error) {
	if opener, ok := requests[0].Verb.(opener); ok {
		return opener.open(r)
	}
	return r.Open(slices.ContainsFunc(requests, func(request Request) bool {
		_, adds := request.Verb.(adder)
		return adds
	}))
}

// Steps returns its parts, or the decision itself where it is on one ingress.
func (d Decision) Steps() []Decision {
	if d.Parts == nil && d.Workspace != nil {
		return []Decision{d}
	}
	return d.Parts
}

// Decide is DecideIn, for files against which no proposal is open.
func Decide(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env, requests ...Request) (
	Decision, error,
) {
	r, err := workspace.Read(ctx, snap, where, env)
	if err != nil {
		return Decision{}, err
	}
	return DecideIn(r, func(w *workspace.Workspace, requests ...Request) (Decision, error) {
		return DecideOn(w, Proposals{}, requests...)
	}, requests...)
}
