package gitremote

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
)

// maxTreeSize bounds trees and commits. It is enough for a folder of a million files.
const maxTreeSize = 64 << 20

// packReader takes in a pack as it streams by, holding one object at a time.
type packReader struct {
	scanner *packfile.Scanner
	into    *objects
	buffer  bytes.Buffer
	// at maps offsets in the pack to the objects there.
	at map[int64]ID
	// waiting holds the deltas whose base has not come yet.
	waiting []delta
}

type delta struct {
	header *packfile.ObjectHeader
	data   []byte
}

// readPack stores the objects of a pack. Of a blob over store.MaxFileSize it keeps only the id, and
// deltas from or to such a blob are dropped.
func readPack(from io.Reader, into *objects) error {
	p := packReader{scanner: packfile.NewScanner(from), into: into, at: map[int64]ID{}}
	_, count, err := p.scanner.Header()
	for ; count > 0 && err == nil; count-- {
		err = p.next()
	}
	if err == nil {
		_, err = p.scanner.Checksum()
	}
	for before := -1; err == nil && len(p.waiting) != before; {
		deltas := p.waiting
		before, p.waiting = len(deltas), nil
		for i := 0; i < len(deltas) && err == nil; i++ {
			err = p.apply(deltas[i])
		}
	}
	return err
}

func (p *packReader) next() error {
	header, err := p.scanner.NextObjectHeader()
	if err != nil {
		return err
	}
	if header.Length > limit(header.Type) {
		return p.skip(header)
	}
	p.buffer.Reset()
	p.buffer.Grow(int(header.Length))
	if _, _, err := p.scanner.NextObject(&p.buffer); err != nil {
		return err
	}
	if header.Type.IsDelta() {
		return p.apply(delta{header, p.buffer.Bytes()})
	}
	p.at[header.Offset], err = p.into.put(header.Type, p.buffer.Bytes())
	return err
}

func limit(kind plumbing.ObjectType) int64 {
	if kind == plumbing.TreeObject || kind == plumbing.CommitObject {
		return maxTreeSize
	}
	return store.MaxFileSize
}

func (p *packReader) skip(header *packfile.ObjectHeader) error {
	switch {
	case header.Type.IsDelta():
		return nil // The scanner passes over it.
	case header.Type != plumbing.BlobObject:
		return fault.New(fault.Failed, "the repo holds a %s of %d MiB", header.Type, header.Length>>20).
			WithHint("edit a checkout with --local, and push it with git")
	}
	sum := newHash(header.Type, header.Length)
	if _, _, err := p.scanner.NextObject(sum); err != nil {
		return err
	}
	id := ID(sum.Sum(nil))
	p.at[header.Offset] = id
	p.into.set(id, object{kind: header.Type, size: header.Length})
	return nil
}

func (p *packReader) apply(d delta) error {
	baseID := d.header.Reference
	if d.header.Type == plumbing.OFSDeltaObject {
		baseID = p.at[d.header.OffsetReference]
	}
	base, known := p.into.byID[baseID]
	if !known {
		// With offset deltas, a base that is not before its delta was dropped or is waiting itself.
		if d.header.Type == plumbing.REFDeltaObject || len(p.waiting) > 0 {
			p.waiting = append(p.waiting, delta{d.header, bytes.Clone(d.data)})
		}
		return nil
	}
	_, n := binary.Uvarint(d.data)
	size, _ := binary.Uvarint(d.data[max(0, n):])
	if base.tooLarge() || size > uint64(limit(base.kind)) {
		return nil
	}
	data, err := p.into.content(base)
	if err != nil {
		return err
	}
	if data, err = packfile.PatchDelta(data, d.data); err != nil {
		return fmt.Errorf("damaged pack: %w", err)
	}
	p.at[d.header.Offset], err = p.into.put(base.kind, data)
	return err
}

// writePack returns a pack of whole objects, all of them held in memory.
func writePack(list []object) []byte {
	pack := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(list))))
	deflate, _ := zlib.NewWriterLevel(pack, zlib.BestSpeed) // Only an unknown level fails.
	for _, o := range list {
		head := []byte{byte(o.kind)<<4 | byte(o.size&15)}
		if rest := uint64(o.size >> 4); rest > 0 {
			head[0] |= 0x80
			head = binary.AppendUvarint(head, rest)
		}
		pack.Write(head)
		deflate.Reset(pack)
		_, _ = deflate.Write(o.data) // A Buffer takes everything.
		_ = deflate.Close()
	}
	sum := sha1.Sum(pack.Bytes())
	return append(pack.Bytes(), sum[:]...)
}
