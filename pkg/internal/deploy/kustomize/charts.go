package kustomize

import (
	"cmp"
	"path"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// PostRender applies the patches of one of Flux's postRenderers to what a chart makes.
func PostRender(r *manifest.Reader, settings *yamledit.Node, out *manifest.Output) {
	b := &builder{Reader: r, out: out}
	k := &kustomization{dir: ".", doc: settings, resources: &resources{objects: out.Objects}, partial: true}
	b.transform(k)
	out.Objects = k.objects
}

// chartDir returns the folder in which Kustomize finds the chart of an entry of helmCharts, or "".
func (b *builder) chartDir(k *kustomization, entry *yamledit.Node) string {
	home := cmp.Or(k.doc.Get("helmGlobals", "chartHome").Text(), "charts")
	name, version := entry.Get("name").Text(), entry.Get("version").Text()
	if version != "" && entry.Get("repo") != nil {
		home = path.Join(home, name+"-"+version)
	}
	if dir, _ := manifest.Join(k.dir, path.Join(home, name)); b.Files.Has(path.Join(dir, "Chart.yaml")) {
		return dir
	}
	return ""
}

// passCharts notes what a kustomization is about to do, so that it can be done to the objects of its charts once
// those are rendered.
func (b *builder) passCharts(k *kustomization) {
	if len(k.charts) == 0 {
		return
	}
	// A replacement may take its value from any of the others.
	var others []manifest.Object
	if k.doc.Get("replacements") != nil || k.doc.Get("transformers") != nil {
		for _, o := range k.objects {
			others = append(others, *o)
		}
	}
	reader, ignored, again := b.Reader, b.ignored, *k
	transform := func(out *manifest.Output) {
		k := again
		k.resources = &resources{objects: slices.Clone(out.Objects)}
		for _, o := range others {
			o.Former = slices.Clone(o.Former)
			k.objects = append(k.objects, &o)
		}
		// The first build has reported what is wrong with the kustomization.
		b := &builder{Reader: reader, ignored: ignored, out: &manifest.Output{}}
		b.transform(&k)
		out.Objects = slices.DeleteFunc(k.objects, func(o *manifest.Object) bool { return !slices.Contains(out.Objects, o) })
		for _, o := range out.Objects {
			if k.file != "" {
				o.Via = append(o.Via, k.file)
			}
		}
	}
	for _, chart := range k.charts {
		chart.Transforms = append(chart.Transforms, transform)
	}
	k.partial = !slices.ContainsFunc(k.charts, func(chart *manifest.Chart) bool { return chart.Dir == "" })
}
