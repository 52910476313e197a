package flux

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

const settingPrefix = "kustomize.toolkit.fluxcd.io/"

// deliver says what Flux does with the objects of an output. ks is nil for the folder that Flux starts from.
func (v *view) deliver(ks *manifest.Object, out *manifest.Output) *manifest.Output {
	for _, folder := range out.Folders {
		var common *manifest.Delivery
		folder.Deliver = func(o *manifest.Object) manifest.Delivery {
			if common == nil {
				common = new(v.delivery(ks, folder))
			}
			return withOwnSettings(*common, o)
		}
	}
	return out
}

func (v *view) delivery(ks *manifest.Object, folder *manifest.Folder) manifest.Delivery {
	d := manifest.Delivery{
		What: folder.What, At: folder.At, By: ks,
		Prune: manifest.Prunes, Apply: manifest.ServerSide, NeedsNamespaces: true, NeedsCRDs: true,
	}
	if ks == nil {
		d.Revision = v.revision(manifest.ID{Name: BootstrapName})
		return d
	}
	d.Cluster, d.Revision = destination(ks), v.revision(SourceOf(ks))
	if prune := ks.Doc().Get("spec", "prune"); prune.Text() == "false" {
		d.Prune = manifest.NeverPrunes
		d.NoPrune = manifest.Reason{Why: d.What + " has prune: false", At: prune.Position()}
	}
	d.WaitsFor = v.predecessors(ks, true)
	d.Delayed = cmp.Or(suspended(ks), suspended(v.sourceObject(SourceOf(ks))))
	for _, dependency := range v.predecessors(ks, false) {
		// Flux requires the same revision of a dependency only where both have one source.
		if reason := suspended(dependency); d.Delayed.IsZero() && !reason.IsZero() && SourceOf(dependency) == SourceOf(ks) {
			reason.Why += ", and " + d.What + " depends on it"
			d.Delayed = reason
		}
	}
	if account := v.account(ks); account.Name != "" && d.Cluster == "" {
		d.Limits = func(id manifest.ID) manifest.Reason { return v.forbids(account, id) }
	}
	return d
}

// destination names the other cluster that a Kustomization or a HelmRelease deploys to, or is "".
func destination(o *manifest.Object) string {
	if !o.Mentions("kubeConfig") {
		return ""
	}
	kubeConfig := o.Doc().Get("spec", "kubeConfig")
	return cmp.Or(kubeConfig.Get("secretRef", "name").Text(), kubeConfig.Get("configMapRef", "name").Text())
}

// predecessors returns all that a Kustomization depends on, however indirectly, and with parents all that brings those.
func (v *view) predecessors(ks *manifest.Object, parents bool) []*manifest.Object {
	found := []*manifest.Object{ks}
	add := func(o *manifest.Object) {
		if o != nil && !slices.ContainsFunc(found, func(had *manifest.Object) bool { return had.ID == o.ID }) {
			found = append(found, o)
		}
	}
	for i := 0; i < len(found); i++ {
		o := found[i]
		for _, ref := range o.Doc().Get("spec", "dependsOn").Items() {
			add(v.cluster.Find("Kustomization", cmp.Or(ref.Get("namespace").Text(), o.Namespace), ref.Get("name").Text()))
		}
		if parents {
			add(o.AppliedBy)
		}
	}
	return found[1:]
}

func (v *view) sourceObject(id manifest.ID) *manifest.Object {
	return v.FindFor(nil, id.Kind, id.Namespace, id.Name)
}

func suspended(o *manifest.Object) manifest.Reason {
	if o == nil || o.Doc().Get("spec", "suspend").Text() != "true" {
		return manifest.Reason{}
	}
	return manifest.Reason{
		Why: fmt.Sprintf("the %s has suspend: true", o.ID), Remedy: "remove that setting, so that Flux resumes",
		At: o.Doc().Get("spec", "suspend").Position(),
	}
}

