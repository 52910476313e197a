package gitremote

import (
	"bufio"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"
)

var errDamagedPack = errors.New("damaged pack")

// packScanner splits a pack into its objects. go-git's takes twice as long over the many small trees of a large repo.
type packScanner struct {
	in      *bufio.Reader
	from    *countingReader
	inflate io.ReadCloser
}

type countingReader struct {
	io.Reader
	count int64
}

// Read never expects the end of the input, as the pack says where it ends.
func (c *countingReader) Read(into []byte) (int, error) {
	n, err := c.Reader.Read(into)
	if c.count += int64(n); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// packEntry is the head of an object. A delta has either a base or a baseOffset.
type packEntry struct {
	kind                     plumbing.ObjectType
	size, offset, baseOffset int64
	base                     ID
}

// scanPack reads the head of a pack, which says how many objects follow.
func scanPack(from io.Reader) (s *packScanner, count uint32, err error) {
	s = &packScanner{from: &countingReader{Reader: from}}
	s.in = bufio.NewReaderSize(s.from, 32<<10)
	var head [12]byte
	if _, err = io.ReadFull(s.in, head[:]); err == nil && string(head[:8]) != packSignature {
		err = errDamagedPack
	}
	return s, binary.BigEndian.Uint32(head[8:]), err
}

// entry reads the head of the next object.
func (s *packScanner) entry() (packEntry, error) {
	e := packEntry{offset: s.from.count - int64(s.in.Buffered())}
	first, err := s.in.ReadByte()
	var more uint64
	if first&0x80 != 0 {
		more, err = binary.ReadUvarint(s.in)
	}
	e.kind, e.size = plumbing.ObjectType(first>>4&7), int64(more<<4)|int64(first&15)
	switch {
	case err != nil:
	case !e.kind.Valid() || e.kind == 5 || more >= 1<<48:
		err = errDamagedPack
	case e.kind == plumbing.REFDeltaObject:
		_, err = io.ReadFull(s.in, e.base[:])
	case e.kind == plumbing.OFSDeltaObject:
		e.baseOffset, err = gitbinary.ReadVariableWidthInt(s.in)
		e.baseOffset = e.offset - e.baseOffset
	}
	return e, err
}

// content inflates the object whose head was read last.
func (s *packScanner) content(e packEntry, into io.Writer) (err error) {
	if s.inflate == nil {
		s.inflate, err = zlib.NewReader(s.in)
	} else {
		err = s.inflate.(zlib.Resetter).Reset(s.in, nil)
	}
	if err != nil {
		return err
	}
	size, err := io.Copy(into, io.LimitReader(s.inflate, e.size+1))
	if err == nil && size != e.size {
		err = errDamagedPack
	}
	return err
}

// end reads past the pack's checksum. That adds nothing to the id of each object, which is worked out from its content.
func (s *packScanner) end() error {
	_, err := s.in.Discard(len(ID{}))
	return err
}
