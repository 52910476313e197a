package gitremote

import (
	"context"
)

const (
	// maxChangedBlob is enough for the state file of 10,000 mappings.
	maxChangedBlob = 2 << 20
	// maxSmallFiles files below smallFileSize are a few megabytes in a usual repo.
	maxSmallFiles, smallFileSize = 5000, 32 << 10
)

// NextSnapshot is Snapshot for somebody who is going to read again what the last one showed. The files
// that have changed since then come with the trees.
func (r *Remote) NextSnapshot(ctx context.Context, commit ID) (*Snapshot, error) {
	if r.have.IsZero() {
		return r.Snapshot(ctx, commit)
	}
	return r.snapshot(ctx, commit, maxChangedBlob)
}

// Fetched reports whether reading the snapshot has taken a request.
func (s *Snapshot) Fetched() bool { return s.fetched }

// FetchSmallFiles gets all the small files of the last snapshot, unless the repo is large, so that reading
// later ones takes no request. It reports whether it tried. A failure only leaves them to be fetched when they are read.
func (r *Remote) FetchSmallFiles(ctx context.Context) bool {
	files := 0
	root, err := r.objects.rootOf(r.have)
	if err == nil {
		files, err = r.objects.countFiles(root)
	}
	if err != nil || files > maxSmallFiles || !r.filters() || r.noSizeFilter {
		return false
	}
	r.upload.close() // A session remembers what an earlier fetch said it has.
	_ = r.fetchOnce(ctx, fetchRequest{what: "the small files", wants: []ID{r.have}, commits: true, tipOnly: true, blobsBelow: smallFileSize}, &r.objects)
	return true
}
