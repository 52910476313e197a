package gatewayapi

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// Chart describes a Gateway that a proxy's chart makes from its values.
type Chart struct {
	Ports
	Placer routes.Placer
	// Of is the ingress that the chart is.
	Of              *ingress.Ingress
	Namespace, Name string
	// Spec is the Gateway's, as the chart would render it.
	Spec *yamledit.Node
	// Clusters hold the routes.
	Clusters []*deploy.Cluster
	// Place finds a file for a route.
	Place func(routes.Object) (routes.Place, error)
}

// Charted is such a Gateway. It reads and writes the routes, and leaves the listeners to the chart's own kind.
type Charted struct{ g *gateway }

// Read attaches the cluster's routes to the Gateway.
func (c Chart) Read() *Charted {
	o := manifest.New(yamledit.Nest(c.Spec, []string{"spec"}, c.Spec), c.Spec.Written())
	o.ID = manifest.ID{Group: group, Kind: "Gateway", Namespace: cmp.Or(c.Namespace, c.Placer.Target.Settings[namespaceSetting]), Name: c.Name}
	g := &gateway{Placer: c.Placer, object: o, namespace: o.Namespace, pods: c.Ports, chart: &c}
	g.in = &ingress.Ingress{Object: c.Of.Object, Position: c.Of.Position, Cluster: c.Of.Cluster, Mappings: map[ports.Key]ingress.Mapping{}}
	g.addRoutes(c.Clusters...)
	g.readListeners()
	return &Charted{g}
}

// ID names the Gateway.
func (c *Charted) ID() manifest.ID { return c.g.object.ID }

// Listeners returns its listeners.
func (c *Charted) Listeners() []Listener { return c.g.exportListeners() }

// Ingress returns it as read. A changed Clone of that is what the other methods take.
func (c *Charted) Ingress() *ingress.Ingress { return c.g.in }

// Admit returns why the Gateway cannot express the mapping, or nil.
func (c *Charted) Admit(k ports.Key, m ingress.Mapping) error { return c.g.Admit(k, m) }

// Check applies the rules for Gateways.
func (c *Charted) Check(in *ingress.Ingress, r *ingress.Report) { c.g.Check(in, r) }

// CheckChange applies those about a change, but for the ones that hold for all routes.
func (c *Charted) CheckChange(after *ingress.Ingress, r *ingress.Report) {
	c.g.checkListenerChange(c.g.in, after, ingress.Diff(c.g.in, after), r)
}

// WriteRoutes queues the edits to routes. It returns the names of the listeners that must go, and the keys that need a new one.
func (c *Charted) WriteRoutes(after *ingress.Ingress, changes *repofiles.Changes, w *routes.Writer) (gone []string, added []ports.Key) {
	removed, added := c.g.writeRoutes(after, changes, w)
	for _, l := range removed {
		gone = append(gone, l.name)
	}
	return slices.Compact(gone), added
}

// ListenerName is the name of the listener that portctl writes for a key.
func ListenerName(k ports.Key) string { return listenerName(k) }

// OnlyFrom is the value of allowedRoutes.namespaces that admits one namespace.
func OnlyFrom(namespace string) yamledit.Value {
	text, object := yamledit.TextField, yamledit.MapField
	return yamledit.MapOf(text("from", "Selector"), object("selector", object("matchLabels", text(namespaceLabel, namespace))))
}