// revision returns what a source follows. The Flux Operator makes the first source from its own settings.
func (v *view) revision(id manifest.ID) manifest.Revision {
	source := v.sourceObject(id)
	if source == nil && id.Name == BootstrapName {
		return namedRevision(v.instance().Get("sync", "ref"))
	}
	if source == nil || source.Kind != "GitRepository" {
		return manifest.Revision{}
	}
	ref := source.Doc().Get("spec", "ref")
	if ref.Get("commit") == nil && ref.Get("name") != nil {
		return namedRevision(ref.Get("name"))
	}
	fixed := cmp.Or(ref.Get("commit"), ref.Get("semver"), ref.Get("tag"))
	n := cmp.Or(fixed, ref.Get("branch"))
	return manifest.Revision{Name: n.Text(), Fixed: fixed != nil, At: n.Position()}
}

func namedRevision(ref *yamledit.Node) manifest.Revision {
	tag, fixed := strings.CutPrefix(ref.Text(), "refs/tags/")
	return manifest.Revision{Name: strings.TrimPrefix(tag, "refs/heads/"), Fixed: fixed, At: ref.Position()}
}

// instance returns the settings with which the Flux Operator installs Flux, or nil.
func (v *view) instance() *yamledit.Node {
	for _, o := range v.cluster.Objects("FluxInstance") {
		return o.Doc().Get("spec")
	}
	for _, o := range v.cluster.Objects("HelmRelease") {
		if strings.Contains(o.Name, "flux") && o.Doc().Get("spec", "values", "instance") != nil {
			return o.Doc().Get("spec", "values", "instance")
		}
	}
	return nil
}

// flag returns the value of a controller's flag, or nil. It parses Flux's large manifests only if they may have it.
func (v *view) flag(controller, name string) (value string, at *yamledit.Node) {
	for _, o := range v.cluster.ObjectsWith("Deployment", name) {
		if o.Name != controller || !o.Mentions(name) {
			continue
		}
		for _, container := range o.Doc().Get("spec", "template", "spec", "containers").Items() {
			for _, argument := range container.Get("args").Items() {
				if value, found := strings.CutPrefix(argument.Text(), name+"="); found {
					return value, argument
				}
			}
		}
	}
	return "", nil
}

// withOwnSettings adds what the labels and annotations of an object tell Flux.
func withOwnSettings(d manifest.Delivery, o *manifest.Object) manifest.Delivery {
	if reason := ownSetting(o, "prune", "disabled"); !reason.IsZero() {
		d.Prune, d.NoPrune = manifest.NeverPrunes, reason
	}
	if reason := ignored(o); !reason.IsZero() {
		d.Prune, d.NoPrune = manifest.NeverPrunes, reason
		d.Limits = func(manifest.ID) manifest.Reason { return reason }
	}
	d.Frozen = frozen(o)
	return d
}

// ignored says why Flux never applies an object, and frozen why it never updates one.
func ignored(o *manifest.Object) manifest.Reason {
	return cmp.Or(ownSetting(o, "ssa", "Ignore"), ownSetting(o, "reconcile", "disabled"))
}

func frozen(o *manifest.Object) manifest.Reason {
	if o == nil || !o.Mentions(settingPrefix) {
		return manifest.Reason{}
	}
	reason := cmp.Or(ownSetting(o, "ssa", "IfNotPresent"), ignored(o))
	if !reason.IsZero() {
		reason.Why += ", so Flux never updates it"
	}
	return reason
}

func ownSetting(o *manifest.Object, key, value string) manifest.Reason {
	if o == nil || !o.Mentions(settingPrefix+key) {
		return manifest.Reason{}
	}
	metadata := o.Doc().Get("metadata")
	for _, n := range []*yamledit.Node{metadata.Get("annotations", settingPrefix+key), metadata.Get("labels", settingPrefix+key)} {
		if strings.EqualFold(n.Text(), value) {
			why := fmt.Sprintf("the %s has %s%s: %s", o.ID, settingPrefix, key, n.Text())
			return manifest.Reason{Why: why, Remedy: "remove that setting", At: n.Position()}
		}
	}
	return manifest.Reason{}
}
