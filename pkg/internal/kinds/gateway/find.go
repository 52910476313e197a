// Package gateway is a Gateway API Gateway as an ingress. A mapping is a listener and a route.
package gateway

import (
	"portctl/pkg/internal/kinds/patches"
	"portctl/pkg/internal/repofiles"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/gatewayapi"
)

const kindName = "gateway"

// Kind returns the Gateway, which one of the proxies may serve.
func Kind(proxies gatewayapi.Proxies) ingress.Kind {
	return ingress.Kind{
		Name: kindName, Objects: gatewayapi.Objects(), Rules: gatewayapi.Rules(),
		Settings: gatewayapi.Settings(proxies.Settings),
		Find:     func(site *ingress.Site) []*ingress.Candidate { return find(site, proxies) },
	}
}

func find(site *ingress.Site, proxies gatewayapi.Proxies) []*ingress.Candidate {
	var found []*ingress.Candidate
	for _, o := range gatewayapi.Gateways(site) {
		c := &ingress.Candidate{
			Kind: kindName, Cluster: site.Cluster, Namespace: o.Namespace, Name: o.Name, Layers: gatewayapi.Layers(o),
		}
		if o.Name == "" {
			c.Rejected = fault.New(fault.BadFile, "this Gateway has no name").In(c.Home().Position).
				WithHint("set metadata.name")
		}
		c.Load = func(target ingress.Target) (*ingress.Ingress, error) {
			own := o.Layers()[c.IndexOf(target.Layer)]
			return gatewayapi.Load(site, o, own.Root, target, proxies)
		}
		c.AddLayer = func(own func(file string) bool) []repofiles.Edit {
			return patches.Add(site, o, gatewayapi.EmptyPatch(), own)
		}
		c.RemoveLayer = func(l ingress.Layer) []repofiles.Edit {
			if patch := o.Layers()[c.IndexOf(l)].Root; gatewayapi.IsEmptyPatch(patch) {
				return patches.Remove(site, o, patch)
			}
			return nil
		}
		found = append(found, c)
	}
	return found
}
