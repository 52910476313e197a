package rules

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
)

// The rules about who may connect.
const (
	SourceRange   = ingress.SourceRangeRule
	Widened       = "widened"
	ClientAddress = "client-address"
)

// keysAround returns the mappings at which a write can open a way around a list: those on its numbers, and those with a
// node port. The lowest of each protocol stands for the rest, which share its Service.
func keysAround(in *ingress.Ingress, written []ports.Key) []ports.Key {
	numbers := map[ports.Port]bool{}
	for _, k := range written {
		numbers[k.Port] = true
	}
	for k := range in.Pins {
		numbers[k.Port] = true
	}
	var keys, lowest []ports.Key
	for k := range in.Mappings {
		if numbers[k.Port] {
			keys = append(keys, k)
			continue
		}
		i := slices.IndexFunc(lowest, func(low ports.Key) bool { return low.Protocol == k.Protocol })
		if i < 0 {
			lowest = append(lowest, k)
		} else if k.Port <= lowest[i].Port && k.Compare(lowest[i]) < 0 {
			lowest[i] = k
		}
	}
	return slices.SortedFunc(slices.Values(append(keys, lowest...)), ports.Key.Compare)
}

// sourceRanges reports the lists that clients get around. No write may add such a list to a mapping.
func (c *checker) sourceRanges(keys []ports.Key) {
	for _, web := range c.In.Service.Web {
		keys = append(keys, ports.Key{Protocol: ports.TCP, Port: web.Port})
	}
	seen := map[string]bool{}
	for _, k := range keys {
		_, gaps := c.In.Admits(k)
		for _, gap := range gaps {
			if seen[gap.Message] {
				continue
			}
			seen[gap.Message] = true
			f := c.Add(SourceRange, Warning, gap.At, gap.Message, "%s", gap.Message)
			f.Hint, f.RefusesIfNew = gap.Hint, gap.Own && !gap.Beside
			if gap.Own && c.In.HasProxy() {
				f.Port, f.Hint = k.Port, f.Hint+"; or "+ingress.OwnServiceHint(k, c.In.Mappings[k])
			}
		}
	}
}

// DirectSourceRanges is that rule for the Services that are no ingress's.
func DirectSourceRanges(r *workspace.Repo) []Finding {
	var report ingress.Report
	for _, cluster := range r.DeployedClusters(inventory.InCluster(r.Where.Cluster)) {
		for _, service := range r.Services(cluster) {
			_, gaps := r.Addresses(cluster).Admits(ingress.ReadAddress(service.Object))
			for _, gap := range gaps {
				report.Add(SourceRange, Warning, gap.At, gap.Message, "%s", gap.Message).Hint = gap.Hint
			}
		}
	}
	return report.Sorted()
}

// clientAddresses warns where a target is likely to count on its clients' addresses, and will not get them.
func (c *checker) clientAddresses(before *ingress.Ingress, written []ports.Key) {
	for _, k := range written {
		m, was := c.In.Mappings[k], before.Mappings[k]
		mail := k.Port == 25 || slices.Contains([]string{"25", "smtp"}, m.Target.Port)
		switch {
		case k.Protocol != ports.TCP || !c.In.HasProxy() || was.Known() && was.Target.SendProxy == m.Target.SendProxy:
		case m.Target.SendProxy:
			if why, cure := c.In.HidesClients(k); why != "" {
				c.Add(ClientAddress, Warning, c.In.Service.At, k, "the PROXY header of %s will not have the client's address: %s",
					k, why).Hint = cure
			}
		case mail:
			c.Add(ClientAddress, Warning, cmp.Or(m.At, c.In.Position), k,
				"the mail server behind %s loses the client's address and sees the ingress's pod; "+
					"if it trusts the pod network, it is an open relay", k).
				WithHint("turn on the PROXY protocol in the mail server and map it with `--send-proxy`, or map it with `--via service`")
		}
	}
}
