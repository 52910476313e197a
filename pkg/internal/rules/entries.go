package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

func (c *checker) keys() {
	name := func(k ingress.InvalidKey) string { return fmt.Sprint(k.Map, " ", k.Text, " ", k.Key) }
	twice := map[string]bool{}
	for _, k := range c.In.InvalidKeys {
		if k.Problem == ingress.DuplicateKey {
			twice[name(k)] = true
		}
	}
	for _, k := range c.In.InvalidKeys {
		about := name(k)
		switch k.Problem {
		case ingress.BadKey:
			severity := Error
			if k.OfPin {
				severity = Warning // the chart never looks such a pin up
			}
			f := c.Add(BadKey, severity, k.At, about, "%q in %s is not a port", k.Text, k.Map).
				WithHint("use a port from 1 to 65535, or move the entry out of %s if it is indented too far", k.Map)
			if k.Key.Port != 0 {
				f.WithHint(`write "%d"`, k.Key.Port)
			}
		case ingress.DuplicateKey:
			c.Add(DuplicateKey, Error, k.At, about, "port %s is listed twice in %s", k.Text, k.Map).
				WithHint("keep the entry that is meant and delete the other")
		case ingress.DuplicateParent:
			c.Add(DuplicateKey, Error, k.At, about, "the key %s is listed twice, so what is under the first is lost", k.Text).
				WithHint("join the two into one")
		case ingress.UnquotedKey:
			f := c.Add(UnquotedKey, Error, k.At, about, "the key %s in %s is not quoted, which fails kustomize build", k.Text, k.Map).
				WithHint(`write "%s":`, k.Text)
			if !twice[about] {
				f.Hint += ", or run `portctl check --fix`"
			}
		}
	}
}

func (c *checker) targets() {
	for k, m := range c.In.Mappings {
		switch {
		case m.Problem != "":
			c.Add(BadTarget, Error, m.At, k, "the target of %s is malformed: %s", k, m.Problem).
				WithHint("run `portctl map %s NAMESPACE/SERVICE:PORT --replace`, or `portctl unmap %s`", k, k)
		case k.Protocol == ports.UDP && m.Target.Proxied():
			c.Add(BadTarget, Error, m.At, k, "the target of %s has a PROXY suffix, which UDP ignores", k).
				WithHint("write %s", m.Target.Plain())
		}
	}
}

func (c *checker) ownPorts() {
	seen := map[ports.Key]bool{}
	for _, own := range c.In.Own {
		for _, k := range own.Port.Keys() {
			if seen[k] || !own.Takes(k) {
				continue
			}
			seen[k] = true
			if m, ok := c.In.Mappings[k]; ok && own.Tolerated {
				c.Add(ControllerPort, Warning, m.At, k, "%s is also %s, so the pod declares it twice, which server-side apply rejects", k, own.What).
					WithHint("delete %s; the chart declares mapped ports by itself", own.At)
			} else if ok {
				c.Add(ControllerPort, Error, m.At, k, "%s cannot be mapped: %d is %s", k, k.Port, own.What).
					WithHint("choose another port, or write auto in its place to draw one")
			} else if (k.Protocol == ports.TCP || own.UDPOnly) && c.pooled(k.Port) {
				c.Add(ControllerPort, Warning, own.At, k.Port, "%d cannot be open or reserved: it is %s", k.Port, own.What).
					WithHint("choose another port; `portctl check --fix` takes an open one out of the pool").RefusesIfNew = true
			}
		}
	}
	if host := c.In.OnHost; host.What != "" {
		for k, m := range c.In.Mappings {
			if daemon := ports.NodeDaemon(k.Port); daemon != "" {
				c.Add(NodeDaemonPort, Warning, m.At, k, "%s binds %s on the nodes, where it is the port of %s", host.What, k, daemon).
					WithHint("choose another port, or pass --allow %s if nothing listens there on these nodes", NodeDaemonPort).RefusesIfNew = true
			}
		}
	}
}

// targetPorts warns of a target whose Service is in the repo, and lacks that port or protocol or is deployed under another name.
func (c *checker) targetPorts(keys []ports.Key) {
	for _, k := range keys {
		m := c.In.Mappings[k]
		service := ingress.TargetService(c.In.Cluster, m.Target)
		if !m.Known() {
			continue
		}
		if service == nil {
			if renamed := c.In.Cluster.Renamed("Service", m.Target.Namespace, m.Target.Service); renamed != nil {
				c.Add(TargetPort, Warning, cmp.Or(m.At, renamed.NameSet), k.String()+m.Text, "%s goes to %s, but the Service in %s is deployed as %s", k, m.Text, renamed.File(), renamed.Name).
					WithHint("give the target that name").Port = k.Port
			}
			continue
		}
		has := ingress.ServicePorts(service)
		if len(has) == 0 || slices.ContainsFunc(has, func(p ingress.ServicePort) bool { return p.Port == 0 || p.Is(m.Target.Port, k.Protocol) }) {
			continue
		}
		names := make([]string, len(has))
		for i, p := range has {
			names[i] = p.String()
		}
		c.Add(TargetPort, Warning, cmp.Or(m.At, has[0].At), k.String()+m.Text, "%s goes to %s, but %s in %s has no %s port %s; it has %s",
			k, m.Text, service.ID, service.File(), k.Protocol, m.Target.Port, strings.Join(names, ", ")).
			WithHint("name one of those ports, or add this one to the Service").Port = k.Port
	}
}
