// Package store is what a transaction needs from a repo: read some files, change some files.
// gitremote and workdir provide it. It knows nothing of ports.
package store

import (
	"context"

	"portctl/pkg/internal/fault"
)

// MaxFileSize is the largest file that portctl reads.
const MaxFileSize = 8 << 20

// LargeFileSize is the size from which a file need not be kept in memory.
const LargeFileSize = 256 << 10

// Snapshot is the files of a repo at one moment. Paths are clean, slash-separated and start at the root.
type Snapshot interface {
	// List returns the sorted paths of the regular files that keep accepts. It costs no round trip.
	List(ctx context.Context, keep func(path string) bool) ([]string, error)
	// Read returns one Blob for each path, in order. It costs one round trip at most, so ask for
	// everything at once. Its error is for the store as a whole; a fault of one path is in its Blob.
	Read(ctx context.Context, paths ...string) ([]Blob, error)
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
	// Record is one line that the commit carries if it is a proposal. It comes back as Proposal.Record.
	Record string
	// Collisions counts the proposals that hold something which this one has newly drawn. It is nil where nothing was.
	Collisions func(others []Proposal) int
	// Withdraws picks the proposals that are to be taken back along with the change. It may be nil.
	Withdraws func(Proposal) bool
}

// Verifier is a setting that demands signed commits on a branch, or without one on any.
type Verifier struct {
	At     fault.Position
	Branch string
}
