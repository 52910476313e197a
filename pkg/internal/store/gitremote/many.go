package gitremote

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
)

// Commits returns the commits with these ids, in one request and without their trees.
func (r *Remote) Commits(ctx context.Context, ids []ID) (map[ID]Commit, error) {
	commits, err := r.fetchCommits(ctx, fetchRequest{what: "the commits of merged proposals", wants: ids, have: r.have, tipOnly: true})
	if c, missing := r.objects.commit(r.have); missing == nil && err == nil {
		commits[r.have] = c
	}
	return commits, err
}

// Comparison is a commit beside its parent.
type Comparison struct {
	Before, After *Snapshot
	// Changed are the paths that differ, in order.
	Changed []string
}

// Compare fetches, for each commit and its parent, the trees and the files that differ. It takes two requests for all.
func (r *Remote) Compare(ctx context.Context, parents map[ID]ID) (map[ID]Comparison, error) {
	wants := r.objects.missing(slices.AppendSeq(slices.Collect(maps.Keys(parents)), maps.Values(parents)))
	if len(wants) > 0 {
		req := fetchRequest{what: "the proposals", wants: wants, have: r.have, commits: true, tipOnly: true}
		if !r.servesAnyObject() {
			req.wants, req.depth = slices.Collect(maps.Keys(parents)), 2
		}
		if err := r.fetch(ctx, req, &r.objects); err != nil {
			return nil, err
		}
	}
	all := map[ID]Comparison{}
	var blobs []ID
	for commit, parent := range parents {
		before, err := r.Past().Snapshot(parent)
		if err != nil {
			return nil, err
		}
		after, err := r.Past().Snapshot(commit)
		if err != nil {
			return nil, err
		}
		changes, err := r.objects.changes(nil, "", before.root, after.root)
		if err != nil {
			return nil, err
		}
		c := Comparison{Before: before, After: after}
		for _, change := range changes {
			if change.Old != change.New {
				c.Changed, blobs = append(c.Changed, change.Path), append(blobs, change.Old, change.New)
			}
		}
		slices.Sort(c.Changed)
		all[commit] = c
	}
	return all, (&Snapshot{remote: r, commit: r.have}).fetchBlobs(ctx, blobs)
}

// SendMany sends several updates in one request, and closes the Push. It returns the branches for which the
// server said "ok". Nothing is known of the others.
func (p *Push) SendMany(ctx context.Context, updates []Update) map[string]bool {
	defer p.Close()
	defer context.AfterFunc(ctx, p.Abort)()
	accepted := map[string]bool{}
	// Hooks may run for each branch before the server says a word.
	stallTimeout := p.channel.remote.stallTimeout * time.Duration(len(updates))
	_ = p.channel.exchange(p.ctx, p.request(updates...), stallTimeout, func(in pktReader) error {
		if p.caps["side-band-64k"] {
			band := &sideband{in: in}
			in = newPktReader(band)
			defer io.Copy(io.Discard, band) //nolint:errcheck // It only lets the hooks after the report finish.
		}
		return in.lines(func(line string) error {
			if branch, ok := strings.CutPrefix(line, "ok "+branchPrefix); ok {
				accepted[branch] = true
			}
			return nil
		})
	})
	return accepted
}
