package rules

import (
	"fmt"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

// maxPortName is Kubernetes' limit on the name of a container port.
const maxPortName = 15

func (c *checker) keys() {
	name := func(k ingress.OddKey) string { return fmt.Sprint(k.Map, " ", k.Text, " ", k.Key) }
	twice := map[string]bool{}
	for _, k := range c.In.OddKeys {
		if k.Problem == ingress.DuplicateKey {
			twice[name(k)] = true
		}
	}
	for _, k := range c.In.OddKeys {
		about := name(k)
		switch k.Problem {
		case ingress.BadKey:
			severity := Error
			if k.OfPin {
				severity = Warning // the chart never looks such a pin up
			}
			f := c.add(BadKey, severity, k.Line, about, "%q in %s is not a port", k.Text, k.Map).
				hint("use a port from 1 to 65535, or move the entry out of %s if it is indented too far", k.Map)
			if k.Key.Port != 0 {
				f.hint(`write "%d"`, k.Key.Port)
			}
		case ingress.DuplicateKey:
			c.add(DuplicateKey, Error, k.Line, about, "port %s stands twice in %s", k.Text, k.Map).
				hint("keep the entry that is meant and delete the other")
		case ingress.DuplicateParent:
			c.add(DuplicateKey, Error, k.Line, about, "the key %s stands twice, so what is under the first is lost", k.Text).
				hint("join the two into one")
		case ingress.UnquotedKey:
			f := c.add(UnquotedKey, Error, k.Line, about, "the key %s in %s is not quoted, which fails kustomize build", k.Text, k.Map).
				hint(`write "%s":`, k.Text)
			if !twice[about] {
				f.Hint += ", or run portctl check --fix --local"
			}
		}
	}
}

func (c *checker) targets() {
	for k, m := range c.In.Mappings {
		switch {
		case m.Problem != "":
			c.add(BadTarget, Error, m.Line, k, "the target of %s is malformed: %s", k, m.Problem).
				hint("run `portctl map %s NAMESPACE/SERVICE:PORT --replace`, or `portctl unmap %s`", k, k)
		case k.Protocol == ports.UDP && m.Target.Proxied():
			c.add(BadTarget, Error, m.Line, k, "the target of %s has a PROXY suffix, which UDP ignores", k).
				hint("write %s", m.Target.Plain())
		}
	}
}

func (c *checker) ownPorts() {
	seen := map[ports.Key]bool{}
	for _, own := range c.In.Own {
		for _, k := range own.Port.Keys() {
			if seen[k] || own.TCPOnly && k.Protocol == ports.UDP {
				continue
			}
			seen[k] = true
			if m, ok := c.In.Mappings[k]; ok && own.Tolerated {
				c.add(ControllerPort, Warning, m.Line, k, "%s is also %s, so the pod declares it twice, which server-side apply rejects", k, own.What).
					hint("delete line %d; the chart declares mapped ports by itself", own.Line)
			} else if ok {
				c.add(ControllerPort, Error, m.Line, k, "%s cannot be mapped: %d is %s", k, k.Port, own.What).
					hint("choose another port, or let `portctl map %s auto` draw one", k.Protocol)
			} else if k.Protocol == ports.TCP && c.pooled(k.Port) {
				c.add(ControllerPort, Warning, own.Line, k.Port, "%d cannot be open or reserved: it is %s", k.Port, own.What).
					hint("choose another port; `portctl check --fix` takes an open one out of the pool").refusesIfNew = true
			}
		}
	}
	if host := c.In.Traits.OnHost; host.What != "" {
		for k, m := range c.In.Mappings {
			if daemon := ports.NodeDaemon(k.Port); daemon != "" {
				c.add(NodeDaemonPort, Warning, m.Line, k, "%s binds %s on the nodes, where it is the port of %s", host.What, k, daemon).
					hint("choose another port, or pass --allow %s if nothing listens there on these nodes", NodeDaemonPort).refusesIfNew = true
			}
		}
	}
}

func (c *checker) portNames() {
	prefix := c.In.Traits.PortNamePrefix
	if prefix.What == "" || ports.IsTemplate(prefix.What) {
		return
	}
	for k, m := range c.In.Mappings {
		if name := fmt.Sprintf("%s-%d-%s", prefix.What, k.Port, k.Protocol); len(name) > maxPortName {
			c.add(PortNameLength, Error, m.Line, k, "the port's name %s has %d characters, and Kubernetes allows %d", name, len(name), maxPortName).
				hint("shorten portNamePrefix (line %d) to %d characters", prefix.Line, maxPortName-len(name)+len(prefix.What))
		}
	}
}

func (c *checker) listenerLimit() {
	limit, count := c.In.Traits.MaxListeners, c.In.Traits.OtherListeners+len(c.In.Mappings)
	if limit > 0 && count > limit {
		c.tooManyListeners(count)
	}
}

func (c *checker) detachedRoutes() {
	for _, d := range c.In.Detached {
		c.add(DetachedRoute, Warning, d.Line, d.What, "%s", d.What).hint("%s", d.Hint).File = d.File
	}
}

func (c *checker) tooManyListeners(count int) {
	c.add(ListenerLimit, Error, 0, "many", "the Gateway has %d listeners, and the API allows %d", count, c.In.Traits.MaxListeners).
		hint("unmap a port first, or use a second Gateway")
}
