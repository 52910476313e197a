package rules

import (
	"slices"

	"portctl/pkg/internal/ingress"
)

// Change returns the findings that a write adds. A fault that was there before is not among them.
// d is how the two ingresses differ.
func Change(before, after Subject, d ingress.Delta) ingress.Report {
	c := standing(after, keysAround(after.In, d.Written()))
	if len(c.Findings) > 0 {
		was := standing(before, keysAround(before.In, d.Written()))
		// An unmap can shift the blame for a clash to another of its holders, which is nothing new.
		for _, h := range was.holders() {
			was.Add(NodePortClash, Error, h.at, h.about(), "")
		}
		c.Findings = Beyond(c.Findings, was.Findings)
	}
	for i, f := range c.Findings {
		if f.RefusesIfNew {
			c.Findings[i].Severity = Error
		}
	}
	c.targetPorts(d.Written())
	c.clientAddresses(before.In, d.Written())
	c.takenNumbers(before)
	c.serverNames(d.Written())
	c.networkPolicies(d)
	after.In.Driver.CheckChange(before.In, after.In, d, &c.Report)
	BalancerChange(before, after, &c.Report)
	c.Sorted()
	return c.Report
}

// Beyond returns the findings that are not among the known ones.
func Beyond(findings, known []Finding) []Finding {
	seen := make(map[string]bool, len(known))
	for _, f := range known {
		seen[f.Identity] = true
	}
	return slices.DeleteFunc(findings, func(f Finding) bool { return seen[f.Identity] })
}
