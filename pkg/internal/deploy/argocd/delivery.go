package argocd

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

const optionsAnnotation = "argocd.argoproj.io/sync-options"

// fixedRevision matches a commit id, a release's tag or a range of those.
// Argo CD does not say whether another name is a branch.
var fixedRevision = regexp.MustCompile(`^([0-9a-f]{40}$|refs/tags/|v?\d+\.(\d+\.\d+|(\d+\.)?[xX*]$)|[*<>=~^])`)

// deliver says what Argo CD does with all that an Application builds. in is the cluster in which it runs.
func (d *Deployer) deliver(in *deploy.Cluster, app *deploy.App, out *manifest.Output, cluster string) {
	app.Deliver = func(o *manifest.Object) manifest.Delivery {
		delivery := appDelivery(app.Object, o)
		delivery.Cluster = cluster
		delivery.Limits = func(id manifest.ID) manifest.Reason { return forbids(d.projectOf(in, app.Object), app.Object, id) }
		return delivery
	}
	for _, folder := range out.Folders {
		folder.Deliver = func(o *manifest.Object) manifest.Delivery {
			delivery := app.Deliver(o)
			for _, source := range app.Sources {
				if source.Local && source.Dir == folder.Path {
					delivery.Revision = revisionOf(source)
				}
			}
			return delivery
		}
	}
}

// appDelivery is what an Application's own settings say, with those of one of its objects, which may be nil.
func appDelivery(app, o *manifest.Object) manifest.Delivery {
	spec := appSpec(app.Doc())
	automated := spec.Get("syncPolicy", "automated")
	d := manifest.Delivery{
		What: "the Argo CD Application " + app.FullName(), At: spec.Position(), By: app, Apply: manifest.ClientSide,
		Prune: manifest.Prunes, KeepsLast: automated.Get("allowEmpty").Text() != "true",
		ByHand: automated.Kind() != yamledit.Map,
	}
	if app.AppliedBy != nil {
		d.WaitsFor = slices.Concat([]*manifest.Object{app.AppliedBy}, app.Delivery().WaitsFor)
	}
	option := func(name string) (string, *yamledit.Node) { return syncOption(spec, o, name) }
	if value, _ := option("ServerSideApply"); value == "true" {
		d.Apply = manifest.ServerSide
	}
	skipsDryRun, _ := option("SkipDryRunOnMissingResource")
	d.NeedsCRDs = skipsDryRun != "true"
	if value, at := option("Prune"); value == "false" || value == "confirm" {
		d.NoPrune = manifest.Reason{Why: fmt.Sprintf("%s does not prune by itself under Prune=%s", d.What, value), At: at.Position()}
	} else if automated.Get("prune").Text() != "true" {
		d.NoPrune = manifest.Reason{Why: d.What + " has no syncPolicy.automated.prune: true", At: cmp.Or(automated, spec).Position()}
	}
	if !d.NoPrune.IsZero() {
		d.Prune = manifest.NeverPrunes
	}
	if enabled := automated.Get("enabled"); enabled.Text() == "false" {
		d.Delayed = manifest.Reason{Why: d.What + " has automated.enabled: false", Remedy: "sync it by hand", At: enabled.Position()}
	}
	if skip := app.Doc().Get("metadata", "annotations", "argocd.argoproj.io/skip-reconcile"); skip.Text() == "true" {
		d.Delayed = manifest.Reason{Why: d.What + " has skip-reconcile", Remedy: "remove that annotation", At: skip.Position()}
	}
	return d
}

// syncOption returns the value of an option, and where it is set. An object's own beats its Application's.
func syncOption(spec *yamledit.Node, o *manifest.Object, name string) (string, *yamledit.Node) {
	settings := spec.Get("syncPolicy", "syncOptions").Items()
	if o != nil && o.Mentions(optionsAnnotation) {
		settings = slices.Concat([]*yamledit.Node{o.Doc().Get("metadata", "annotations", optionsAnnotation)}, settings)
	}
	for _, setting := range settings {
		for option := range strings.SplitSeq(setting.Text(), ",") {
			if value, found := strings.CutPrefix(strings.TrimSpace(option), name+"="); found {
				return value, setting
			}
		}
	}
	return "", nil
}

