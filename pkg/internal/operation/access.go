package operation

import (
	"cmp"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
)

// limit returns a wanted mapping with its lists: those that are asked for, else those that the key has.
func (c *change) limit(in *ingress.Ingress, k ports.Key, wanted ports.Mapping, asked ports.Limits) (ports.Mapping, error) {
	was := in.Mappings[k]
	wanted.Sources, wanted.Trusts = orElse(asked.Sources, was.Sources), ports.Anybody
	if !wanted.Target.AcceptProxy || in.Service.ProxyByPolicy || !in.HasProxy() || k.Host != "" {
		return wanted, nil // where that cannot be written, the kind says so
	}
	trusts := cmp.Or(was.Trusts, in.Trusts)
	if was.Target.AcceptProxy && in.Can.TrustsByPort {
		trusts = was.Trusts
	}
	if asked.Trusts == nil && trusts.Open() && !was.Target.AcceptProxy {
		return wanted, fault.New(fault.Refused, "%s would believe anybody's PROXY header, so any client could claim any address", k).
			In(in.Position).WithHint("name the load balancer's addresses with `portctl map --trust-proxy CIDR`, or trustProxy for sync; any trusts all")
	}
	trusts = orElse(asked.Trusts, trusts)
	if in.Can.TrustsByPort {
		wanted.Trusts = trusts
		return wanted, nil
	}
	return wanted, c.trustForAll(in, trusts)
}

// trustForAll names the trusted peers of an ingress that has one list of them for all its ports.
func (c *change) trustForAll(in *ingress.Ingress, trusts ports.Sources) error {
	switch {
	case trusts == in.Trusts || trusts.Open() && in.Trusts.Open():
		return nil
	case !in.Trusts.Open():
		return fault.New(fault.Refused, "%s trusts the PROXY header of %s, on all its ports", in.Object, in.Trusts).
			In(in.Position).WithHint("name no other peers, or change %s by hand", in.Can.TrustSetting)
	case in.Can.NoTrustEdit:
		return fault.New(fault.Refused, "portctl cannot edit the setting of whom %s trusts", in.Object).
			In(in.Position).WithHint("set %s to %s by hand first", in.Can.TrustSetting, trusts)
	}
	in.Trusts = trusts
	c.Detail("trust the PROXY header of %s", trusts)
	c.Note("%s holds for all ports, and for the forwarded headers of HTTP", in.Can.TrustSetting)
	return nil
}

// limitClaim gives a claim's mappings their lists, and remembers which of those the request has named.
func (c *change) limitClaim(cl claim) (err error) {
	for _, k := range cl.keys() {
		asked := cl.limits[k.Protocol]
		if cl.mappings[k.Protocol], err = c.limit(c.In(), k, cl.mappings[k.Protocol], asked); err != nil {
			return err
		}
		if !cl.restores {
			c.named[k] = asked
		}
		for _, s := range c.Sides[1:] {
			if m, ok := s.In.Mappings[k]; ok && !cl.mappings[k.Protocol].Sources.Covers(m.Sources) {
				c.Note("%s is also mapped in %s, where this list does not hold", k, s.In.File)
			}
		}
	}
	return nil
}

// formerAccess tells the port of one cluster that a revert brings back.
type formerAccess struct {
	cluster string
	key     ports.Key
}

// widenings finds the written ports that are open to more clients than the request has asked for.
func (c *change) widenings(before, after *ingress.Ingress, d ingress.Delta) []rules.Finding {
	report := ingress.Report{At: after.Position}
	// A port that moves to another number, or to a server name, is still the same way in.
	left := map[ports.Target][]ports.Key{}
	for _, k := range d.Removed {
		target := before.Mappings[k].Target.Plain()
		left[target] = append(left[target], k)
	}
	const hint = "say who may connect with `portctl map --replace --source-range CIDR`, or pass --allow " + rules.Widened
	for _, k := range d.Written() {
		m, was := after.Mappings[k], before.Mappings[k]
		if was.Target.AcceptProxy && m.Target.AcceptProxy && !was.Trusts.Covers(m.Trusts) && c.named[k].Trusts == nil {
			report.Add(rules.Widened, rules.Error, m.At, k, "%s trusts the PROXY header of %s, and would trust that of %s",
				k, was.Trusts, m.Trusts).WithHint("name the peers with `portctl map --trust-proxy CIDR`, or pass --allow %s", rules.Widened)
		}
		if c.named[k].Sources != nil {
			continue
		}
		var how string
		now, _ := after.Admits(k)
		isNew := !before.Has(k) || was.Unrouted
		for _, former := range append(left[m.Target.Plain()], k) {
			if admitted, _ := before.Admits(former); former.Protocol == k.Protocol && (former != k || !isNew) {
				how = cmp.Or(how, ingress.Access{Sources: now}.Widening(ingress.Access{Sources: admitted}))
			}
		}
		former, restored := c.former[formerAccess{after.Cluster.Name, k}]
		if restored {
			how = cmp.Or(how, after.Access(k).Widening(former))
		}
		if how != "" {
			report.Add(rules.Widened, rules.Error, m.At, k, "%s %s", k, how).WithHint(hint)
		} else if list := after.WebList; isNew && !restored && list.What != "" && now.Open() {
			report.Add(rules.Widened, rules.Error, list.At, k,
				"the allow-list %s covers only HTTP, so %s would be open to every address", list.What, k).
				WithHint("limit it with `portctl map --source-range CIDR`; or open it to all with `portctl map --source-range any`")
		}
	}
	return report.Findings
}
