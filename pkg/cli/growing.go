package cli

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

// rowDelay is how long a row waits for others to line up with.
const rowDelay = 200 * time.Millisecond

// growingTable prints rows as they come. Its columns only widen, and a terminal gets the head again when they do.
type growingTable struct {
	*streams
	head []string

	mu      sync.Mutex
	waiting [][]cell
	// widest has the longest text of each column so far, and title is the head as it was last printed.
	widest []cell
	title  string
	err    error
}

func (t *growingTable) add(rows [][]cell) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting == nil {
		time.AfterFunc(rowDelay, func() { _ = t.flush() }) // the last flush reports an error
	}
	t.waiting = append(t.waiting, rows...)
}

func (t *growingTable) flush() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.waiting) == 0 {
		return t.err
	}
	if t.widest == nil {
		t.widest = make([]cell, len(t.head))
	}
	for _, row := range t.waiting {
		for i, c := range row {
			if utf8.RuneCountInString(c.text) > utf8.RuneCountInString(t.widest[i].text) {
				t.widest[i] = c
			}
		}
	}
	// The widest row sets the layout, and is then left out.
	sample := t.table(t.head, [][]cell{slices.Clone(t.widest)}, true)
	text := strings.TrimPrefix(t.table(t.head, append([][]cell{slices.Clone(t.widest)}, t.waiting...), true), sample)
	if title, _, _ := strings.Cut(sample, "\n"); t.title == "" || t.outTerminal && title != t.title {
		t.title, text = title, title+"\n"+text
	}
	_, err := io.WriteString(t.out, text)
	t.waiting, t.err = nil, cmp.Or(t.err, err)
	return t.err
}
