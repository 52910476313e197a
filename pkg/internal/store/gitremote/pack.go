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

// packSignature starts a pack of version 2.
const packSignature = "PACK\x00\x00\x00\x02"

// maxTreeSize bounds trees and commits. It is enough for a folder of a million files.
const maxTreeSize = 64 << 20

// packReader takes in a pack as it streams by, holding one object at a time.
type packReader struct {
	scanner *packScanner
	into    *objects
	buffer  bytes.Buffer
	// at maps offsets in the pack to the objects there.
	at map[int64]ID
	// waiting holds the deltas whose base has not come yet.
	waiting []delta
}

type delta struct {
	header packEntry
	data   []byte
}

// readPack stores the objects of a pack. Of a blob over store.MaxFileSize it keeps only the id, and
// deltas from or to such a blob are dropped.
func readPack(from io.Reader, into *objects) error {
	scanner, count, err := scanPack(from)
	p := packReader{scanner: scanner, into: into, at: map[int64]ID{}}
	for ; count > 0 && err == nil; count-- {
		err = p.next()
	}
	if err == nil {
		err = scanner.end()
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
	header, err := p.scanner.entry()
	if err != nil {
		return err
	}
	if header.size > limit(header.kind) {
		return p.skip(header)
	}
	p.buffer.Reset()
	p.buffer.Grow(int(header.size) + bytes.MinRead)
	if err := p.scanner.content(header, &p.buffer); err != nil {
		return err
	}
	if header.kind.IsDelta() {
		return p.apply(delta{header, p.buffer.Bytes()})
	}
	p.at[header.offset], err = p.into.put(header.kind, p.buffer.Bytes())
	return err
}

func limit(kind plumbing.ObjectType) int64 {
	if kind == plumbing.TreeObject || kind == plumbing.CommitObject {
		return maxTreeSize
	}
	return store.MaxFileSize
}

func (p *packReader) skip(header packEntry) error {
	switch {
	case header.kind.IsDelta():
		return p.scanner.content(header, io.Discard)
	case header.kind != plumbing.BlobObject:
		return fault.New(fault.Failed, "the repo holds a %s of %d MiB", header.kind, header.size>>20).
			WithHint("edit a checkout with --local, and push it with git")
	}
	sum := newHash(header.kind, header.size)
	if err := p.scanner.content(header, sum); err != nil {
		return err
	}
	id := ID(sum.Sum(nil))
	p.at[header.offset] = id
	p.into.set(id, object{kind: header.kind, size: header.size})
	return nil
}

func (p *packReader) apply(d delta) error {
	baseID := d.header.base
	if d.header.kind == plumbing.OFSDeltaObject {
		baseID = p.at[d.header.baseOffset]
	}
	base, known := p.into.byID[baseID]
	if !known {
		// With offset deltas, a base that is not before its delta was dropped or is waiting itself.
		if d.header.kind == plumbing.REFDeltaObject || len(p.waiting) > 0 {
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
		return fmt.Errorf("%w: %w", errDamagedPack, err)
	}
	p.at[d.header.offset], err = p.into.put(base.kind, data)
	return err
}

// writePack returns a pack of whole objects, all of them held in memory.
func writePack(list []object) []byte {
	pack := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte(packSignature), uint32(len(list))))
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
