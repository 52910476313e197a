package live

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
)

const dependencyNotReady = "DependencyNotReady"

// behind follows the dependsOn of a Kustomization or HelmRelease, since Flux says the same of a dependency that
// is busy, failed or suspended. The verdict is zero where none holds it up. path guards against a cycle.
func (d *deployers) behind(kind string, o ingress.LiveObject, c change, path []manifest.ID) (worst ingress.Verdict) {
	f, _ := readFlux(o)
	for _, ref := range f.Spec.DependsOn {
		id := manifest.ID{Kind: kind, Namespace: cmp.Or(ref.Namespace, o.Namespace), Name: ref.Name}
		v := ingress.Waiting.Because("the %s waits for it in turn", id)
		if !slices.Contains(path, id) {
			v = d.dependency(id, c, append(path, id))
		}
		if v.State != "" && (worst.State == "" || v.State == ingress.Failed) {
			worst = v
			worst.Message = "the " + kind + " " + o.FullName() + " waits for " + id.FullName() + ": " + v.Message
		}
	}
	return worst
}

// dependency says why an object is not ready, or is zero.
func (d *deployers) dependency(id manifest.ID, c change, path []manifest.ID) (v ingress.Verdict) {
	o, found, err := d.find(id)
	if err != nil {
		return v
	}
	if !found {
		return ingress.Waiting.Because("the cluster has no %s", id)
	}
	f, conditions := readFlux(o)
	ready := conditions["Ready"]
	// Its commit may be another repo's, and then cannot be told to be the last word.
	tried, unreadable := c.in(commitOf(f.Status.LastAttemptedRevision))
	switch {
	case f.Spec.Suspend && (!ready.True() || id.Kind == kustomization && !tried && unreadable == nil):
		return ingress.Failed.Because("the %s is suspended", id).WithHint("%s", resumeHint(id.Kind, o))
	case ready.True():
		return v
	case ready.Reason == dependencyNotReady:
		return d.behind(id.Kind, o, c, path)
	case id.Kind == helmRelease:
		return judgeRelease(o, conditions)
	}
	v = ingress.Waiting.Because("the %s is not ready: %s", id, cmp.Or(conditions["Reconciling"], ready))
	if failing(conditions) {
		v = ingress.Failed.Because("the %s failed: %s", id, cmp.Or(ready, conditions["Stalled"]))
	}
	v = v.WithHint("see `flux -n %s get kustomization %s`", id.Namespace, id.Name)
	if checksHealth(f, conditions) {
		v = cmp.Or(d.failedRelease(id), v)
	}
	if !tried {
		v.State = ingress.Waiting
	}
	return v
}

// failedRelease finds one among those that a Kustomization applies. One that retries fails no health check.
func (d *deployers) failedRelease(applier manifest.ID) ingress.Verdict {
	releases, _ := d.c.List(queryFor(helmRelease, "")) // it only adds a reason
	for _, o := range releases {
		if fluxLabel(o, kustomization) != applier {
			continue
		}
		_, conditions := readFlux(o)
		if v := judgeRelease(o, conditions); v.State == ingress.Failed {
			return v
		}
	}
	return ingress.Verdict{}
}
