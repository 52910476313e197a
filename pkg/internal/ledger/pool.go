package ledger

import (
	"cmp"
	"fmt"
	"iter"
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
	// OnDemand keeps no numbers open ahead of time.
	OnDemand bool
	// Barred reports a number that is mapped, or that the ingress cannot use.
	Barred func(ports.Port) bool
	// Unwanted reports a number that may be in the pool, and that Take must pass over. It may be nil.
	Unwanted func(ports.Port) bool

	// These keep many draws linear. Nothing below next can be drawn, and open lists the pool in order,
	// with numbers that have left it since.
	next ports.Port
	open []ports.Port
}

// Take chooses count consecutive numbers, from the pool where it can. The caller marks them.
func (p *Pool) Take(count int) (ports.Range, error) {
	if len(p.queue()) == 0 {
		p.Refill()
	}
	wanted := func(n ports.Port) bool { return p.Unwanted == nil || !p.Unwanted(n) }
	pooled := func(n ports.Port) bool { return p.Usable(n) && wanted(n) }
	if run, ok := firstRun(slices.Values(p.queue()), count, pooled); ok {
		return run, nil
	}
	rest := p.Range
	if count == 1 {
		rest.First = p.skip()
	}
	free := func(n ports.Port) bool { return (p.Usable(n) || p.drawable(n)) && wanted(n) }
	if run, ok := firstRun(rest.All(), count, free); ok {
		return run, nil
	}
	if count > 1 {
		return ports.Range{}, p.usedUp("the range %s has no %d consecutive numbers left", p.Range, count)
	}
	return ports.Range{}, p.usedUp("the range %s is used up", p.Range)
}

// firstRun returns the first count consecutive numbers that are all fit.
func firstRun(numbers iter.Seq[ports.Port], count int, fit func(ports.Port) bool) (ports.Range, bool) {
	var run ports.Range
	for n := range numbers {
		if !fit(n) {
			continue
		}
		if run.IsZero() || n != run.Last+1 {
			run.First = n
		}
		if run.Last = n; run.Len() == count {
			return run, true
		}
	}
	return ports.Range{}, false
}

// queue returns the pool from its lowest usable number on.
func (p *Pool) queue() []ports.Port {
	if p.open == nil {
		p.open = p.State.Open.Sorted()
	}
	for len(p.open) > 0 && !p.Usable(p.open[0]) {
		p.open = p.open[1:]
	}
	return p.open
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
func (p *Pool) Missing() int {
	if p.OnDemand {
		return 0
	}
	missing := p.State.Settings.MinOpenOrDefault()
	for _, n := range p.queue() {
		if missing > 0 && p.Usable(n) {
			missing--
		}
	}
	return missing
}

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

func (p *Pool) draw(count int) []ports.Port {
	var drawn []ports.Port
	for len(drawn) < count && p.skip() <= p.Range.Last {
		p.State.MarkOpen(p.next)
		drawn, p.open = append(drawn, p.next), nil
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

// Usable reports an open number that can be handed out.
func (p *Pool) Usable(n ports.Port) bool {
	return p.State.Open.Has(n) && !p.State.Settings.Exclude.Contains(n) && !p.Barred(n)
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
		return err.WithDetails(fmt.Sprint("freed numbers that are cooling down: ", cooling)).
			WithHint("wait, or run `portctl init --cooldown 1h` or `portctl init --range A-B`")
	}
	return err.WithHint("widen it with `portctl init --range A-B`, or release or unmap ports that are no longer needed")
}
