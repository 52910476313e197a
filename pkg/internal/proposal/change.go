package proposal

import (
	"slices"

	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Change is a commit, and what it means for proposals.
type Change struct {
	store.Change
	// record is one line that the commit carries if it is proposed.
	record string
	// drawn are the numbers and node ports that its proposal did not hold before.
	drawn      []ports.Port
	scope      scope
	withdrawal withdrawal
}

// withdrawal takes back the proposals of an owner on some ingresses. Without an owner it takes none.
type withdrawal struct {
	owner     string
	ingresses []ingressID
	// where may cover Services of their own too.
	where workspace.Where
}

// ChangeOf returns the commit of a decision.
func ChangeOf(d operation.Decision) Change {
	c := Change{Change: d.Change()}
	if d.Workspace != nil && d.Request.Propose && len(d.Edits) > 0 {
		c.record, c.scope = newRecord(d).encode(), scopeOf(d)
		c.drawn = slices.Concat(d.Given.NewNumbers, d.Given.NewNodePorts)
	}
	if all, ok := d.Request.Verb.(operation.UnmapAll); ok && all.Withdraw {
		c.withdrawal = withdrawal{owner: d.Request.Owner, where: d.Where}
		for _, step := range d.Steps() {
			for _, selected := range step.Workspace.AsRead.Sides[0].Selected {
				c.withdrawal.ingresses = append(c.withdrawal.ingresses, idOf(selected))
			}
		}
	}
	return c
}

// WithdrawsAny reports whether the change may take proposals back.
func (c Change) WithdrawsAny() bool { return c.withdrawal.owner != "" }

// Withdraws reports whether the change takes a proposal back.
func (c Change) Withdraws(p Proposal) bool {
	r, err := readRecord(p.Record)
	at := c.withdrawal.where
	onServices := at.File+at.Name == "" && len(r.onServices(at.Cluster)) > 0
	return err == nil && r.Owner == c.withdrawal.owner && (r.isOn(c.withdrawal.ingresses) || onServices)
}

// collisions counts the proposals that hold something which the change has newly drawn.
func (c Change) collisions(others []Proposal) (n int) {
	for _, p := range others {
		other, _ := readRecord(p.Record)
		numbers, nodePorts, _ := other.heldFrom(c.scope)
		if slices.ContainsFunc(c.drawn, slices.Concat(numbers, nodePorts).Contains) {
			n++
		}
	}
	return n
}
