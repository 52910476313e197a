package gitremote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
)

// Snapshot is the files of one commit. It has every tree, and fetches blobs as they are read.
type Snapshot struct {
	remote *Remote
	commit ID
	root   ID
	// listed is what List has found, which spares Read the way through the trees.
	listed []listedFile
}

// Snapshot fetches what is new in a commit's trees. The zero ID gives a snapshot with no files.
func (r *Remote) Snapshot(ctx context.Context, commit ID) (*Snapshot, error) {
	return r.snapshot(ctx, commit, 0)
}

func (r *Remote) snapshot(ctx context.Context, commit ID, blobsBelow int) (*Snapshot, error) {
	if commit.IsZero() {
		return &Snapshot{remote: r}, nil
	}
	if commit != r.have {
		if err := r.fetchTip(ctx, commit, blobsBelow); err != nil {
			return nil, err
		}
	}
	root, err := r.objects.rootOf(commit)
	return &Snapshot{remote: r, commit: commit, root: root}, err
}

func (r *Remote) fetchTip(ctx context.Context, commit ID, blobsBelow int) error {
	w := fetchRequest{what: "the tip", wants: []ID{commit}, have: r.have, commits: true, tipOnly: true, recent: r.have.IsZero(), blobsBelow: blobsBelow}
	if err := r.fetch(ctx, w, &r.objects); err != nil {
		return err
	}
	err := r.objects.checkTrees(commit)
	switch {
	case err == nil:
		r.have = commit
	case errors.Is(err, errIncomplete) && !r.have.IsZero():
		r.have = ID{} // The server took more for granted than it was told.
		return r.fetchTip(ctx, commit, 0)
	case errors.Is(err, errIncomplete):
		return r.incomplete()
	}
	return err
}

// checkTrees returns errIncomplete unless a commit and all its trees are here.
func (s *objects) checkTrees(commit ID) error {
	root, err := s.rootOf(commit)
	if err != nil {
		return err
	}
	return s.walk(root, nil, func([]byte, entry) {})
}

func (r *Remote) incomplete() error {
	return fault.New(fault.Failed, "cannot read %s: %w", r.link, errIncomplete).
		WithHint("see whether `git clone --depth 1` works with this URL")
}

func (s *Snapshot) folders() folders {
	return folders{objects: &s.remote.objects, parsed: map[ID]map[string]entry{}}
}

// Read implements store.Snapshot.
func (s *Snapshot) Read(ctx context.Context, paths ...string) ([]store.Blob, error) {
	blobs, ids, folders := make([]store.Blob, len(paths)), make([]ID, len(paths)), s.folders()
	for i, path := range paths {
		at, isListed := slices.BinarySearchFunc(s.listed, path, func(f listedFile, path string) int { return strings.Compare(f.path, path) })
		if isListed {
			ids[i] = s.listed[at].id
		} else {
			ids[i], blobs[i].Err = folders.find(s.root, path)
		}
		blobs[i].Exists = !ids[i].IsZero() || blobs[i].Err != nil
	}
	if err := s.fetchBlobs(ctx, ids); err != nil {
		return nil, err
	}
	for i, id := range ids {
		if id.IsZero() {
			continue
		}
		o, ok := s.remote.objects.byID[id]
		if !ok || o.tooLarge() {
			blobs[i].Err = tooLarge(paths[i], ok)
			continue
		}
		if o.spooled && o.size >= store.LargeFileSize {
			blobs[i].Load = func() ([]byte, error) { return s.remote.objects.content(o) }
			continue
		}
		data, err := s.remote.objects.content(o)
		if err != nil {
			return nil, err
		}
		blobs[i].Data = data
	}
	return blobs, nil
}

func tooLarge(path string, certain bool) error {
	what := "the file is"
	if !certain {
		what = "the file, or one that the server sent it as a change to, is"
	}
	return fault.New(fault.BadFile, "%s over %d MiB", what, store.MaxFileSize>>20).At(path, 0).
		WithHint("move the ingress into a file of its own")
}

// fetchBlobs gets those of ids that are not here yet. It takes one round, but for blobs that came
// as deltas too large to apply: asked for without their base, they come whole.
func (s *Snapshot) fetchBlobs(ctx context.Context, ids []ID) error {
	r := s.remote
	for wants := r.objects.missing(ids); len(wants) > 0 && r.servesAnyObject() && !r.noFilter; {
		r.objects.allWanted = true
		err := r.fetch(ctx, fetchRequest{what: fmt.Sprintf("%d files", len(wants)), wants: wants}, &r.objects)
		r.objects.allWanted = false
		if declined(err) {
			return r.withoutFilter(err, func() error { return r.fetchTip(ctx, s.commit, 0) })
		}
		if err != nil {
			return err
		}
		before := len(wants)
		if wants = r.objects.missing(wants); len(wants) == before {
			return r.incomplete()
		}
	}
	return nil
}

// missing returns those of ids that are not in the store, once each.
func (s *objects) missing(ids []ID) []ID {
	var lacking []ID
	seen := map[ID]bool{{}: true}
	for _, id := range ids {
		if !seen[id] && !s.has(id) {
			lacking = append(lacking, id)
		}
		seen[id] = true
	}
	return lacking
}

// maxChangedBlob is enough for the state file of 10,000 mappings.
const maxChangedBlob = 2 << 20

// NextSnapshot is Snapshot for somebody who is going to read again what the last one showed. The files
// that have changed since then come with the trees.
func (r *Remote) NextSnapshot(ctx context.Context, commit ID) (*Snapshot, error) {
	if r.have.IsZero() {
		return r.Snapshot(ctx, commit)
	}
	return r.snapshot(ctx, commit, maxChangedBlob)
}
