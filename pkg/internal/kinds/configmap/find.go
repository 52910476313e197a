// Package configmap is ingress-nginx as an ingress where it reads its mappings from ConfigMaps of the repo.
// A mapping is an entry there, and a port of the controller's Service.
package configmap

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/nginxconf"
	"portctl/pkg/internal/ports"
)

const kindName = "nginx-configmap"

// Kind returns ingress-nginx with raw ConfigMaps. It builds on the releases of the chart, and on their rules.
// It names no Objects: few Deployments and ConfigMaps bear on ports, so a fault in one is not worth a report.
func Kind(releases func(*ingress.Site) []nginxconf.Release, releaseRules []string) ingress.Kind {
	return ingress.Kind{
		Name: kindName, Rules: append(releaseRules, portNotOpen, controllerUnseen),
		Find: func(site *ingress.Site) []*ingress.Candidate { return find(site, releases(site)) },
	}
}

func find(site *ingress.Site, releases []nginxconf.Release) []*ingress.Candidate {
	var found []*ingress.Candidate
	controllers := findControllers(site.Cluster)
	seen := len(controllers) > 0
	for _, r := range releases {
		if seen = seen || r.Evident; len(r.Maps) > 0 {
			found = append(found, releaseCandidate(site, r))
		}
	}
	if remote := findRemote(site); remote != nil {
		controllers = append(controllers, remote)
	} else if len(found) == 0 && !slices.ContainsFunc(controllers, func(c *controller) bool { return len(c.maps) > 0 }) {
		return byName(site, seen)
	}
	for _, c := range controllers {
		if len(c.maps) > 0 {
			found = append(found, c.candidate(site))
		}
	}
	return found
}

func usualName(protocol ports.Protocol) string { return string(protocol) + "-services" }

// byName finds ConfigMaps that have the usual names, and that no controller in the repo reads.
// seen says that the cluster has a controller in the repo.
func byName(site *ingress.Site, seen bool) []*ingress.Candidate {
	var controllers []*controller
	for _, protocol := range ports.Protocols() {
		for _, o := range site.Cluster.Objects("ConfigMap") {
			if o.Name != usualName(protocol) || o.Group != "" || o.Doc() == nil {
				continue
			}
			i := slices.IndexFunc(controllers, func(c *controller) bool { return c.namespace == o.Namespace })
			if i < 0 {
				i, controllers = len(controllers), append(controllers, &controller{namespace: o.Namespace, maps: nginxconf.RawMaps{}, unseen: true})
				controllers[i].services = likelyServices(site.Cluster, o.Namespace)
			}
			controllers[i].maps[protocol] = o
		}
	}
	var found []*ingress.Candidate
	for _, controller := range controllers {
		c, o := controller.candidate(site), first(controller.maps)
		// HAProxy's controllers use these names too, with other targets.
		c.Guess = !strings.Contains(o.Namespace, "nginx") && !o.Mentions("nginx") && len(controller.services) == 0
		// One among a chart's templates belongs to that chart's release.
		c.Guess = c.Guess || site.Cluster.Deployer == deploy.None && strings.Contains("/"+o.File(), "/templates/")
		if seen {
			c.Rejected = fault.New(fault.BadFile, "the cluster's ingress-nginx does not read the %s", o.ID).In(c.Home().Position).
				WithHint("give the controller the flag `--%s-configmap=%s`, or choose an ingress that `portctl ingresses` lists", o.Name, o.FullName())
		}
		found = append(found, c)
	}
	return found
}

// first returns the ConfigMap that the ingress is named after.
func first(maps nginxconf.RawMaps) *manifest.Object { return cmp.Or(maps[ports.TCP], maps[ports.UDP]) }

func newCandidate(site *ingress.Site, maps nginxconf.RawMaps) *ingress.Candidate {
	home := first(maps)
	c := &ingress.Candidate{Kind: kindName, Cluster: site.Cluster, Namespace: home.Namespace, Name: home.Name}
	for _, o := range slices.Compact([]*manifest.Object{maps[ports.TCP], maps[ports.UDP]}) {
		if o == nil {
			continue
		}
		for i, l := range o.Layers() {
			layer := layerOf(o.ID, l)
			// The choice of a layer, and so of a state file, must not move as the other ConfigMap fills.
			layer.Defines, layer.HasPorts = o == home && i == 0, o == home && len(l.Root.Get("data").Entries()) > 0
			if !isObject(l) || o.Templated {
				layer.ReadOnly = "portctl edits no ConfigMap in a generator, a JSON patch or a Helm template"
			}
			c.Layers = append(c.Layers, layer)
		}
	}
	return c
}

// isObject reports whether a layer is written as an object, whole or in part.
func isObject(l manifest.ObjectLayer) bool {
	return l.Role == manifest.Definition || l.Role == manifest.MergePatch
}

func layerOf(id manifest.ID, l manifest.ObjectLayer) ingress.Layer {
	if kind := l.Root.Get("kind"); kind != nil && isObject(l) {
		return ingress.Layer{Object: ingress.ObjectOf(manifest.IDOf(l.Root)), Position: kind.Position()}
	}
	return ingress.Layer{Object: ingress.ObjectOf(id), Position: l.Root.Position()}
}
