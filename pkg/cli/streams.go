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
const progressDelay = time.Second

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
	// width is that of stdout's terminal, or zero.
	width int
	// cut says that a table had too little of it.
	cut bool

	mu             sync.Mutex
	waiting, shown string
	pending        bool
	restore        func()
}

func systemStreams() *streams {
	dumb := os.Getenv("TERM") == "dumb"
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		width = 0
	}
	return &streams{
		in: os.Stdin, out: os.Stdout, err: os.Stderr, width: width,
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
	if label == "" {
		fmt.Fprintln(s.err, s.paint(s.errTerminal, c, printable(text)))
	} else {
		fmt.Fprintln(s.err, s.paint(s.errTerminal, c, label)+printable(text))
	}
}

// showProgress names a wait on a terminal, if it lasts. It adds lines and erases none,
// because ssh or gpg may be showing a prompt.
func (s *streams) showProgress(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting = text; !s.errTerminal || s.pending {
		return
	}
	s.pending = true
	time.AfterFunc(progressDelay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.pending = false; s.waiting != "" && s.waiting != s.shown {
			s.shown = s.waiting
			s.say(dim, "", s.waiting+"...")
		}
	})
}

// settle ends any progress, and gives the terminal its echo back if a prompt was interrupted.
func (s *streams) settle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = ""
	if s.restore != nil {
		s.restore()
		s.restore = nil
	}
}

// prompt asks for a hidden answer on the terminal.
func (s *streams) prompt(question string) (string, error) {
	s.settle()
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
	if state, err := term.GetState(fd); err == nil {
		s.mu.Lock()
		s.restore = func() { _ = term.Restore(fd, state) }
		s.mu.Unlock()
		defer s.settle()
	}
	fmt.Fprint(s.err, printable(strings.TrimRight(question, ": ")), ": ")
	answer, err := term.ReadPassword(fd)
	fmt.Fprintln(s.err)
	return string(answer), err
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

func hasControl(text string) bool { return strings.ContainsFunc(text, isControl) }

// printable escapes what would let text from a file add a line, drive the terminal, or give
// orders to a CI runner, which obeys :: at the start of a line and ##[ or ##vso[ anywhere.
func printable(text string) string {
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = strings.Replace(text, ":", `\x3a`, 1)
	}
	if strings.Contains(text, "##") {
		text = strings.NewReplacer("##[", `##\x5b`, "##vso[", `##vso\x5b`).Replace(text)
	}
	if !hasControl(text) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if isControl(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