func revisionOf(source deploy.AppSource) manifest.Revision {
	n := source.Node.Get("targetRevision")
	if n.Text() == "HEAD" || strings.Contains(n.Text(), "{{") {
		return manifest.Revision{}
	}
	name := strings.TrimPrefix(n.Text(), "refs/heads/")
	return manifest.Revision{Name: name, Fixed: fixedRevision.MatchString(n.Text()), At: n.Position()}
}

// deliverRelease says what Argo CD does with the chart of one source, and with its files of values.
func deliverRelease(r *helm.Release, app deploy.App, source deploy.AppSource) {
	r.Deliver = app.Deliver
	if r.Deliver == nil {
		r.Deliver = func(o *manifest.Object) manifest.Delivery { return appDelivery(app.Object, o) }
	}
	if source.Local {
		r.ChartFiles = &manifest.Delivery{Revision: revisionOf(source)}
	}
	for i, l := range r.Layers {
		if l.ID.Kind != "" {
			continue
		}
		r.Layers[i].Delivery = r.ChartFiles
		for _, other := range app.Sources {
			if supplies(other, source, l.At.File) {
				r.Layers[i].Delivery = &manifest.Delivery{Revision: revisionOf(other)}
			}
		}
	}
}

// supplies reports whether a chart takes a file of values through another source's ref.
func supplies(other, chart deploy.AppSource, file string) bool {
	return other.Local && slices.ContainsFunc(chart.Node.Get("helm", "valueFiles").Items(), func(n *yamledit.Node) bool {
		pattern, found := strings.CutPrefix(n.Text(), "$"+other.Node.Get("ref").Text()+"/")
		return found && (pattern == file || compileGlob(pattern)(file))
	})
}

// projectOf returns the AppProject of an Application, or nil. It is often in a file that is applied by hand.
func (d *Deployer) projectOf(in *deploy.Cluster, app *manifest.Object) *manifest.Object {
	name := app.Doc().Get("spec", "project").Text()
	for _, projects := range [][]*manifest.Object{in.Objects("AppProject"), d.projects} {
		named := slices.DeleteFunc(slices.Clone(projects), func(o *manifest.Object) bool { return o.Name != name })
		if len(named) == 1 && named[0].Doc() != nil {
			return named[0]
		}
	}
	return nil
}

// forbids says why a project keeps an Application from applying an object in a namespace.
func forbids(project, app *manifest.Object, id manifest.ID) manifest.Reason {
	if project == nil {
		return manifest.Reason{}
	}
	spec := project.Doc().Get("spec")
	refuse := func(what, field string) manifest.Reason {
		return manifest.Reason{
			Why:    fmt.Sprintf("the AppProject %s does not allow %s", project.Name, what),
			Remedy: "change its " + field, At: cmp.Or(spec.Get(field), spec).Position(),
		}
	}
	lists := func(field string) bool {
		return slices.ContainsFunc(spec.Get(field).Items(), func(n *yamledit.Node) bool {
			return matches(n.Get("group").Text(), id.Group) && matches(n.Get("kind").Text(), id.Kind)
		})
	}
	switch {
	case !admits(spec.Get("destinations"), app.Doc().Get("spec", "destination"), id.Namespace):
		return refuse("the namespace "+id.Namespace, "destinations")
	case lists("namespaceResourceBlacklist"):
		return refuse("a "+id.Kind, "namespaceResourceBlacklist")
	case len(spec.Get("namespaceResourceWhitelist").Items()) > 0 && !lists("namespaceResourceWhitelist"):
		return refuse("a "+id.Kind, "namespaceResourceWhitelist")
	}
	return manifest.Reason{}
}

// admits reports whether a project's destinations take in a namespace of an Application's cluster.
// A project that lists none has them from a global one.
func admits(destinations, cluster *yamledit.Node, namespace string) bool {
	admitted := len(destinations.Items()) == 0
	for _, destination := range destinations.Items() {
		elsewhere := func(field string) bool {
			pattern, own := destination.Get(field).Text(), cluster.Get(field).Text()
			return pattern != "" && own != "" && pattern[0] != '!' && !matches(pattern, own)
		}
		pattern, denies := strings.CutPrefix(destination.Get("namespace").Text(), "!")
		switch match := matches(pattern, namespace); {
		case elsewhere("server") || elsewhere("name"):
		case denies && match:
			return false
		case denies || match:
			admitted = true
		}
	}
	return admitted
}

func matches(pattern, text string) bool {
	return pattern == text || strings.Contains(pattern, "${") || compileGlob(pattern)(text)
}
