package live

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
)

// view is one ingress in the cluster, during one pass.
type view struct {
	Expected
	ingress.Listeners
	// address stands in for the host that the cluster tells.
	address      string
	routes       map[ports.Key][]ingress.LiveRoute
	openHidden   error
	routesHidden error
	holders      func() (map[ports.Port]ingress.LiveObject, error)
	pods         func() ([]pod, error)
	// unwritten returns the keys that have a route in the cluster, and no mapping in the repo.
	unwritten func() []ports.Key
}

// judge makes one pass over the cluster, without probes.
func judge(ctx context.Context, c reader, q Question) Report {
	report := Report{Ports: []Port{}, Drift: []Drift{}}
	var namespaces []string
	for _, e := range q.Expected {
		for _, p := range e.Ports {
			if m := e.In.Mappings[p.MappingKey()]; m.Known() {
				namespaces = append(namespaces, m.Target.Namespace)
			}
		}
	}
	targets := sync.OnceValue(func() *targets { return readTargets(c, namespaces) })
	holders := sync.OnceValues(func() (map[ports.Port]ingress.LiveObject, error) { return nodePortHolders(c) })
	for _, e := range q.Expected {
		v := view{Expected: e, address: q.Address, holders: holders}
		v.Listeners, v.openHidden = listeners(c, e)
		v.routes, v.routesHidden = e.Routes(c, v.Open)
		v.pods = sync.OnceValues(func() ([]pod, error) { return readyPods(c, e.Front) })
		v.unwritten = sync.OnceValue(func() []ports.Key { return slices.DeleteFunc(ingress.Sorted(v.routes), e.In.Has) })
		d := newDeployers(c, e.In.Cluster)
		for _, row := range e.Ports {
			k, p := row.MappingKey(), Port{Port: row, defaultCertificate: e.DefaultCertificate}
			if row.Status == inventory.Freed {
				p.Stages = []Stage{{Name: Synced}, {Exposed, v.closed(k)}, {Routed, v.unrouted(k)}}
			} else {
				target := targets().judge(e.In.Mappings[k], k.Protocol)
				p.Stages = []Stage{{Name: Synced}, {Exposed, v.exposed(&p)}, {Routed, v.routed(k)}, {Target, target}}
			}
			v.addSynced(&p, d, change{made: e.made, has: func(commit string) (bool, error) { return q.Has(ctx, commit, e, k) }})
			deferFailures(p.Stages)
			report.Ports = append(report.Ports, p)
		}
		if q.Drift {
			v.addDrift(&report)
		}
	}
	report.conclude()
	return report
}

// addSynced fills in the first stage, given the others. Where all is synced and the ingress still differs, it adds why.
func (v view) addSynced(p *Port, d *deployers, c change) {
	k, freed := p.MappingKey(), p.Status == inventory.Freed
	open, found := v.Opening(k)
	c.objects = append(c.objects, v.RouteObjects[k])
	if v.List != nil && v.In.Mappings[k].Sources != ports.Anybody {
		c.objects = append(c.objects, v.List(k))
	}
	c.objects = slices.DeleteFunc(append(c.objects, v.Objects...), func(o *manifest.Object) bool { return o == nil })
	c.works, c.served = p.Stage(Exposed).State == ingress.OK && p.Stage(Routed).State == ingress.OK, open.Served || freed
	steps := d.stepsFor(c.objects...)
	if len(steps) == 0 {
		steps = d.stepsByLabel(v.Owner)
	}
	p.Stages[0].Verdict = d.synced(steps, c)
	release := slices.IndexFunc(steps, func(s step) bool { return s.Kind == helmRelease })
	if p.Stages[0].State != ingress.OK || release < 0 || v.Owner.Name == "" {
		return
	}
	// The release makes the port, and the route too where the repo has no object for that.
	stage := &p.Stages[1]
	if stage.State == ingress.OK && v.RouteObjects[k] == nil {
		stage = &p.Stages[2]
	} else if found != freed {
		return
	}
	twins := k.Port.Keys()
	m := mismatch{leftOpen: freed, twin: !found && v.In.Has(twins[0]) && v.In.Has(twins[1])}
	if why := d.whyNotUpgraded(steps[release], v.Objects, m); stage.State == ingress.Waiting && why.State != "" {
		stage.Message, stage.Hint = stage.Message+"; "+why.Message, why.Hint
	}
}

// deferFailures takes no failure for final that the change which is still on its way may put right.
func deferFailures(stages []Stage) {
	for i, s := range stages {
		pending := stages[0].State == ingress.Waiting || s.Name == Routed && stages[i-1].State == ingress.Waiting
		if pending && s.State == ingress.Failed {
			stages[i].State = ingress.Waiting
		}
	}
}

