package live

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
)

// The kinds of object that deploy others.
const (
	kustomization = "Kustomization"
	helmRelease   = "HelmRelease"
	application   = "Application"
)

// change is one mapping on its way to the cluster.
type change struct {
	has func(commit string) (bool, error)
	// objects are those of the repo that it depends on.
	objects []*manifest.Object
	// made says that this run has written it.
	made bool
	// works says that the ingress has it as the repo does, and served that a ready pod is seen to have its port.
	works, served bool
}

// in reports whether a commit has the mapping as it should be.
func (c change) in(commit string) (bool, error) {
	if commit == "" {
		return false, nil
	}
	return c.has(commit)
}

// deployer judges one Kustomization, HelmRelease or Application for a mapping.
type deployer func(change) ingress.Verdict

func always(v ingress.Verdict) deployer { return func(change) ingress.Verdict { return v } }

func queryFor(kind, namespace string) ingress.Query {
	q := map[string]ingress.Query{
		kustomization:   {Group: "kustomize.toolkit.fluxcd.io", Versions: "v1 v1beta2"},
		helmRelease:     {Group: "helm.toolkit.fluxcd.io", Versions: "v2 v2beta2 v2beta1"},
		application:     {Group: "argoproj.io", Versions: "v1alpha1"},
		"GitRepository": {Group: "source.toolkit.fluxcd.io", Versions: "v1 v1beta2", Resource: "gitrepositories"},
	}[kind]
	q.Resource, q.Namespace = cmp.Or(q.Resource, strings.ToLower(kind)+"s"), namespace
	return q
}

// deployers finds and reads those of one ingress, each once.
type deployers struct {
	c        reader
	cluster  *deploy.Cluster
	read     map[manifest.ID]deployer
	appliers map[*manifest.Object][]step
}

func newDeployers(c reader, cluster *deploy.Cluster) *deployers {
	return &deployers{c, cluster, map[manifest.ID]deployer{}, map[*manifest.Object][]step{}}
}

// step is a deployer, and its manifest where the repo has it.
type step struct {
	manifest.ID
	written *manifest.Object
}

// stepsFor returns what applies the objects, and after that those of them that deploy others themselves.
func (d *deployers) stepsFor(objects ...*manifest.Object) []step {
	var appliers, releases []step
	for _, o := range objects {
		appliers = append(appliers, d.appliersOf(o)...)
		if o.Kind != helmRelease && o.Kind != application {
			continue
		}
		releases = append(releases, step{o.ID, o})
		if o.AppliedBy == nil {
			live, _, _ := d.find(o.ID) // reading the release itself reports what is wrong
			appliers = append(appliers, applierByLabel(live)...)
		}
	}
	return slices.Concat(appliers, releases)
}

// appliersOf returns what applies an object. Before that comes its parent, where the applier's own spec is behind the
// repo's: it then applies the new commit with its old patches, and reports that commit as applied.
func (d *deployers) appliersOf(o *manifest.Object) []step {
	by := o.AppliedBy
	if by == nil || by.Kind != kustomization && by.Kind != application {
		return nil
	}
	if _, known := d.appliers[by]; known {
		return d.appliers[by]
	}
	own := []step{{by.ID, by}}
	d.appliers[by] = own
	live, found, _ := d.find(by.ID) // reading the applier itself reports what is wrong
	edits := []string{"patches", "components", "postBuild", "source", "sources"}
	if found && !sameFields(document(live).Get("spec"), by.Doc().Get("spec"), edits...) {
		d.appliers[by] = slices.Concat(d.appliersOf(by), own)
	}
	return d.appliers[by]
}

func fluxLabel(o ingress.LiveObject, kind string) manifest.ID {
	group := queryFor(kind, "").Group
	return manifest.ID{Kind: kind, Namespace: o.Labels[group+"/namespace"], Name: o.Labels[group+"/name"]}
}

