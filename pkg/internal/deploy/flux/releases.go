package flux

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

type finder struct {
	files   *repofiles.Files
	cluster *deploy.Cluster
	flux    *view
}

// Releases reads the HelmReleases of any API version.
func (d *Deployer) Releases(in *deploy.Cluster) []helm.Release {
	f := finder{d.reader.Files, in, d.in(in)}
	all := make([]helm.Release, 0, len(in.Objects("HelmRelease")))
	for _, o := range in.Installers {
		hub := d.hubs[o]
		all = append(all, finder{f.files, hub.cluster, hub}.helmRelease(o))
	}
	for _, o := range f.cluster.Objects("HelmRelease") {
		if d.hubs[o] != nil {
			continue
		}
		if slices.Contains([]string{"helm.toolkit.fluxcd.io", "helm.fluxcd.io", ""}, o.Group) && o.Doc() != nil {
			all = append(all, f.helmRelease(o))
		}
	}
	return all
}

func (f finder) helmRelease(o *manifest.Object) helm.Release {
	spec := o.Doc().Get("spec")
	r := helm.Release{ID: o.ID, Object: o, Name: o.Name, Namespace: o.Namespace}
	if target := spec.Get("targetNamespace").Text(); target != "" {
		r.Name, r.Namespace = target+"-"+o.Name, target
	}
	r.Name = helm.ShortName(cmp.Or(spec.Get("releaseName").Text(), r.Name))
	f.postRenderers(&r, spec.Get("postRenderers").Items())
	r.Deliver = f.flux.deliverRelease(o)
	f.fluxChart(&r, spec)
	r.ServerSide = helm.Switch{
		Hint: "set spec.upgrade.serverSideApply: enabled (Flux 2.8 or later)",
		Path: []string{"spec", "upgrade", "serverSideApply"}, Value: "enabled",
	}
	if preserve := spec.Get("upgrade", "preserveValues"); helm.IsTrue(preserve) {
		r.PreserveValues = preserve
	}
	r.PatchAt = []string{"spec", "values"}
	refs := spec.Get("valuesFrom").Items()
	for _, ref := range refs {
		if ref.Get("targetPath").Text() == "" {
			f.valuesFrom(&r, ref)
		}
	}
	neverUpdated := frozen(o)
	for _, layer := range o.Layers() {
		l := helm.ValuesLayer{ID: o.ID, At: layer.Root.Position()}
		if layer.Role == manifest.Definition || layer.Role == manifest.MergePatch {
			l = helm.LayerIn(layer.Root, "spec", "values")
			l.Defines = layer.Role == manifest.Definition
		}
		if !neverUpdated.IsZero() {
			l.Delivery = &manifest.Delivery{Frozen: neverUpdated}
		}
		r.Layers = append(r.Layers, l)
	}
	r.Overlay(spec.Get("values"))
	for _, ref := range refs {
		if target := ref.Get("targetPath"); target.Text() != "" {
			_, value, _ := f.referenced(&r, ref)
			r.Set(target.Text(), value, target, helm.Setting{What: "valuesFrom with targetPath " + target.Text()})
		}
	}
	return r
}

// postRenderers gives the release the patches that Flux applies to what its chart makes.
func (f finder) postRenderers(r *helm.Release, renderers []*yamledit.Node) {
	if len(renderers) == 0 {
		return
	}
	r.PostRender = func(out *manifest.Output) {
		for _, renderer := range renderers {
			kustomize.PostRender(f.flux.reader, renderer.Get("kustomize"), out)
		}
	}
	words := []string{"ports", "hostPort", "nodePort", "hostNetwork", "externalIPs", "LoadBalancer", "NodePort"}
	for _, renderer := range renderers {
		if slices.ContainsFunc(words, func(word string) bool { return yamledit.Mentions(renderer, word) }) {
			r.PortPatches = append(r.PortPatches, helm.Unseen{What: "what postRenderers do to the chart", At: renderer.Position()})
		}
	}
}

// source returns the object that a reference names, or nil.
func (f finder) source(ref *yamledit.Node, namespace string) *manifest.Object {
	id := sourceID(ref, namespace)
	return f.cluster.Find(id.Kind, id.Namespace, id.Name)
}

func sourceID(ref *yamledit.Node, namespace string) manifest.ID {
	return manifest.ID{Kind: ref.Get("kind").Text(), Namespace: cmp.Or(ref.Get("namespace").Text(), namespace), Name: ref.Get("name").Text()}
}

