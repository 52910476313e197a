package operation

import (
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/workspace"
)

const toServicesSummary = "migrate the ports to Services of their own"

// copiedPort is a mapping of the old ingress, with all that its copy has to keep.
type copiedPort struct {
	ports.Key
	mapping ports.Mapping
	claim   ledger.Claim
	// access is who reaches it now, by cluster.
	access map[string]ingress.Access
}

// copyPorts maps those on one Service.
type copyPorts struct {
	query workspace.ServiceQuery
	ports []copiedPort
}

// clearPorts removes from the old ingress what the Services get.
type clearPorts []ports.Key

func (m Migrate) plan(r *workspace.Repo, request Request) (*plan, error) {
	if via, err := viaService(r, request.Service); !via {
		return nil, err
	}
	w, err := onIngress(clearPorts{}).open(r)
	if err != nil {
		return nil, err
	}
	p, old := &plan{}, w.AsRead.In()
	var copies []*copyPorts
	var carried clearPorts
	var obstacles, blocked []string
	for _, k := range ingress.Sorted(old.Mappings) {
		from := old.Mappings[k]
		if from.Unrouted || m.skipped(k) {
			p.result.Notes = append(p.result.Notes, fmt.Sprintf("skipped %s to %s: it stays on the old ingress", k, from.Describe()))
			continue
		}
		if copies, err = m.addCopy(r, request, w, copies, k); err != nil {
			cause := fault.From(err)
			obstacles = append(obstacles, fmt.Sprintf("%s: %s: %s; %s", from.At, k, cause.Unwrap(), cause.Hint))
			blocked = append(blocked, fmt.Sprintf("%s/%d", k.Protocol, k.Port))
		}
		carried = append(carried, k)
	}
	if len(obstacles) > 0 {
		return nil, fault.New(fault.Refused, "cannot carry everything to Services, so nothing was changed").WithDetails(obstacles...).
			WithHint("resolve each, or leave it on the old ingress with --skip %s", strings.Join(blocked, ","))
	}
	for _, invalid := range old.InvalidKeys {
		p.result.Notes = append(p.result.Notes, fmt.Sprintf("%s: left the key %q as it is", invalid.At, invalid.Text))
	}
	for _, unseen := range old.Unseen {
		p.result.Notes = append(p.result.Notes, unseen.What+" may define ports that portctl cannot see, and so did not carry")
	}
	// The old side goes first, so that the Services can have its numbers on its address.
	if m.Remove && len(carried) > 0 {
		p.steps = append(p.steps, onIngress(carried))
	}
	for _, c := range copies {
		p.steps = append(p.steps, onService(c.query, c))
	}
	return p, nil
}

// addCopy adds a mapping of the old ingress to the Service that is to have it, or says why none can.
func (m Migrate) addCopy(
	r *workspace.Repo, request Request, old *workspace.Workspace, copies []*copyPorts, k ports.Key,
) ([]*copyPorts, error) {
	side := old.AsRead.Sides[0]
	from := side.In.Mappings[k]
	refuse := func(why, hint string) ([]*copyPorts, error) {
		return copies, fault.New(fault.Refused, "%s", why).WithHint("%s", hint)
	}
	admitted, _ := side.In.Admits(k)
	switch {
	case !from.Known() || from.Ignored:
		return refuse("it has no target that portctl can read", "map it by hand")
	case k.Host != "":
		return refuse("a Service cannot tell server names apart", "keep it on an ingress")
	case from.Partial:
		return refuse("it differs between the clusters", "migrate each with --cluster")
	case !admitted.Known():
		return refuse("portctl cannot tell whom "+admitted.String()+" admits", "map it with --source-range")
	case side.In.IsNodePort() && !request.allows(rules.NodePortClients):
		return refuse("clients reach it on the nodes", "pass --allow "+rules.NodePortClients+" if they can move")
	}
	port := copiedPort{Key: k, claim: old.AsRead.Claims().ClaimOn(k), access: map[string]ingress.Access{}}
	port.mapping = ports.Mapping{Target: from.Target, Sources: admitted.Shown()}
	if number, ok := m.resolved(from.Target); ok {
		port.mapping.Target.Port = number.String()
	}
	q := request.Service.query(from.Target, holding([]ports.Key{k}, from.Target))
	q.Sources, q.Like = port.mapping.Sources, &side.In.Fronts(k.Protocol)[0]
	for i, view := range side.Views() {
		if slices.Contains(side.Selected, side.Reach[i]) {
			q.Clusters, port.access[view.Cluster.Name] = append(q.Clusters, view.Cluster.Name), view.Access(k)
		}
	}
	w, err := r.OpenService(q)
	if err == nil {
		err = w.AsRead.Sides[0].Admit(k, ingress.NewMapping(port.mapping))
	}
	i := slices.IndexFunc(copies, func(c *copyPorts) bool { return c.query.Target == q.Target && c.query.Sources == q.Sources })
	if i < 0 {
		i, copies = len(copies), append(copies, &copyPorts{query: q})
	}
	copies[i].ports = append(copies[i].ports, port)
	return copies, err
}

func (*copyPorts) validate(Guards) error { return nil }

// apply maps each port in the name of its owner, so that every guard of a map applies.
func (p *copyPorts) apply(c *change) error {
	caller := c.Owner
	defer func() { c.Owner = caller }()
	for _, port := range p.ports {
		for cluster, access := range port.access {
			c.former[formerAccess{cluster, port.Key}] = access
		}
		c.Owner = port.claim.Owner
		_, err := c.place(claim{
			port: port.Port, restores: true,
			mappings: map[ports.Protocol]ports.Mapping{port.Protocol: port.mapping},
			limits:   map[ports.Protocol]ports.Limits{port.Protocol: {Sources: &port.mapping.Sources}},
		})
		if err != nil {
			return err
		}
		c.Ledger().SetClaim(port.Key, port.claim)
		c.report(port.Key)
	}
	c.summarize(toServicesSummary, 0)
	return nil
}

func (clearPorts) validate(Guards) error { return nil }

func (keys clearPorts) apply(c *change) error {
	for _, k := range keys {
		if err := c.mayEdit(k); err != nil {
			return err
		}
		c.remove(c.In(), k)
	}
	c.summarize(toServicesSummary, 0)
	return nil
}
