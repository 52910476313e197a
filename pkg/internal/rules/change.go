package rules

import (
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/loadbalancer"
	"portctl/pkg/internal/ports"
)

// Change returns the findings that a write adds. A fault that was there before is not among them.
// d is how the two ingresses differ.
func Change(before, after Subject, d ingress.Delta) []Finding {
	c := standing(after)
	if len(c.found) > 0 {
		was := standing(before)
		// An unmap can shift the blame for a clash to another of its holders, which is nothing new.
		for _, h := range was.holders() {
			was.found = append(was.found, Finding{about: identity(NodePortClash, h.about())})
		}
		c.found = Beyond(c.found, was.found)
	}
	for i, f := range c.found {
		if f.refusesIfNew {
			c.found[i].Severity = Error
		}
	}
	c.defeated(d)
	c.removals(d)
	c.listeners(len(before.In.Mappings))
	if s := after.In.Traits.Recreate; s.What != "" && len(d.Added)+len(d.Removed) > 0 {
		c.add(RestartOutage, Warning, s.Line, "", "this restarts the controller, whose strategy is Recreate: all traffic stops meanwhile, HTTP too").
			hint("set %s to RollingUpdate, or batch changes with `portctl sync`", s.What)
	}
	if b := after.Balancer(); b.Kind != loadbalancer.None {
		c.addIssues(b.CheckChange(before.Service(), after.Service()))
	}
	return c.sorted()
}

// Beyond returns the findings that are not among the known ones.
func Beyond(findings, known []Finding) []Finding {
	seen := make(map[string]bool, len(known))
	for _, f := range known {
		seen[f.about] = true
	}
	return slices.DeleteFunc(findings, func(f Finding) bool { return seen[f.about] })
}

// defeated reports each override that keeps the change from having its effect.
func (c *checker) defeated(d ingress.Delta) {
	for _, o := range c.In.Overrides {
		written := d.Written()
		if o.Pins {
			written = slices.DeleteFunc(slices.Concat(d.Added, d.Pinned), func(k ports.Key) bool {
				_, pinned := c.In.Pins[k]
				return !pinned || !c.In.Has(k)
			})
		}
		if i := slices.IndexFunc(written, o.Covers); i >= 0 {
			severity := Error
			if o.Soft {
				severity = Warning
			}
			c.add(ValuesOverride, severity, o.Line, o.What, "%s overrides what this writes for %s", o.What, written[i]).hint(overrideHint)
		} else if i := slices.IndexFunc(d.Removed, o.Covers); i >= 0 && !o.Pins {
			c.add(ValuesOverride, Warning, o.Line, o.What, "%s may still define %s", o.What, d.Removed[i]).hint(overrideHint)
		}
	}
}

func (c *checker) removals(d ingress.Delta) {
	t := c.In.Traits
	for _, k := range d.Removed {
		if twin, ok := c.In.Mappings[k.Twin()]; ok && t.ClientSideApply != "" {
			c.add(ClientSidePair, Warning, twin.Line, k, "under client-side apply, removing %s may remove %s too", k, k.Twin()).
				hint("%s", t.ClientSideApply)
		}
	}
	if len(d.Removed) > 0 && t.PreserveValues.What != "" {
		c.preserveValues("the removed " + d.Removed[0].String())
	}
}

// listeners covers what the standing rule cannot tell: a list that was too long already, or is now empty.
func (c *checker) listeners(mappingsBefore int) {
	t := c.In.Traits
	was, is := t.OtherListeners+mappingsBefore, t.OtherListeners+len(c.In.Mappings)
	switch {
	case t.MaxListeners == 0:
	case was > t.MaxListeners && is > was:
		c.tooManyListeners(is)
	case was > 0 && is == 0:
		c.add(ListenerLimit, Error, 0, "none", "this removes the Gateway's last listener, and the API requires one").
			hint("add another listener first, or delete the Gateway")
	}
}
