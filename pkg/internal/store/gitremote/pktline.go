package gitremote

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Git frames everything as pkt-lines. go-git's scanner cannot read the delimiter of protocol v2.
const (
	flushPkt = "0000"
	delimPkt = "0001"
)

// The side bands of a response.
const (
	bandData = iota + 1
	bandMessage
	bandFatal
)

var errNotGit = errors.New("the answer is not in git's protocol")

// serverError is an error that the server itself spelled out.
type serverError struct {
	text string
	// declined is set where the server objects to the request, rather than failing to serve it.
	declined bool
}

func (e *serverError) Error() string { return e.text }

// request is a message under construction.
type request []byte

func (r *request) line(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	*r = fmt.Appendf(*r, "%04x%s", len(text)+4, text)
}

func (r *request) raw(text string) { *r = append(*r, text...) }

type pktReader struct {
	*bufio.Reader
}

func newPktReader(r io.Reader) pktReader {
	return pktReader{bufio.NewReaderSize(r, 1<<16)}
}

// packet returns the next payload, which is valid until the next read. It skips delimiters, and
// returns io.EOF for a flush. The end of the input is never expected.
func (p pktReader) packet() ([]byte, error) {
	for {
		head, err := p.take(4)
		if err != nil {
			return nil, err
		}
		size, err := strconv.ParseUint(string(head), 16, 16)
		switch {
		case err != nil:
			return nil, errNotGit
		case size == 0:
			return nil, io.EOF
		case size <= 4:
			continue
		}
		payload, err := p.take(int(size) - 4)
		if len(payload) >= 4 && string(payload[:4]) == "ERR " {
			return nil, &serverError{text: string(payload[4:]), declined: true}
		}
		return payload, err
	}
}

func (p pktReader) take(n int) ([]byte, error) {
	data, err := p.Peek(n)
	if errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, err
	}
	_, err = p.Discard(n)
	return data, err
}

// lines calls each for every line up to the next flush.
func (p pktReader) lines(each func(line string) error) error {
	for {
		payload, err := p.packet()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = each(strings.TrimSuffix(string(payload), "\n"))
		}
		if err != nil {
			return err
		}
	}
}

// skipToPack passes over whatever a server of any protocol version says ahead of a pack: shallow
// commits, acknowledgments and section headers. It reports whether the pack comes in side bands.
func (p pktReader) skipToPack() (banded bool, err error) {
	for {
		switch head, _ := p.Peek(5); {
		case len(head) < 5:
		case string(head[:4]) == "PACK":
			return false, nil
		case head[4] <= bandFatal:
			return true, nil
		}
		if _, err := p.packet(); err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
	}
}

// maxMessages bounds what is kept of a server's messages. The end is kept, as reasons come last.
const maxMessages = 16 << 10

// sideband reads the data band up to the next flush, and collects the messages beside it.
type sideband struct {
	in       pktReader
	pending  []byte
	messages []byte
	err      error
}

func (s *sideband) Read(into []byte) (int, error) {
	for len(s.pending) == 0 && s.err == nil {
		s.err = s.next()
	}
	if len(s.pending) == 0 {
		return 0, s.err
	}
	n := copy(into, s.pending)
	s.pending = s.pending[n:]
	return n, nil
}

func (s *sideband) next() error {
	payload, err := s.in.packet()
	if err != nil {
		return err
	}
	switch payload[0] {
	case bandData:
		s.pending = payload[1:]
	case bandMessage:
		s.messages = append(s.messages, payload[1:]...)
		s.messages = s.messages[max(0, len(s.messages)-maxMessages):]
	case bandFatal:
		return &serverError{text: string(s.messages) + "\n" + string(payload[1:])}
	default:
		return errNotGit
	}
	return nil
}
