package rules

import (
	"cmp"
	"sync"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
)

const overrideHint = "remove that setting, so that the values in this file count, or make the change where it points"

func (c *checker) overrides() {
	for _, o := range c.In.Overrides {
		severity, what := Warning, "mappings"
		if o.Pins {
			what = "node ports"
		}
		for k := range c.In.Mappings {
			if _, pinned := c.In.Pins[k]; !o.Soft && o.Covers(k) && (pinned || !o.Pins) {
				severity = Error
			}
		}
		c.add(ValuesOverride, severity, o.Line, o.What, "%s overrides %s%s in these values", o.What, scope(o), what).hint(overrideHint)
	}
}

func scope(o ingress.Override) string {
	switch {
	case o.Key.Port != 0:
		return "the " + o.Key.String() + " entry of the "
	case o.Key.Protocol != "":
		return "the " + string(o.Key.Protocol) + " "
	}
	return "the "
}

// deployment reports what the way of deploying does to ports.
func (c *checker) deployment() {
	t := c.In.Traits
	for k, m := range c.In.Mappings {
		if t.ClientSideApply != "" && k.Protocol == ports.UDP && c.In.Has(k.Twin()) {
			c.add(ClientSidePair, Warning, m.Line, k.Port, "port %d is mapped on TCP and UDP, and client-side apply may keep only one of them", k.Port).
				hint("%s", t.ClientSideApply)
		}
	}
	for _, s := range t.Unseen {
		c.add(ValuesFrom, Warning, s.Line, s.What, "%s may define ports that portctl cannot see", s.What).
			hint("move any tcp, udp and nodePorts entries into this file, or keep draws off them with `portctl init --exclude PORT`")
	}
	for _, s := range t.Misplaced {
		c.add(MisplacedMap, Warning, s.Line, s.What, "%s holds ports, but the chart does not read them there", s.What).
			hint("move the entries to tcp or udp at the top of the chart's values")
	}
	if t.PreserveValues.What != "" {
		c.preserveValues("a removed port")
	}
	c.patchOnly()
}

func (c *checker) preserveValues(what string) {
	s := c.In.Traits.PreserveValues
	c.add(PreserveValues, Warning, s.Line, what, "%s keeps %s in the release", s.What, what).hint("remove %s", s.What)
}

func (c *checker) patchOnly() {
	if s := c.In.Traits.PatchOnly; s.What != "" {
		c.add(PatchOnly, Warning, s.Line, "", "%s %s; portctl sees only the ports and settings here", c.In.Object, s.What).
			hint("make sure that the chart is ingress-nginx and that no other file gives it ports, or give --file the release itself")
	}
}

// Caveats returns the warnings that every write repeats. They are about the file, not the change.
func Caveats(s Subject) []Finding {
	c := &checker{Subject: s}
	c.patchOnly()
	return c.found
}

func (c *checker) state() {
	const fix = "run `portctl check --fix`; the next write mends it too"
	index := sync.OnceValue(func() ledger.Lines { return ledger.IndexLines(c.StateText) })
	inState := func(f *Finding, p ports.Port, field string) {
		f.File, f.Line = c.StateFile, cmp.Or(index()[field][p], 1)
	}
	for _, p := range c.State.Open.Sorted() {
		if c.Mapped.Has(p) {
			inState(c.add(DoubleClaim, Error, 0, p, "port %d is mapped, and the state also has it open", p).hint(fix), p, "preOpenPorts")
		}
	}
	for p, r := range c.State.Reservations {
		if c.Mapped.Has(p) {
			inState(c.add(DoubleClaim, Error, 0, p, "port %d is mapped, and the state also has it reserved", p).hint(fix), p, "reservations")
		} else if r.Expired(c.Now) {
			inState(c.add(ExpiredReservation, Warning, 0, p, "the reservation of port %d has expired", p).hint(fix), p, "reservations")
		}
	}
	for p, owner := range c.State.Owners {
		if !c.Mapped.Has(p) {
			inState(c.add(StaleOwner, Warning, 0, p, "port %d has the owner %q, but is not mapped", p, owner).hint(fix), p, "owners")
		}
	}
}

// parties reports an unowned number that goes to two namespaces on the two sides of a migration.
func (c *checker) parties() {
	for _, other := range c.Sharing {
		for k, m := range c.In.Mappings {
			theirs := k
			if !other.Has(k) && !c.In.Has(k.Twin()) {
				theirs = k.Twin()
			}
			o := other.Mappings[theirs]
			if c.State.Owners[k.Port] == "" && m.Namespace() != "" && o.Namespace() != "" && m.Namespace() != o.Namespace() {
				c.add(DoubleClaim, Error, m.Line, k, "%s goes to %s here, and %s to %s in %s", k, m.Text, theirs, o.Text, other.File).
					hint("unmap it on one side, or give both one target")
			}
		}
	}
}