// fluxChart follows the release to its chart's source.
func (f finder) fluxChart(r *helm.Release, spec *yamledit.Node) {
	chart, namespace := spec.Get("chart", "spec"), r.ID.Namespace
	if ref := spec.Get("chartRef"); ref != nil && chart.Get("chart") == nil {
		source := f.source(ref, namespace)
		if source == nil {
			r.Chart = helm.Chart{Origin: helm.Referenced, Name: ref.Get("name").Text()}
			return
		}
		chart, namespace = source.Doc().Get("spec"), source.Namespace
		if url := chart.Get("url").Text(); url != "" {
			pin := chart.Get("ref")
			r.Chart = helm.Chart{
				Name: url, Repository: url, Version: cmp.Or(pin.Get("semver").Text(), pin.Get("tag").Text()),
				Digest: pin.Get("digest").Text(), PlainHTTP: helm.IsTrue(chart.Get("insecure")),
			}
			return
		}
	}
	r.Chart = helm.Chart{
		Name:    cmp.Or(chart.Get("chart").Text(), spec.Get("chart", "name").Text(), spec.Get("chart", "path").Text()),
		Version: cmp.Or(chart.Get("version").Text(), spec.Get("chart", "version").Text()),
	}
	if r.Chart.Name == "" {
		r.Chart.Origin = helm.Patch
		return
	}
	ref := chart.Get("sourceRef")
	if source := f.source(ref, namespace); source != nil {
		r.Chart.Repository = source.Doc().Get("spec", "url").Text()
		r.Chart.PlainHTTP = helm.IsTrue(source.Doc().Get("spec", "insecure"))
	}
	r.Chart.InGit = ref.Get("kind").Text() != "HelmRepository"
	for _, item := range chart.Get("valuesFiles").Items() {
		r.Chart.ValuesFiles = append(r.Chart.ValuesFiles, item.Text())
	}
	if ref.Get("kind").Text() != "GitRepository" {
		return
	}
	locate := func(name string) (string, bool) {
		return f.flux.Locate(sourceID(ref, namespace), name, f.cluster.Root+"/")
	}
	dir, local := locate(r.Chart.Name)
	if !local {
		return
	}
	if strings.HasSuffix(dir, ".tgz") && f.files.Has(dir) {
		r.Chart.Archive, _ = f.files.Read(dir) // without it the chart is not at hand
	}
	var valuesFiles []string
	for _, item := range chart.Get("valuesFiles").Items() {
		name, _ := locate(item.Text())
		valuesFiles = append(valuesFiles, name)
	}
	r.UseFolder(f.files, dir, valuesFiles...)
	f.flux.deliverChart(r, chart, sourceID(ref, namespace))
}

// referenced returns what an entry of valuesFrom names, as the cluster gets it and as it is written.
func (f finder) referenced(r *helm.Release, ref *yamledit.Node) (o *manifest.Object, values, written *yamledit.Node) {
	o = f.cluster.FindFor(r.Object, ref.Get("kind").Text(), r.ID.Namespace, ref.Get("name").Text())
	if o == nil {
		return nil, nil, nil
	}
	values, written, err := o.Data(cmp.Or(ref.Get("valuesKey").Text(), "values.yaml"))
	// What goes to a targetPath need not be YAML.
	if ref.Get("targetPath").Text() == "" && !errors.Is(err, manifest.ErrEncrypted) {
		r.NoteFault(err)
	}
	return o, values, written
}

func (f finder) valuesFrom(r *helm.Release, ref *yamledit.Node) {
	o, values, written := f.referenced(r, ref)
	if values == nil {
		r.CannotSee(strings.TrimSpace(fmt.Sprintf("valuesFrom %s %s", ref.Get("kind").Text(), ref.Get("name").Text())), ref.Position())
		return
	}
	l := helm.ValuesLayer{At: cmp.Or(written, values).Position(), Base: written}
	// Values in a file of their own come through a generator, and are in no object.
	for _, layer := range o.Layers() {
		if layer.Role != manifest.Generator && layer.Root.Position().File == l.At.File {
			holder := helm.LayerIn(layer.Root)
			l.ID, l.At = holder.ID, holder.At
		}
	}
	if o.Kind == "Secret" {
		l.Base = nil // a diff would show its other lines
	}
	l.Delivery = f.flux.deliverValuesFrom(r.Object, o)
	r.Add(l, values)
}
