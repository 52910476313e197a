package argocd

import (
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

const (
	inClusterServer = "https://kubernetes.default.svc"
	secretTypeLabel = "argocd.argoproj.io/secret-type"
)

// cluster is one that Argo CD can deploy to.
type cluster struct {
	name, server string
	// metadata is its Secret's, or nil.
	metadata *yamledit.Node
}

// knownClusters returns those that a clear Secret describes, and Argo CD's own.
func knownClusters(secrets []*manifest.Object) []cluster {
	var clusters []cluster
	for _, secret := range secrets {
		if !secret.Mentions(secretTypeLabel) || secret.Doc().Get("metadata", "labels", secretTypeLabel).Text() != "cluster" {
			continue
		}
		name, _, nameErr := secret.Text("name")
		server, _, serverErr := secret.Text("server")
		if nameErr == nil && serverErr == nil && name != "" {
			clusters = append(clusters, cluster{name, server, secret.Doc().Get("metadata")})
		}
	}
	if !slices.ContainsFunc(clusters, func(c cluster) bool { return c.server == inClusterServer }) {
		clusters = append(clusters, cluster{name: InCluster, server: inClusterServer})
	}
	return clusters
}

func (s *appSet) clusters(settings *yamledit.Node) []parameters {
	var all []parameters
	described := false
	for _, c := range knownClusters(s.secrets) {
		described = described || c.metadata != nil
		labels := map[string]string{}
		for _, e := range c.metadata.Get("labels").Entries() {
			labels[e.Key.Text()] = e.Value.Text()
		}
		if selects(settings.Get("selector"), labels) {
			metadata, _ := plainValue(c.metadata).(map[string]any)
			all = append(all, parameters{
				"name": c.name, "nameNormalized": normalized(c.name), "server": c.server,
				"metadata": merged(map[string]any{"labels": map[string]any{}, "annotations": map[string]any{}}, metadata),
			})
		}
	}
	if !described {
		s.skip(settings, "generates Applications for the clusters that Argo CD knows, and the repo does not list them")
	}
	return all
}

// selects applies a label selector. A nil one selects everything.
func selects(selector *yamledit.Node, labels map[string]string) bool {
	for _, e := range selector.Get("matchLabels").Entries() {
		if value, has := labels[e.Key.Text()]; !has || value != e.Value.Text() {
			return false
		}
	}
	for _, expression := range selector.Get("matchExpressions").Items() {
		value, has := labels[expression.Get("key").Text()]
		in := has && slices.ContainsFunc(expression.Get("values").Items(), func(n *yamledit.Node) bool { return n.Text() == value })
		if !map[string]bool{"In": in, "NotIn": !in, "Exists": has, "DoesNotExist": !has}[expression.Get("operator").Text()] {
			return false
		}
	}
	return true
}
