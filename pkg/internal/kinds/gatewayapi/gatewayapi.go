// Package gatewayapi reads and writes the listeners and routes of the Gateway API, for a Gateway that is a
// manifest and for one that a proxy's chart makes.
package gatewayapi

import (
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
)

const (
	group = "gateway.networking.k8s.io"

	namespaceSetting = "namespace"
	versionSetting   = "routeVersion"
)

// Objects names the kinds of object that are read.
func Objects() []string {
	return slices.Concat([]string{"Gateway", "GatewayClass", "EnvoyProxy", securityPolicy, clientPolicy}, setKinds(), routeKinds())
}

// Gateways returns those that a cluster has as manifests.
func Gateways(site *ingress.Site) []*manifest.Object {
	return slices.DeleteFunc(slices.Clone(site.Cluster.Objects("Gateway")), func(o *manifest.Object) bool {
		return o.Group != group || o.Doc() == nil
	})
}

// Settings returns those of a Gateway, with the ones that it needs for its proxy.
func Settings(ofProxy []ingress.Setting) []ingress.Setting {
	settings := append(routes.Settings(), ofProxy...)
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
