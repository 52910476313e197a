package gitremote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

var (
	// ErrNoRevision says that a name is no branch, tag or commit of the repo.
	ErrNoRevision = errors.New("there is no such revision")
	// ErrShallow says that the repo lacks the parent of a commit.
	ErrShallow = errors.New("the repo is shallow")
)

// Past reads a remote's earlier commits.
type Past struct {
	remote *Remote
	// whole is set once everything has been fetched from a server that hands out only the tips of refs.
	whole bool
}

// Past returns a reader of earlier commits. It is good until the next Idle.
func (r *Remote) Past() *Past { return &Past{remote: r} }

// Find returns the commit that a tag, a branch or a full id names, in git's order of preference.
func (p *Past) Find(ctx context.Context, name string) (ID, error) {
	id, isID := parseID(name)
	branch, tag := strings.TrimPrefix(name, branchPrefix), strings.TrimPrefix(name, "refs/tags/")
	if !isID && !ValidBranch(branch) {
		return ID{}, ErrNoRevision
	}
	if !isID {
		refs, err := p.remote.listRefs(ctx, "HEAD", branchPrefix+branch, "refs/tags/"+tag)
		if err != nil {
			return ID{}, err
		}
		if id = refs.tags[tag]; id.IsZero() {
			id = refs.branches[branch]
		}
	}
	if id.IsZero() {
		return id, ErrNoRevision
	}
	return p.fetch(ctx, id, 1)
}

// fetch gets some generations of commits with their trees, and returns the commit that id is or tags.
func (p *Past) fetch(ctx context.Context, id ID, depth int) (ID, error) {
	r := p.remote
	var err error
	switch {
	case p.whole, id == r.have && depth == 1:
	case r.servesAnyObject():
		req := fetchRequest{what: fmt.Sprintf("%d commits", depth), wants: []ID{id}, have: r.have, commits: true, tipOnly: true, depth: depth}
		err = r.fetch(ctx, req, &r.objects)
	default:
		wants := slices.Collect(maps.Values(r.offer.refs.branches))
		for name, id := range r.offer.refs.tags {
			if !strings.HasSuffix(name, "^{}") {
				wants = append(wants, id)
			}
		}
		err = r.fetch(ctx, fetchRequest{what: "all commits", wants: wants}, &r.objects)
		p.whole = err == nil
	}
	if declined(err) {
		return id, ErrNoRevision
	} else if err != nil {
		return id, err
	}
	for r.objects.byID[id].kind == plumbing.TagObject {
		line, _, _ := bytes.Cut(r.objects.byID[id].data, []byte("\n"))
		id, _ = parseID(strings.TrimPrefix(string(line), "object "))
	}
	if r.objects.byID[id].kind != plumbing.CommitObject {
		return id, ErrNoRevision
	}
	r.have = id
	return id, nil
}

// FirstParents returns a commit and its first parents, at least one and at most count, and fetches
// the trees of each and of its parent. It drops what from does not need, so older snapshots must not be used afterwards.
func (p *Past) FirstParents(ctx context.Context, from ID, count int) ([]Revision, error) {
	r := p.remote
	if !p.whole && r.objects.has(from) {
		if r.have = from; !r.objects.prune(from) {
			r.have = ID{}
		}
	}
	if _, err := p.fetch(ctx, from, count+1); err != nil {
		return nil, err
	}
	var line []Revision
	for id := from; !id.IsZero() && len(line) < count; {
		rev, err := r.objects.revision(id)
		if err != nil {
			return nil, err
		}
		if id = rev.Parent; !id.IsZero() && !r.objects.has(id) {
			break
		}
		line = append(line, rev)
	}
	if len(line) == 0 {
		return nil, ErrShallow
	}
	return line, nil
}

// Abbreviated returns the fetched commits whose ids start with prefix.
func (p *Past) Abbreviated(prefix string) []ID {
	var found []ID
	for id, o := range p.remote.objects.byID {
		if o.kind == plumbing.CommitObject && strings.HasPrefix(id.String(), prefix) {
			found = append(found, id)
		}
	}
	return found
}

// Snapshot returns the files of a commit that was fetched. The zero ID has none.
func (p *Past) Snapshot(commit ID) (*Snapshot, error) {
	if commit.IsZero() {
		return &Snapshot{remote: p.remote}, nil
	}
	root, err := p.remote.objects.rootOf(commit)
	return &Snapshot{remote: p.remote, commit: commit, root: root}, err
}

// Prefetch gets blobs in one round trip, so that reading them later costs none.
func (p *Past) Prefetch(ctx context.Context, blobs []ID) error {
	return (&Snapshot{remote: p.remote, commit: p.remote.have}).fetchBlobs(ctx, blobs)
}
