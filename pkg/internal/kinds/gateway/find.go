// Package gateway is a Gateway API Gateway as an ingress. A mapping is a listener and a route.
package gateway

import (
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const (
	group = "gateway.networking.k8s.io"

	namespaceSetting = "namespace"
	versionSetting   = "routeVersion"
)

// Kind is a Gateway.
type Kind struct {
	// Proxies may be nil.
	Proxies Proxies
}

// Name implements ingress.Kind.
func (Kind) Name() string { return "gateway" }

// Objects implements ingress.Kind.
func (Kind) Objects() []string {
	return slices.Concat([]string{"Gateway", "GatewayClass", "EnvoyProxy"}, setKinds(), routeKinds())
}

// Settings implements ingress.Configurable.
func (k Kind) Settings() []ingress.Setting {
	settings := routes.Settings()
	if k.Proxies != nil {
		settings = append(settings, k.Proxies.ProxySettings()...)
	}
	return append(settings, ingress.Setting{
		Key: namespaceSetting, Flag: "namespace", Usage: "the `NS` of a Gateway that the repo does not show, or of a created ingress", Parse: ports.ParseNamespace,
	}, ingress.Setting{
		Key: versionSetting, Flag: "route-version", Usage: "the `VERSION` of new routes: v1 or v1alpha2",
		Parse: func(text string) (string, error) {
			if text != stable && text != alpha {
				return "", fault.New(fault.Usage, "routes have no such version").WithHint("use v1, or v1alpha2 before Gateway API 1.6")
			}
			return text, nil
		},
	})
}

// Find implements ingress.Kind.
func (k Kind) Find(site *ingress.Site) []*ingress.Candidate {
	var found []*ingress.Candidate
	for _, o := range site.Cluster.Objects("Gateway") {
		if o.Group != group || o.Doc() == nil {
			continue
		}
		c := &ingress.Candidate{Kind: k.Name(), Cluster: site.Cluster, Namespace: o.Namespace, Name: o.Name, Layers: layers(o)}
		if o.Name == "" {
			c.Rejected = fault.New(fault.BadFile, "this Gateway has no name").In(c.Home().Position).WithHint("set metadata.name")
		}
		c.Load = func(target ingress.Target) (*ingress.Ingress, error) {
			return k.load(site, o, o.Layers()[slices.IndexFunc(c.Layers, target.Layer.Is)].Root, target)
		}
		found = append(found, c)
	}
	return found
}

// layers describes a Gateway's layers. A merge patch replaces the list of listeners, so only the last that has one counts.
func layers(o *manifest.Object) []ingress.Layer {
	var all []ingress.Layer
	holder := 0
	for i, l := range o.Layers() {
		layer := ingress.Layer{Object: ingress.ObjectOf(o.ID), Position: l.Root.Position(), Defines: l.Role == manifest.Definition}
		switch {
		case l.Role == manifest.Definition && o.Templated:
			layer.ReadOnly = "it is a Helm template"
		case l.Role != manifest.Definition && l.Role != manifest.MergePatch:
			layer.ReadOnly = "portctl adds listeners to neither JSON patches nor replacements"
		case l.Role == manifest.MergePatch && l.Root.Get("spec", "listeners").Kind() != yamledit.List:
			layer.ReadOnly = "a list of listeners in this patch would replace the Gateway's own"
		default:
			holder = i
		}
		if kind := l.Root.Get("kind"); kind != nil {
			layer.Object, layer.Position = ingress.ObjectOf(manifest.IDOf(l.Root)), kind.Position()
		}
		all = append(all, layer)
	}
	all[holder].HasPorts = true
	return all
}
