package operation

import (
	"fmt"
	"slices"

	"portctl/pkg/internal/allocate"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/policy"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
)

// repoPolicy is the repo's rules, which are nil where it has none or they are broken.
type repoPolicy struct {
	rules  *policy.Policy
	broken error
}

// attempt runs a request on a copy of the draft, and holds it to the policy. Only a finished change shows the
// rows that a drawn number is judged by, so a request that drew a denied one runs again, and passes over those.
func (p repoPolicy) attempt(w *workspace.Workspace, base *workspace.Draft, request Request, proposed findProposed) (
	*change, error,
) {
	filters := p.poolFilter(w)
	run := func() (*change, error) {
		c := &change{Draft: base.Clone(), w: w, base: base, Guards: request.Guards}
		return c, c.run(request.Verb, proposed, filters)
	}
	c, err := run()
	if err != nil || c.summary == "" || p == (repoPolicy{}) {
		return c, err
	}
	added := c.addedRows()
	if len(added) == 0 {
		return c, nil
	}
	if p.broken != nil {
		return c, p.broken
	}
	if filters.Draws = p.drawFilters(c, added); filters.Draws != nil {
		if c, err = run(); err != nil {
			return c, err
		}
		added = c.addedRows()
	}
	return c, p.refuse(c, added)
}

// poolFilter keeps the numbers that nobody may have out of the pool.
func (p repoPolicy) poolFilter(w *workspace.Workspace) allocate.Filters {
	if p.rules == nil {
		return allocate.Filters{}
	}
	var rows []inventory.Port
	for _, c := range w.AsRead.Sides[0].Reach {
		rows = append(rows, inventory.Port{Status: inventory.Opened, Cluster: c.Cluster.Name, Ingress: c.FullName()})
	}
	return allocate.Filters{Pool: p.rules.Filter(rows, w.Env.Now)}
}

// drawFilters returns a filter for each of the change's draws, or nil where no drawn number is denied.
func (p repoPolicy) drawFilters(c *change, added []inventory.Port) map[string]*policy.Filter {
	byNumber := map[ports.Port][]inventory.Port{}
	for _, row := range added {
		byNumber[row.Port] = append(byNumber[row.Port], row)
	}
	drawn, now := c.numbers.Outcome(), c.w.Env.Now
	if !slices.ContainsFunc(drawn.Drawn, func(n ports.Port) bool { return p.rules.Filter(byNumber[n], now).Denies(n) }) {
		return nil
	}
	filters := map[string]*policy.Filter{}
	for target, first := range drawn.Numbers {
		filters[target] = p.rules.Filter(byNumber[first], now)
	}
	return filters
}

func (p repoPolicy) refuse(c *change, added []inventory.Port) error {
	denied, err := p.rules.Judge(added, c.w.Env.Now)
	if err != nil || len(denied) == 0 {
		return err
	}
	denied = onePerCause(denied)
	first := denied[0]
	if place, ok := c.asked[first.Port]; ok {
		first.Message += " (asked for at " + place + ")"
	}
	refusal := fault.New(fault.Refused, "%s [%s]", first.Message, policy.Rule).WithHint("%s", first.Hint)
	for _, f := range denied[1:] {
		refusal.Details = append(refusal.Details, fmt.Sprintf("%s: %s", f.Message, f.Hint))
	}
	return refusal
}

// addedRows returns the reservations and the routed mappings that the change adds or alters, in every cluster.
func (c *change) addedRows() []inventory.Port {
	had := map[inventory.Port]bool{}
	for _, row := range rowsOf(c.w, c.base) {
		had[row] = true
	}
	return slices.DeleteFunc(rowsOf(c.w, c.Draft), func(row inventory.Port) bool {
		return had[row] || row.Target == "" && row.Status != inventory.Reserved
	})
}

// rowsOf returns a draft's rows, without the fields that no policy sees and that any write may change.
func rowsOf(w *workspace.Workspace, d *workspace.Draft) []inventory.Port {
	var rows []inventory.Port
	for _, s := range d.Sides {
		for i, view := range s.Views() {
			rows = append(rows, w.IngressPorts(s.Reach[i], view, d.Claims())...)
		}
	}
	for i := range rows {
		rows[i].File, rows[i].Line, rows[i].NodePort = "", 0, 0
	}
	return rows
}
