package nginx

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/nginxconf"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
)

// Releases returns all that is, or might be taken for, a release of the chart.
func Releases(site *ingress.Site) []nginxconf.Release {
	return ingress.Remember(site, "nginx releases", func() []nginxconf.Release { return findReleases(site) })
}

func findReleases(site *ingress.Site) []nginxconf.Release {
	var all []nginxconf.Release
	for _, c := range definition().Find(site) {
		release := nginxconf.Release{Candidate: c}
		for i := 0; i < len(site.Releases) && c.Rejected == nil; i++ {
			r := &site.Releases[i]
			below, ok := strings.CutPrefix(c.ValuesPath, strings.Join(r.Keys, "."))
			if ok && r.ID.Name == c.Name && r.Home().At == c.Home().Position {
				release.Maps = rawMapsOf(site, r.Below(strings.FieldsFunc(below, func(r rune) bool { return r == '.' })...))
				break
			}
		}
		all = append(all, release)
	}
	return all
}

func rawMapsOf(site *ingress.Site, r helm.Release) nginxconf.RawMaps {
	flags, namespace := r.Values.Get("controller", "extraArgs"), cmp.Or(r.Values.Get("namespaceOverride").Text(), r.Namespace)
	found := nginxconf.FindRawMaps(site.Cluster, flags, namespace)
	for _, protocol := range ports.Protocols() {
		if ref := flags.Get(nginxconf.ConfigMapFlag(protocol)).Text(); ref != "" && found[protocol] == nil {
			if o := amongTemplates(site, r, path.Base(ref)); o != nil && (o.Namespace == "" || o.Namespace == path.Dir(ref) || path.Dir(ref) == nginxconf.PodNamespace) {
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

// find leaves out a release that reads ConfigMaps of the repo, which is another kind's.
func find(site *ingress.Site) []*ingress.Candidate {
	var found []*ingress.Candidate
	for _, r := range Releases(site) {
		if len(r.Maps) == 0 {
			found = append(found, r.Candidate)
		}
	}
	return found
}
