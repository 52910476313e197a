package gitremote

import (
	"bytes"
	"crypto/sha1"
	"fmt"
	"hash"
	"os"

	"github.com/go-git/go-git/v5/plumbing"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
)

const (
	// blobBudget is how much of the fetched blobs stays in memory. The rest goes to the spool.
	blobBudget = 4 << 20
	// pruneAfter is how much may be added before unused objects are looked for.
	pruneAfter = 2 << 20
	// spoolSlack is how much of the spool may be unused before it is given up.
	spoolSlack = 64 << 20
)

// object is in data, or at offset in the spool, or too large to be kept.
type object struct {
	kind    plumbing.ObjectType
	spooled bool
	size    int64
	offset  int64
	data    []byte
}

func (o object) tooLarge() bool {
	return o.kind == plumbing.BlobObject && o.size > store.MaxFileSize
}

// objects holds git objects by id. Its zero value is empty.
type objects struct {
	byID map[ID]object
	// commitsOnly makes it ignore every other kind.
	commitsOnly bool
	// allWanted is set while blobs come that are about to be read. Only the large ones of those go to the spool.
	allWanted bool
	// blobBytes counts the blobs in memory, and added everything since the last prune.
	blobBytes, added int64

	// spool is a temporary file, for servers that cannot filter and so send every blob.
	spool     *os.File
	spoolSize int64
}

func newHash(kind plumbing.ObjectType, size int64) hash.Hash {
	sum := sha1.New()
	fmt.Fprintf(sum, "%s %d\x00", kind, size)
	return sum
}

func newObject(kind plumbing.ObjectType, data []byte) (ID, object) {
	sum := newHash(kind, int64(len(data)))
	sum.Write(data)
	return ID(sum.Sum(nil)), object{kind: kind, size: int64(len(data)), data: data}
}

// put stores a copy of data.
func (s *objects) put(kind plumbing.ObjectType, data []byte) (ID, error) {
	id, o := newObject(kind, data)
	if s.has(id) || s.commitsOnly && kind != plumbing.CommitObject {
		return id, nil
	}
	fits := s.blobBytes+o.size <= blobBudget || s.allWanted && o.size < store.LargeFileSize
	if kind != plumbing.BlobObject || fits || !s.openSpool() {
		o.data = bytes.Clone(data)
		s.set(id, o)
		return id, nil
	}
	if _, err := s.spool.WriteAt(data, s.spoolSize); err != nil {
		return id, spoolError(err)
	}
	s.set(id, object{kind: kind, size: o.size, spooled: true, offset: s.spoolSize})
	s.spoolSize += o.size
	return id, nil
}

func (s *objects) has(id ID) bool {
	_, ok := s.byID[id]
	return ok
}

func (s *objects) set(id ID, o object) {
	if s.byID == nil {
		s.byID = map[ID]object{}
	}
	s.byID[id] = o
	s.added += o.size
	if o.kind == plumbing.BlobObject {
		s.blobBytes += int64(len(o.data))
	}
}

// openSpool reports whether there is a spool. Without a temporary folder, memory has to do.
func (s *objects) openSpool() bool {
	if s.spool == nil {
		spool, err := os.CreateTemp("", "portctl-objects-")
		if err != nil {
			return false
		}
		s.spool = spool
		_ = os.Remove(spool.Name()) // Where an open file can go, not even SIGKILL leaves it behind.
	}
	return true
}

func spoolError(err error) error {
	return fault.New(fault.Failed, "cannot keep the repo's files in a temporary file: %w", err).
		WithHint("point TMPDIR at a folder with free space, or set uploadpack.allowFilter on the server")
}

func (s *objects) content(o object) ([]byte, error) {
	if !o.spooled {
		return o.data, nil
	}
	data := make([]byte, o.size)
	if _, err := s.spool.ReadAt(data, o.offset); err != nil {
		return nil, spoolError(err)
	}
	return data, nil
}

// prune drops, now and then, whatever a commit does not need. It reports whether it kept the rest.
func (s *objects) prune(commit ID) bool {
	if s.added < pruneAfter {
		return true
	}
	kept := objects{spool: s.spool, spoolSize: s.spoolSize}
	unused := s.spoolSize
	keep := func(id ID) {
		if o, ok := s.byID[id]; ok && !kept.has(id) {
			kept.set(id, o)
			if o.spooled {
				unused -= o.size
			}
		}
	}
	root, err := s.rootOf(commit)
	if err == nil {
		keep(commit)
		keep(root)
		err = s.walk(root, nil, func(_ []byte, e entry) { keep(e.id) })
	}
	if err != nil || unused > spoolSlack {
		s.clear()
		return false
	}
	kept.added = 0
	*s = kept
	return true
}

func (s *objects) clear() {
	if s.spool != nil {
		_ = s.spool.Close()
		_ = os.Remove(s.spool.Name())
	}
	*s = objects{}
}
