package client

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
)

// The steps that portctl does by itself. The others wait for a server, and the transaction names them.
const (
	stepRead   = "working out what the repo exposes"
	stepLook   = "working out the ports of past commits"
	stepDecide = "deciding and proving the change"
)

// stopwatch says which step a call has spent its time on. A step's time leaves out that of the steps within it.
type stopwatch struct {
	mu    sync.Mutex
	spent map[string]time.Duration
	// step is the innermost one under way, or "", and since is when it was last charged.
	step  string
	since time.Time
}

func (s *stopwatch) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spent = map[string]time.Duration{}
}

// begin starts a step, and returns the function that ends it.
func (s *stopwatch) begin(step string) (end func()) {
	outer := s.switchTo(step)
	return func() { s.switchTo(outer) }
}

func (s *stopwatch) switchTo(step string) (previous string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.charge()
	previous, s.step = s.step, step
	return previous
}

func (s *stopwatch) charge() {
	if s.step != "" {
		s.spent[s.step] += time.Since(s.since)
	}
	s.since = time.Now()
}

// computing reports whether the step under way is one of portctl's own, none of which changes anything.
func (s *stopwatch) computing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.step == stepRead || s.step == stepLook || s.step == stepDecide
}

// slowest returns the step that has taken longest, or "".
func (s *stopwatch) slowest() (step string, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.charge()
	if len(s.spent) == 0 {
		return "", 0
	}
	step = slices.MaxFunc(slices.Collect(maps.Keys(s.spent)), func(a, b string) int { return cmp.Compare(s.spent[a], s.spent[b]) })
	return step, s.spent[step]
}