// exposed also fills in the port's address and node port.
func (v view) exposed(p *Port) ingress.Verdict {
	open, found := v.Opening(p.MappingKey())
	pinned := p.NodePort
	host, port := cmp.Or(v.address, open.Host), open.Port
	if !found && v.In.IsNodePort() {
		port = pinned
	} else if !found {
		port = p.Port.Port
	}
	if ValidHost(host) && port != 0 {
		p.Address = net.JoinHostPort(host, port.String())
	}
	p.NodePort = cmp.Or(pinned, open.NodePort)
	unpinned := pinned != 0 && open.NodePort != 0 && open.NodePort != pinned
	if pinned != 0 && (!found || unpinned) && len(v.Services) > 0 {
		if holders, _ := v.holders(); holders[pinned].Name != "" && !slices.Contains(v.Services, holders[pinned].FullName()) {
			return ingress.Failed.Because("the Service %s has taken the node port %d", holders[pinned].FullName(), pinned).
				WithHint("free it there, or map the port with another --node-port and --replace")
		}
	}
	outdated := v.outdated(p.MappingKey())
	switch {
	case !found && v.openHidden != nil:
		return hidden(v.openHidden)
	case v.Owner.Name == "":
		return ingress.Waiting.Because("the cluster lacks %s", v.What).WithHint("make sure that the ingress is installed, and that --context names its cluster")
	case !found:
		return ingress.Waiting.Because("%s has no port %s", v.What, plain(p.MappingKey())).
			WithHint("if the commit is applied, something has changed the ingress since, or overrides the repo; see `portctl check`")
	case open.State != ingress.OK:
		return open.Verdict
	case outdated.State != "":
		return outdated
	case unpinned:
		return ingress.Waiting.Because("%s has the node port %d for it, and not %d", v.What, open.NodePort, pinned).WithHint("see `portctl check`")
	case host == "" && open.NeedsHost:
		return ingress.Waiting.Because("%s, and the load balancer has no address", open.Message).
			WithHint("see the Service's events; where the cluster never learns the address, give it with --address")
	case p.Address == "":
		return ingress.OK.Because("%s, at an address that the cluster does not tell", open.Message).WithHint("give it with --address")
	}
	return open.Verdict
}

// outdated finds a ready pod that lacks a setting of the port. A release that does not wait is ready before its pods.
func (v view) outdated(k ports.Key) ingress.Verdict {
	if v.Outdated == nil {
		return ingress.Verdict{}
	}
	pods, _ := v.pods() // where they are hidden, the release alone counts
	for _, p := range pods {
		var args []string
		for _, container := range p.Spec.Containers {
			args = append(args, container.Args...)
		}
		if setting := v.Outdated(k, args); setting != "" {
			return ingress.Waiting.Because("the pod %s is ready, and has %s otherwise than the repo", p.object.FullName(), setting).
				WithHint("see how the rollout goes: `kubectl -n %s get pods`", p.object.Namespace)
		}
	}
	return ingress.Verdict{}
}

// ValidHost reports whether a text is an IP address or a DNS name, and so is safe in a shell.
func ValidHost(host string) bool {
	return host != "" && len(host) <= 253 && host[0] != '-' &&
		(net.ParseIP(host) != nil || strings.Trim(strings.ToLower(host), "abcdefghijklmnopqrstuvwxyz0123456789.-_") == "")
}

// inRepo reports whether the repo has a use for a port.
func (v view) inRepo(k ports.Key) bool {
	return v.In.Serves(k) || slices.ContainsFunc(v.In.Own, func(own ingress.OwnPort) bool { return own.Takes(k) }) ||
		k.Protocol == ports.TCP && slices.ContainsFunc(v.In.Service.Web, func(web ingress.WebPort) bool { return web.Port == k.Port })
}

func (v view) closed(k ports.Key) ingress.Verdict {
	_, open := v.Opening(k)
	_, named := v.Open[k]
	switch stays := v.inRepo(plain(k)); {
	case v.openHidden != nil:
		return hidden(v.openHidden)
	case v.Owner.Name == "":
		// It would be as true of any other cluster.
		return ingress.Unknown.Because("the cluster lacks %s", v.What).WithHint("make sure that --context names the ingress's cluster")
	case !open:
		return ingress.OK.Because("%s no longer has the port", v.What)
	case stays && (k.Host == "" || !named):
		return ingress.OK.Because("%s keeps the port open, as the repo does", v.What)
	}
	return ingress.Waiting.Because("%s still has the port", v.What).WithHint("if the commit is applied, something else adds the port; see `portctl status`")
}

func (v view) addDrift(report *Report) {
	add := func(kind string, k ports.Key, target, format string, args ...any) {
		report.Drift = append(report.Drift, Drift{kind, v.Name, k.Port, k.Protocol, k.Host, target, fmt.Sprintf(format, args...)})
	}
	for _, k := range ingress.Sorted(v.In.Mappings) {
		if _, open := v.Opening(k); !open && v.openHidden == nil {
			add(NotInCluster, k, v.In.Mappings[k].Text, "the repo has %s, and %s does not", k, v.What)
		}
	}
	routed := map[ports.Key]bool{}
	for _, k := range ingress.Sorted(v.routes) {
		for _, r := range v.routes[k] {
			if m, mapped := v.In.Mappings[k]; !mapped || m.Unrouted {
				routed[plain(k)] = true
				add(NotInGit, k, r.Target.String(), "%s routes %s, and the repo does not", r.What, k)
			} else if v.leftover(k, r) {
				add(NotInGit, k, r.Target.String(), "%s routes %s too, and the repo lacks it", r.What, k)
			}
		}
	}
	for _, k := range ingress.Sorted(v.Open) {
		if k.Host == "" && !routed[k] && !v.inRepo(k) {
			add(NotInGit, k, "", "%s has %s, and the repo does not", v.What, k)
		}
	}
	if len(v.Promised) == 0 {
		return
	}
	holders, err := v.holders()
	if err != nil {
		report.Unchecked = append(report.Unchecked, "cannot tell whether open and reserved node ports are free: "+err.Error())
	}
	for _, nodePort := range slices.Sorted(maps.Keys(v.Promised)) {
		if p, holder := v.Promised[nodePort], holders[nodePort]; holder.Name != "" {
			add(NodePortTaken, ports.Key{Port: p.Port}, "", "the Service %s has taken the node port %d of the %s port %d", holder.FullName(), nodePort, p.Status, p.Port)
		}
	}
}
