package cli

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/term"
)

// progressDelay is how long a wait lasts before it is worth a line.
const progressDelay = 700 * time.Millisecond

// colour is the parameter of a terminal's escape sequence.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	dim    colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

// streams are the process's three, and what is known about their terminals.
type streams struct {
	in       io.Reader
	out, err io.Writer

	outTerminal, errTerminal bool
	colours                  bool

	// mu guards stderr and the progress line on it.
	mu       sync.Mutex
	progress *time.Timer
	waiting  string
	shown    bool
}

func systemStreams() *streams {
	dumb := os.Getenv("TERM") == "dumb"
	return &streams{
		in: os.Stdin, out: os.Stdout, err: os.Stderr,
		outTerminal: term.IsTerminal(int(os.Stdout.Fd())),
		errTerminal: term.IsTerminal(int(os.Stderr.Fd())) && !dumb,
		colours:     os.Getenv("NO_COLOR") == "" && !dumb,
	}
}

func (s *streams) paint(terminal bool, c colour, text string) string {
	if !terminal || !s.colours || c == plain {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// say writes one line to stderr.
func (s *streams) say(c colour, label, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	if label == "" {
		fmt.Fprintln(s.err, s.paint(s.errTerminal, c, printable(text)))
	} else {
		fmt.Fprintln(s.err, s.paint(s.errTerminal, c, label)+printable(text))
	}
}

// showProgress names a wait on a terminal, once the command has taken a while.
func (s *streams) showProgress(text string) {
	if !s.errTerminal {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = text
	switch {
	case s.progress == nil:
		s.progress = time.AfterFunc(progressDelay, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.draw()
		})
	case s.shown:
		s.draw()
	default:
		s.progress.Reset(progressDelay)
	}
}

func (s *streams) draw() {
	if s.waiting != "" {
		// Wrapping is off meanwhile, so that one erase removes a long line too.
		fmt.Fprintf(s.err, "\r\x1b[K\x1b[?7l%s...\x1b[?7h", printable(s.waiting))
		s.shown = true
	}
}

func (s *streams) erase() {
	if s.shown {
		fmt.Fprint(s.err, "\r\x1b[K")
		s.shown = false
	}
}

func (s *streams) clearProgress() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = ""
	s.erase()
}

// prompt asks for a hidden answer on the terminal.
func (s *streams) prompt(question string) (string, error) {
	s.clearProgress()
	fd := int(os.Stdin.Fd())
	if !term.IsTerminal(fd) {
		// Standard input may be the manifests for sync.
		tty, err := os.Open("/dev/tty")
		if err != nil {
			return "", err
		}
		defer tty.Close()
		fd = int(tty.Fd())
	}
	fmt.Fprint(s.err, printable(strings.TrimRight(question, ": ")), ": ")
	answer, err := term.ReadPassword(fd)
	fmt.Fprintln(s.err)
	return string(answer), err
}

// printable escapes control characters, so that text from a file cannot add a line or drive the terminal.
func printable(text string) string {
	odd := func(r rune) bool {
		return unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
	}
	if !strings.ContainsFunc(text, odd) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if odd(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
