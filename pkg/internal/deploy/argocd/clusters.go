package argocd

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/gotemplate"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

const (
	inClusterServer = "https://kubernetes.default.svc"
	secretTypeLabel = "argocd.argoproj.io/secret-type"
)

// secretKinds are a Secret, and the objects that make one from a template.
func secretKinds() []string { return []string{"Secret", "ExternalSecret", "SealedSecret"} }

// cluster is one that Argo CD can deploy to. It has no name where its Secret cannot be read.
type cluster struct {
	name, server, project string
	// metadata is its Secret's, or nil.
	metadata *yamledit.Node
}

// describedClusters returns one for each of the objects that is or makes a cluster's Secret.
func describedClusters(secrets []*manifest.Object) []cluster {
	var clusters []cluster
	for _, o := range secrets {
		if !o.Mentions(secretTypeLabel) {
			continue
		}
		secret := cmp.Or(o.Doc().Get("spec", "target", "template"), o.Doc().Get("spec", "template"), o.Doc())
		if secret.Get("metadata", "labels", secretTypeLabel).Text() != "cluster" {
			continue
		}
		value := func(key string) string {
			text, _, err := o.Text(key)
			if o.Kind != "Secret" {
				text = secret.Get("data", key).Text()
			}
			if err != nil || strings.Contains(text, "{{") {
				return ""
			}
			return text
		}
		// The name stands in for a server that is kept secret.
		name := value("name")
		clusters = append(clusters, cluster{name, cmp.Or(value("server"), name), value("project"), secret.Get("metadata")})
	}
	return clusters
}

// clusters is the cluster generator. Argo CD's own cluster needs no Secret, but is then left out by any selector.
func (s *appSet) clusters(settings *yamledit.Node) []parameters {
	known, selector := describedClusters(s.secrets), settings.Get("selector")
	if len(known) == 0 {
		s.skip(settings, "generates Applications for the clusters that Argo CD knows, and the repo does not list them")
	}
	if withoutEmpty(selector) == nil && !slices.ContainsFunc(known, func(c cluster) bool { return c.server == inClusterServer }) {
		known = append(known, cluster{name: InCluster, server: inClusterServer})
	}
	var all []parameters
	for _, c := range known {
		switch {
		case !manifest.Selects(selector, manifest.Pairs(c.metadata.Get("labels"))):
		case c.name == "":
			s.skip(settings, "generates Applications for a cluster whose name cannot be read in %s", c.metadata.Position().File)
		case !slices.ContainsFunc(all, func(p parameters) bool { return p["name"] == c.name }):
			metadata, _ := gotemplate.Value(c.metadata).(map[string]any)
			all = append(all, parameters{
				"name": c.name, "nameNormalized": gotemplate.Normalize(c.name), "server": c.server, "project": c.project,
				"metadata": merged(map[string]any{"labels": map[string]any{}, "annotations": map[string]any{}}, metadata),
			})
		}
	}
	if settings.Get("flatList").Text() == "true" {
		return []parameters{{"clusters": all}}
	}
	return all
}
