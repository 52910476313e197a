package kustomize

import (
	"cmp"
	"path"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// Releases reads the entries of helmCharts.
func (d *Deployer) Releases(in *deploy.Cluster) []helm.Release {
	var all []helm.Release
	for _, chart := range in.Charts {
		entry := chart.Entry
		r := helm.Release{
			Name: cmp.Or(entry.Get("releaseName").Text(), entry.Get("name").Text()), Namespace: chart.Namespace,
			Chart: helm.Chart{Name: entry.Get("name").Text(), Version: entry.Get("version").Text(), Repository: entry.Get("repo").Text()},
		}
		r.ID = manifest.ID{Kind: "helmCharts", Namespace: r.Namespace, Name: r.Name}
		r.Deliver = func(*manifest.Object) manifest.Delivery { return chart.Folder.Delivery() }
		r.ServerSide.Hint = "apply what kustomize builds with server-side apply (Argo CD: ServerSideApply=true)"
		r.Folder = chart.Folder
		r.PostRender = func(out *manifest.Output) {
			for _, transform := range chart.Transforms {
				transform(out)
			}
		}
		if chart.Dir != "" {
			// A valuesFile is given to Helm, which still reads the chart's own.
			r.UseFolder(d.reader.Files, chart.Dir)
		}
		addFile := func(n *yamledit.Node) {
			if n != nil {
				r.AddFile(d.reader.Files, path.Join(path.Dir(entry.Position().File), n.Text()), "the values file "+n.Text(), n.Position())
			}
		}
		inline := helm.ValuesLayer{ID: manifest.ID{Kind: r.ID.Kind, Name: r.Name}, At: entry.Position(), Base: entry, Path: []string{"valuesInline"}, Defines: true}
		// valuesMerge says which of the two wins: merge lets the file win, and replace drops it.
		merge := entry.Get("valuesMerge").Text()
		if merge != "merge" && (merge != "replace" || inline.Written() == nil) {
			addFile(entry.Get("valuesFile"))
		}
		r.Add(inline, inline.Written())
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
