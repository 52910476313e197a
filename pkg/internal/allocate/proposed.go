package allocate

import (
	"iter"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
)

// Set is a set of ports that is quick to fill, however many a proposal claims.
type Set [ports.Max + 1]bool

// Add puts valid ranges in the set.
func (s *Set) Add(ranges ports.Ranges) {
	for _, r := range ranges {
		for p := range r.All() {
			s[p] = true
		}
	}
}

// Choices are what the allocator chose for a request. A proposal records them, to get the same again.
type Choices struct {
	// Numbers has the first number that was drawn for each target.
	Numbers map[string]ports.Port `json:"numbers,omitempty"`
	// NodePorts has the node port that was picked for each number.
	NodePorts map[ports.Port]ports.Port `json:"nodePorts,omitempty"`
}

// Proposed is what the open proposals hold, as one ingress sees it.
type Proposed struct {
	// Numbers are held on this ingress, and Pooled are about to join its pool as their own node ports.
	Numbers, Pooled Set
	// NodePorts are held in its clusters, other than by being one of those.
	NodePorts Set
	// Earlier is what those hold that were made before the request's own proposal, which has Own.
	Earlier Set
	Own     Choices
	// Skip is how many free numbers to pass over.
	Skip int
}

// Outcome is what a request was given.
type Outcome struct {
	Choices
	// Drawn are its drawn numbers. NewNumbers and NewNodePorts are what its proposal did not hold before.
	Drawn, NewNumbers, NewNodePorts []ports.Port
}

// PassOver names the source of what proposals hold. It is asked only once a number is drawn or a node port is picked,
// and returns nil where none is open.
func (a *Allocator) PassOver(find func() (*Proposed, error)) { a.findProposed = find }

// Outcome returns what was drawn and picked so far.
func (a *Allocator) Outcome() Outcome { return a.outcome }

func (a *Allocator) loadProposed() (err error) {
	if a.findProposed == nil {
		return nil
	}
	if a.proposed, err = a.findProposed(); a.proposed != nil {
		a.own = new(Set)
		for _, p := range a.proposed.Own.Numbers {
			a.own[p] = true
		}
		for _, p := range a.proposed.Own.NodePorts {
			a.own[p] = true
		}
	}
	if err == nil {
		a.findProposed = nil
	}
	return err
}

// proposedAsNodePort reports a number that must stay out of the pool. One that is merely held may be in it,
// so that a proposal's diff does not change whenever another opens.
func (a *Allocator) proposedAsNodePort(p ports.Port) bool {
	return a.proposed != nil && a.proposed.NodePorts[p]
}

// free reports a number that a draw could take if no proposal were open.
func (a *Allocator) free(p ports.Port) bool {
	state := a.Ledger()
	inReach := state.Open.Has(p) && !state.Settings.Exclude.Contains(p) || a.numbers.pool.Range.Contains(p) && state.Drawable(p, a.w.Env.Now)
	return inReach && !a.barred(p) && !a.drawing.Denies(p)
}

// kept returns the numbers that the request's proposal already has for a target, if it may keep them.
func (a *Allocator) kept(count int, target string) (run ports.Range, ok bool) {
	if a.proposed == nil || a.proposed.Own.Numbers[target] == 0 {
		return run, false
	}
	run = ports.Span(a.proposed.Own.Numbers[target], count)
	return run, run.Last.Valid() && !slices.ContainsFunc(slices.Collect(run.All()), func(p ports.Port) bool { return !a.free(p) || a.proposed.Earlier[p] })
}

// passOver returns first, unless a proposal holds any of it, and else the next run of that length that none does.
func (a *Allocator) passOver(first ports.Range) (ports.Range, error) {
	if a.proposed == nil {
		return first, nil
	}
	held := func(p ports.Port) bool { return a.proposed.Numbers[p] || a.proposed.NodePorts[p] || a.own[p] }
	skip := a.proposed.Skip
	if skip == 0 && !slices.ContainsFunc(slices.Collect(first.All()), held) {
		return first, nil
	}
	var found ports.Range
	for _, numbers := range []iter.Seq[ports.Port]{slices.Values(a.Ledger().Open.Sorted()), a.numbers.pool.Range.All()} {
		var run ports.Range
		for p := range numbers {
			if held(p) || !a.free(p) {
				continue
			}
			if run.IsZero() || p != run.Last+1 || run.Len() == first.Len() {
				run.First = p
			}
			// The second pass meets the pool's runs again, and counts only the others.
			if run.Last = p; run.Len() == first.Len() && (found.IsZero() || run.First > found.First || !a.Ledger().Open.Has(p)) {
				if found, skip = run, skip-1; skip < 0 {
					return found, nil
				}
			}
		}
	}
	if found.IsZero() {
		return found, fault.New(fault.Refused, "open proposals hold what is left of the range %s", a.numbers.pool.Range).
			WithHint("close some of `portctl list --proposed`, or widen the range with `portctl init --range A-B`")
	}
	return found, nil
}

// noteDraw records a draw, and tells the user where it differs from what was proposed.
func (a *Allocator) noteDraw(run ports.Range, target string, kept bool) {
	o := &a.outcome
	if o.Numbers == nil {
		o.Numbers = map[string]ports.Port{}
	}
	o.Numbers[target], o.Drawn = run.First, slices.AppendSeq(o.Drawn, run.All())
	if kept {
		return
	}
	o.NewNumbers = slices.AppendSeq(o.NewNumbers, run.All())
	if a.proposed != nil && !slices.Contains([]ports.Port{0, run.First}, a.proposed.Own.Numbers[target]) {
		a.log.Note("port %d, which was proposed for %s, is no longer free; it now gets %s", a.proposed.Own.Numbers[target], target, run)
	}
}

// pick returns the node port of a number that is free to have any.
func (a *Allocator) pick(n *numbers, p ports.Port) (nodePort ports.Port, err error) {
	if err := a.loadProposed(); err != nil {
		return 0, err
	}
	var own ports.Port
	if a.proposed != nil {
		own = a.proposed.Own.NodePorts[p]
	}
	// Behind a load balancer the node port is not what clients dial, so any free one does.
	itself := n.nodePortRange.Contains(p) && ports.NodeDaemon(p) == "" && n.freeFor(p, p)
	switch {
	case own != 0 && !a.proposed.Earlier[own] && (own == p && itself || n.nodePortRange.Contains(own) && a.pickable(n, own)):
		nodePort = own
	case itself && !a.proposedAsNodePort(p):
		nodePort = p
	default:
		if nodePort, err = a.freeNodePort(n); err != nil {
			return 0, err
		}
	}
	o := &a.outcome
	if o.NodePorts == nil {
		o.NodePorts = map[ports.Port]ports.Port{}
	}
	if o.NodePorts[p] = nodePort; nodePort != own {
		o.NewNodePorts = append(o.NewNodePorts, nodePort)
		if own != 0 {
			a.log.Note("node port %d, which was proposed for port %d, is no longer free", own, p)
		}
	}
	return nodePort, nil
}

// proposedAtAll reports a port that no pick may take.
func (a *Allocator) proposedAtAll(p ports.Port) bool {
	return a.proposed != nil && (a.proposed.NodePorts[p] || a.proposed.Numbers[p] || a.proposed.Pooled[p] || a.own[p])
}
