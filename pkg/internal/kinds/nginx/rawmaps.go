package nginx

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// ConfigMapFlag is the flag that points the controller at a protocol's port map.
func ConfigMapFlag(protocol ports.Protocol) string { return string(protocol) + "-services-configmap" }

// RawMaps are the ConfigMaps of the repo that a controller reads its mappings from.
type RawMaps map[ports.Protocol]*manifest.Object

// FindRawMaps returns those that the flags of a controller in the namespace name.
func FindRawMaps(cluster *deploy.Cluster, flags *yamledit.Node, namespace string) RawMaps {
	found := RawMaps{}
	for _, protocol := range ports.Protocols() {
		if o := FindConfigMap(cluster, flags.Get(ConfigMapFlag(protocol)).Text(), namespace); o != nil {
			found[protocol] = o
		}
	}
	return found
}

// FindConfigMap returns the ConfigMap that a flag of a controller in the namespace names, or nil.
func FindConfigMap(cluster *deploy.Cluster, ref, own string) *manifest.Object {
	namespace, name, ok := strings.Cut(strings.Replace(ref, PodNamespace, own, 1), "/")
	if o := cluster.Find("ConfigMap", namespace, name); ok && o != nil && o.Group == "" && o.Doc() != nil {
		return o
	}
	return nil
}

// Release is a release of the chart. With Maps, its values open the ports and those ConfigMaps hold the targets.
type Release struct {
	*ingress.Candidate
	Maps RawMaps
}

// Releases returns all that is, or might be taken for, a release of the chart.
func Releases(site *ingress.Site) []Release {
	var all []Release
	for _, c := range definition().Find(site) {
		release := Release{Candidate: c}
		for _, r := range site.Releases {
			below, ok := strings.CutPrefix(c.ValuesPath, strings.Join(r.Keys, "."))
			if ok && c.Rejected == nil && r.ID.Name == c.Name && r.Home().At == c.Home().Position {
				release.Maps = rawMapsOf(site.Cluster, r.Values.Get(strings.FieldsFunc(below, func(r rune) bool { return r == '.' })...), r.Namespace)
				break
			}
		}
		all = append(all, release)
	}
	return all
}

func rawMapsOf(cluster *deploy.Cluster, values *yamledit.Node, namespace string) RawMaps {
	return FindRawMaps(cluster, values.Get("controller", "extraArgs"), cmp.Or(values.Get("namespaceOverride").Text(), namespace))
}

// Find implements ingress.Kind. A release that reads ConfigMaps of the repo is another kind's.
func (Kind) Find(site *ingress.Site) []*ingress.Candidate {
	var found []*ingress.Candidate
	for _, r := range slices.DeleteFunc(Releases(site), func(r Release) bool { return len(r.Maps) > 0 }) {
		found = append(found, r.Candidate)
	}
	return found
}