// applierByLabel returns the Kustomization or Application that has marked an object as its own, if any has.
func applierByLabel(o ingress.LiveObject) []step {
	if id := fluxLabel(o, kustomization); id.Name != "" {
		return []step{{ID: id}}
	}
	app, _, _ := strings.Cut(o.Annotations["argocd.argoproj.io/tracking-id"], ":")
	if namespace, name, ok := strings.Cut(app, "_"); ok {
		return []step{{ID: manifest.ID{Kind: application, Namespace: namespace, Name: name}}}
	} else if app != "" {
		return []step{{ID: manifest.ID{Kind: application, Name: app}}}
	}
	return nil
}

// stepsByLabel is stepsFor where the repo shows no deployer, and only the cluster can tell.
func (d *deployers) stepsByLabel(o ingress.LiveObject) []step {
	id := fluxLabel(o, helmRelease)
	if id.Name == "" {
		return applierByLabel(o)
	}
	release, _, _ := d.find(id) // reading the release itself reports what is wrong
	return append(applierByLabel(release), step{ID: id})
}

func (d *deployers) find(id manifest.ID) (o ingress.LiveObject, found bool, err error) {
	all, err := d.c.List(queryFor(id.Kind, id.Namespace))
	if i := slices.IndexFunc(all, func(o ingress.LiveObject) bool { return o.Name == id.Name }); i >= 0 {
		return all[i], true, nil
	}
	return o, false, err
}

func (d *deployers) of(s step) deployer {
	if d.read[s.ID] == nil {
		d.read[s.ID] = d.load(s)
	}
	return d.read[s.ID]
}

func (d *deployers) load(s step) deployer {
	o, found, err := d.find(s.ID)
	switch {
	case err != nil:
		return always(hidden(err))
	case !d.c.serves(queryFor(s.Kind, s.Namespace)):
		return always(ingress.Unknown.Because("the cluster has no %ss, so it does not run %s", s.Kind, map[bool]string{true: "Argo CD", false: "Flux"}[s.Kind == application]))
	case !found:
		if s.written != nil && s.written.AppliedBy != nil {
			if _, hasParent, _ := d.find(s.written.AppliedBy.ID); hasParent {
				return always(ingress.Waiting.Because("the cluster has no %s yet", s.ID).WithHint("see the %s, which should bring it", s.written.AppliedBy.ID))
			}
		}
		return always(ingress.Unknown.Because("the cluster has no %s; it may run in another", s.ID))
	case s.Kind == kustomization:
		return d.kustomization(o, s.written)
	case s.Kind == helmRelease:
		return d.helmRelease(o)
	}
	return d.application(o, s.written)
}

// synced judges the steps in order. One that waits does not hide the failure of another, unless it has yet to
// apply that other, whose status is then about an earlier change.
func (d *deployers) synced(steps []step, c change) ingress.Verdict {
	if len(steps) == 0 {
		return ingress.Unknown.Because("neither the repo nor the cluster shows that Flux or Argo CD deploys it")
	}
	var result, waiting ingress.Verdict
	var messages []string
	pending := map[*manifest.Object]bool{}
	for _, s := range steps {
		early := s.Kind == helmRelease || slices.Contains(c.objects, s.written) // any of them may be its applier
		if s.written != nil && s.written.AppliedBy != nil {
			early = pending[s.written.AppliedBy]
		}
		if early && waiting.State != "" {
			pending[s.written] = true
			continue
		}
		v := d.of(s)(c)
		switch {
		case v.State == ingress.Failed:
			return v
		case v.State == ingress.Waiting:
			waiting, pending[s.written] = cmp.Or(waiting, v), true
		case result.State != ingress.Unknown:
			result = v
		}
		if !slices.Contains(messages, v.Message) {
			messages = append(messages, v.Message)
		}
	}
	result.Message = strings.Join(messages, "; ")
	return cmp.Or(waiting, result)
}

// commitOf returns the hash in a revision such as main@sha1:HASH or main/HASH, or "".
func commitOf(revision string) string {
	hash := revision[strings.LastIndexAny(revision, ":/")+1:]
	if len(hash) != 40 || strings.Trim(hash, "0123456789abcdef") != "" {
		return ""
	}
	return hash
}

func short(commit string) string { return cmp.Or(commit[:min(len(commit), 10)], "no commit") }
