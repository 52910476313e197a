package gitremote

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access"
)

// Tip is a branch and the commit that it was at.
type Tip struct {
	Branch string
	ID     ID
}

// Tip finds the tip of a branch, or with "" of the one that HEAD names.
// With allowEmpty, a repo that has no branch at all gives the zero ID.
func (r *Remote) Tip(ctx context.Context, branch string, allowEmpty bool) (Tip, error) {
	name := "HEAD"
	if branch != "" {
		name = branchPrefix + branch
	}
	refs, err := r.listWatched(ctx, name)
	if err != nil {
		return Tip{Branch: branch}, err
	}
	tip := refs.find(branch)
	if (tip.ID.IsZero() || branch == "" && refs.head == "") && r.features().v2 {
		if refs, err = r.listRefs(ctx, "HEAD", branchPrefix); err != nil {
			return tip, err
		}
		tip = refs.find(branch)
	}
	switch {
	case !tip.ID.IsZero():
		return tip, nil
	case len(refs.branches) > 0 || !allowEmpty:
		return tip, r.missing(branch, refs)
	case tip.Branch == "":
		tip.Branch = "main"
	}
	return tip, nil
}

// Recheck is Lookup that also lists the watched branches, as Tip does.
func (r *Remote) Recheck(ctx context.Context, branch string) (ID, error) {
	refs, err := r.listWatched(ctx, branchPrefix+branch)
	return refs.branches[branch], err
}

// RecheckAside starts a Recheck beside the next request, where the server can take two at once. Call result after that request.
// It returns the zero ID unless the answer has come by then, or comes soon after.
func (r *Remote) RecheckAside(ctx context.Context, branch string) (result func() ID) {
	if !r.takesAside() {
		return func() ID { return ID{} }
	}
	var refs refList
	start, request := time.Now(), r.askAside(ctx, r.listRequest(r.withWatched(branchPrefix+branch)), refs.read)
	return func() ID {
		ctx, cancel := context.WithTimeout(ctx, time.Since(start)/2)
		defer cancel()
		if !request.wait(ctx) || refs.branches[branch].IsZero() {
			return ID{}
		}
		r.opts.Verbose("list refs, beside that: %s", request.took)
		r.noteWatched(refs)
		return refs.branches[branch]
	}
}

// Lookup returns the tip of a branch that need not exist.
func (r *Remote) Lookup(ctx context.Context, branch string) (ID, error) {
	refs, err := r.listRefs(ctx, branchPrefix+branch)
	return refs.branches[branch], err
}

func (l refList) find(branch string) Tip {
	if branch == "" {
		branch = l.head
	}
	if branch == "" {
		// Some servers do not say where HEAD points. One branch alone at its commit is a safe answer.
		for name, id := range l.branches {
			if id == l.headID && branch != "" {
				return Tip{}
			}
			if id == l.headID {
				branch = name
			}
		}
	}
	return Tip{Branch: branch, ID: l.branches[branch]}
}

func (r *Remote) missing(branch string, refs refList) error {
	const shown = 8
	names := slices.Sorted(maps.Keys(refs.branches))
	if len(names) > shown {
		names = append(names[:shown], "...")
	}
	var err *fault.Error
	switch {
	case len(names) == 0:
		return fault.New(fault.Failed, "%s is empty", r.link).
			WithHint("push a first commit with your ingress, or check the URL in --repo")
	case branch != "":
		err = fault.New(fault.Failed, "%s has no branch %s", r.link, branch)
	case refs.head != "":
		err = fault.New(fault.Failed, "the default branch of %s, %s, does not exist", r.link, refs.head)
	default:
		err = fault.New(fault.Failed, "%s has no default branch", r.link)
	}
	return err.WithHint("pick a branch with --branch: %s", access.Printable(strings.Join(names, ", ")))
}

// listRefs returns at least the current refs that start with one of prefixes.
//
// Over HTTP it first guesses that the server has protocol v2, which saves a round trip. A read does
// no harm, so whatever goes wrong with the guess, it then asks for the advertisement as git does.
func (r *Remote) listRefs(ctx context.Context, prefixes ...string) (refList, error) {
	if r.link.IsHTTP() && r.features().v2 {
		refs, err := r.lsRefs(ctx, prefixes)
		if len(refs.branches) > 0 || !r.assumedTooMuch(ctx, err) {
			return refs, err
		}
	}
	// A session may remember refs, so each listing gets a new one.
	if err := r.discover(ctx); err != nil {
		return refList{}, err
	}
	if !r.offer.v2 {
		return r.offer.refs, nil
	}
	return r.lsRefs(ctx, prefixes)
}

func (r *Remote) lsRefs(ctx context.Context, prefixes []string) (refList, error) {
	var refs refList
	if err := r.ask(ctx, "list refs", r.listRequest(prefixes), refs.read); err != nil {
		return refList{}, err
	}
	return refs, nil
}

func (l *refList) read(in pktReader) error { return in.lines(l.add) }

func (r *Remote) listRequest(prefixes []string) request {
	body := r.command("ls-refs")
	body.line("symrefs\n")
	if r.features().caps["unborn"] {
		body.line("unborn\n")
	}
	for _, prefix := range prefixes {
		body.line("ref-prefix %s\n", prefix)
	}
	body.raw(flushPkt)
	return body
}
