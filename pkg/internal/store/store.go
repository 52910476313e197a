// Package store is what a transaction needs from a repo: read some files, change some files.
// gitremote and workdir provide it. It knows nothing of ports.
package store

import (
	"context"
	"time"

	"portctl/pkg/internal/fault"
)

// MaxFileSize is the largest file that portctl reads.
const MaxFileSize = 8 << 20

// LargeFileSize is the size from which a file need not be kept in memory.
const LargeFileSize = 256 << 10

// Snapshot is the files of a repo at one moment. Paths are clean, slash-separated and start at the root.
type Snapshot interface {
	// List says which files there are. It costs a round trip only for symlinks that it has not seen before.
	List(ctx context.Context) (Listing, error)
	// Read returns one Blob for each path, in order. It costs one round trip at most, so ask for
	// everything at once. Its error is for the store as a whole; a fault of one path is in its Blob.
	Read(ctx context.Context, paths ...string) ([]Blob, error)
	// Reverts returns those that changed a file since anything else did, newest first.
	// It costs no round trip unless the message of one of the last few commits speaks of a revert.
	Reverts(ctx context.Context, path string) ([]Revert, error)
}

// Listing is what a snapshot has.
type Listing struct {
	// Paths are those of the regular files, sorted. IDs has the id of each, or is nil where the store has no ids.
	Paths []string
	IDs   []ID
	// Links has the target of each symlink, as it is written.
	Links map[string]string
	// URLs are the repo's addresses, as far as they are known.
	URLs []string
}

// ID changes with a file's content.
type ID [20]byte

// Revert is a commit that somebody made to undo another.
type Revert struct {
	Time time.Time
	// Before is the files of its first parent.
	Before Snapshot
}

// Blob is the result of reading one path. Callers must not change Data.
type Blob struct {
	Data []byte
	// Load may stand in for Data where the file has LargeFileSize or more, so that many of those are never
	// in memory at once. It costs no round trip.
	Load   func() ([]byte, error)
	Exists bool
	// Err is set where the path exists but is no file to edit: a folder, a submodule, a symlink,
	// a path below one of those two or below a file, or a file over MaxFileSize.
	Err error
}

// Bytes returns the file's content, however the Blob holds it.
func (b Blob) Bytes() ([]byte, error) {
	if b.Load != nil {
		return b.Load()
	}
	return b.Data, b.Err
}

// File is the new content of one path. The folders that it needs are made.
type File struct {
	Path string
	Data []byte
	// Deleted removes the file, if it exists, and the folders that this leaves empty. Data is ignored.
	Deleted bool
}

// Change is one commit. With no Files there is nothing to do.
type Change struct {
	// Files are in the order in which a store that cannot write them at once must write them.
	Files   []File
	Subject string
	Body    string
	// Verifiers demand signed commits. An unsigned commit to such a branch is refused, and an unsigned proposal gets a warning.
	Verifiers []Verifier
}

// Verifier is a setting that demands signed commits on a branch, or without one on any.
type Verifier struct {
	At     fault.Position
	Branch string
}
