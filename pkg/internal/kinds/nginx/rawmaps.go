package nginx

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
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
				release.Maps = rawMapsOf(site, r.Below(strings.FieldsFunc(below, func(r rune) bool { return r == '.' })...))
				break
			}
		}
		all = append(all, release)
	}
	return all
}

func rawMapsOf(site *ingress.Site, r helm.Release) RawMaps {
	flags, namespace := r.Values.Get("controller", "extraArgs"), cmp.Or(r.Values.Get("namespaceOverride").Text(), r.Namespace)
	found := FindRawMaps(site.Cluster, flags, namespace)
	for _, protocol := range ports.Protocols() {
		if ref := flags.Get(ConfigMapFlag(protocol)).Text(); ref != "" && found[protocol] == nil {
			if o := amongTemplates(site, r, path.Base(ref)); o != nil && (o.Namespace == "" || o.Namespace == path.Dir(ref) || path.Dir(ref) == PodNamespace) {
				found[protocol] = o
			}
		}
	}
	return found
}

// amongTemplates returns a ConfigMap that an umbrella chart has as plain YAML, or nil.
func amongTemplates(site *ingress.Site, r helm.Release, name string) *manifest.Object {
	for _, l := range r.Layers {
		dir := path.Dir(l.At.File)
		if !site.Files.Has(path.Join(dir, "Chart.yaml")) {
			continue
		}
		plain := slices.DeleteFunc(slices.Clone(site.Files.Below(path.Join(dir, "templates"))), func(file string) bool {
			if !repofiles.IsYAML(file) {
				return true
			}
			text, _ := site.Files.Read(file)
			return !bytes.Contains(text, []byte(name)) || bytes.Contains(text, []byte("{{"))
		})
		for _, o := range site.Deployment.Loose(plain...).Objects("ConfigMap") {
			if o.Name == name && o.Doc() != nil {
				return o
			}
		}
	}
	return nil
}

// Find implements ingress.Kind. A release that reads ConfigMaps of the repo is another kind's.
func (Kind) Find(site *ingress.Site) []*ingress.Candidate {
	var found []*ingress.Candidate
	for _, r := range slices.DeleteFunc(Releases(site), func(r Release) bool { return len(r.Maps) > 0 }) {
		found = append(found, r.Candidate)
	}
	return found
}
