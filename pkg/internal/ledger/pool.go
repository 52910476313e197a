package ledger

import (
	"cmp"
	"slices"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
)

// Pool draws numbers for one change.
type Pool struct {
	State *State
	Range ports.Range
	Now   time.Time
	// Barred reports a number that is mapped, or that the ingress cannot use.
	Barred func(ports.Port) bool

	// next keeps many draws linear: nothing below it can be drawn.
	next ports.Port
}

// Take chooses count consecutive numbers, from the pool where it can. The caller marks them.
func (p *Pool) Take(count int) (ports.Range, error) {
	if len(p.usable()) == 0 {
		p.Refill()
	}
	for _, first := range p.usable() {
		if run := ports.Span(first, count); p.allOpen(run) {
			return run, nil
		}
	}
	start, length := p.Range.First, 0
	if count == 1 {
		start = p.skip()
	}
	for n := start; n <= p.Range.Last; n++ {
		length++
		if !p.isOpen(n) && !p.drawable(n) {
			length = 0
		}
		if length == count {
			return ports.Span(n-ports.Port(count)+1, count), nil
		}
	}
	if count > 1 {
		return ports.Range{}, p.usedUp("the range %s has no %d consecutive numbers left", p.Range, count)
	}
	return ports.Range{}, p.usedUp("the range %s is used up", p.Range)
}

// Open adds exactly count new numbers to the pool.
func (p *Pool) Open(count int) ([]ports.Port, error) {
	opened := p.draw(count)
	if len(opened) < count {
		return nil, p.usedUp("the range %s is used up: %d wanted, %d left", p.Range, count, len(opened))
	}
	return opened, nil
}

// Refill adds batches until the pool has its minimum or the range ends.
func (p *Pool) Refill() []ports.Port {
	missing := p.Missing()
	batch := cmp.Or(p.State.Settings.Batch, DefaultBatch)
	return p.draw((missing + batch - 1) / batch * batch)
}

// Missing returns how far the pool is below its minimum.
func (p *Pool) Missing() int { return max(0, p.State.Settings.MinOpenOrDefault()-len(p.usable())) }

// Left counts the numbers that a draw could still take.
func (p *Pool) Left() int {
	left := 0
	for n := range p.Range.All() {
		if p.drawable(n) {
			left++
		}
	}
	return left
}

// Unusable returns the open numbers that will never be handed out.
func (p *Pool) Unusable() []ports.Port { return slices.DeleteFunc(p.State.Open.Sorted(), p.isOpen) }

func (p *Pool) draw(count int) []ports.Port {
	var drawn []ports.Port
	for len(drawn) < count && p.skip() <= p.Range.Last {
		p.State.MarkOpen(p.next)
		drawn = append(drawn, p.next)
	}
	return drawn
}

// skip moves next to the lowest number that can be drawn, or past the range.
func (p *Pool) skip() ports.Port {
	p.next = max(p.next, p.Range.First)
	for p.next <= p.Range.Last && !p.drawable(p.next) {
		p.next++
	}
	return p.next
}

func (p *Pool) drawable(n ports.Port) bool { return p.State.Drawable(n, p.Now) && !p.Barred(n) }

func (p *Pool) isOpen(n ports.Port) bool {
	return p.State.Open.Has(n) && !p.State.Settings.Exclude.Contains(n) && !p.Barred(n)
}

func (p *Pool) allOpen(run ports.Range) bool {
	for n := range run.All() {
		if !p.isOpen(n) {
			return false
		}
	}
	return true
}

func (p *Pool) usable() []ports.Port {
	return slices.DeleteFunc(p.State.Open.Sorted(), func(n ports.Port) bool { return !p.isOpen(n) })
}

func (p *Pool) usedUp(format string, args ...any) error {
	err := fault.New(fault.Refused, format, args...)
	cooling := 0
	for n := range p.State.Freed {
		if p.Range.Contains(n) && p.State.cooling(n, p.Now) {
			cooling++
		}
	}
	if cooling > 0 {
		return err.WithHint("freed numbers that are cooling down: %d; wait, shorten that with `portctl init --cooldown 1h`, "+
			"or widen the range with `portctl init --range A-B`", cooling)
	}
	return err.WithHint("widen it with `portctl init --range A-B`, or release or unmap ports that are no longer needed")
}
