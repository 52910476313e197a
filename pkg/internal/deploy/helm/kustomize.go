package helm

import (
	"cmp"
	"path"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// kustomize reads the entries of helmCharts.
func (f finder) kustomize() []Release {
	var all []Release
	for _, chart := range f.cluster.Charts {
		entry := chart.Entry
		r := Release{
			Name: cmp.Or(entry.Get("releaseName").Text(), entry.Get("name").Text()), Namespace: chart.Namespace,
			Chart:           Chart{Name: entry.Get("name").Text(), Version: entry.Get("version").Text(), Repository: entry.Get("repo").Text()},
			ClientSideApply: "apply what kustomize builds with server-side apply (Argo CD: ServerSideApply=true)",
		}
		r.ID = manifest.ID{Kind: "helmCharts", Namespace: r.Namespace, Name: r.Name}
		if chart.AppliedBy != nil && appliesServerSide(chart.AppliedBy.Doc()) {
			r.ClientSideApply = ""
		}
		addFile := func(n *yamledit.Node) {
			if n != nil {
				f.addFile(&r, path.Join(dirOf(entry.Position().File), n.Text()), "the values file "+n.Text(), n.Position())
			}
		}
		inline := Layer{ID: manifest.ID{Kind: r.ID.Kind, Name: r.Name}, At: entry.Position(), Base: entry, Path: []string{"valuesInline"}, Defines: true}
		// valuesMerge says which of the two wins: merge lets the file win, and replace drops it.
		merge := entry.Get("valuesMerge").Text()
		if merge != "merge" && (merge != "replace" || inline.Written() == nil) {
			addFile(entry.Get("valuesFile"))
		}
		r.add(inline, inline.Written())
		if merge == "merge" {
			addFile(entry.Get("valuesFile"))
		}
		for _, n := range entry.Get("additionalValuesFiles").Items() {
			addFile(n)
		}
		all = append(all, r)
	}
	return all
}
