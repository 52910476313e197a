package gitremote

import (
	"context"
	"errors"
)

// recentDepth is how many generations come with a first fetch of the tip. Without their blobs they
// add little to it, and they show what the last ten commits changed.
const recentDepth = 11

// Earlier is the files before a recent commit.
type Earlier struct {
	Revision
	Before *Snapshot
}

// LastChanges returns the latest commits that changed a path, for as long as wanted accepts their messages.
// It sees only the first parents that are at hand, and fetches one more only for a commit that is wanted.
func (s *Snapshot) LastChanges(ctx context.Context, path string, wanted func(message string) bool) ([]Earlier, error) {
	r := s.remote
	var found []Earlier
	for after, left := s, recentDepth-1; left > 0 && !after.commit.IsZero(); left-- {
		rev, err := r.objects.revision(after.commit)
		if err != nil || rev.Parent.IsZero() {
			return found, err
		}
		if !r.objects.has(rev.Parent) && wanted(rev.message) && r.servesAnyObject() {
			req := fetchRequest{what: "an earlier commit", wants: []ID{rev.Parent}, have: r.have, commits: true, tipOnly: true}
			if err := r.fetch(ctx, req, &r.objects); err != nil && !declined(err) {
				return nil, err
			}
		}
		if !r.objects.has(rev.Parent) {
			break
		}
		before, err := r.Past().Snapshot(rev.Parent)
		if err != nil {
			return nil, err
		}
		// What is no file has the zero ID.
		was, err := before.folders().find(before.root, path)
		is, _ := after.folders().find(after.root, path)
		if errors.Is(err, errIncomplete) || was != is && !wanted(rev.message) {
			break
		}
		if after = before; was != is {
			found = append(found, Earlier{rev, before})
		}
	}
	return found, nil
}
