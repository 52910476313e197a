package live

import (
	"cmp"
	"path"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
)

// fluxObject has the fields of a GitRepository, a Kustomization and a HelmRelease that tell how it stands.
type fluxObject struct {
	Spec struct {
		Suspend               bool
		Path                  string
		SourceRef             fluxRef
		DependsOn, ValuesFrom []fluxRef
		Chart                 struct {
			Spec struct {
				SourceRef         fluxRef
				ValuesFiles       []string
				ReconcileStrategy string
			}
		}
		Install struct{ ServerSideApply *bool }
		Upgrade struct {
			ServerSideApply string
			Remediation     struct {
				Retries              int
				RemediateLastFailure bool
			}
		}
	}
	Status struct {
		ObservedGeneration                         int64
		Conditions                                 []ingress.Condition
		LastAppliedRevision, LastAttemptedRevision string
		Artifact                                   struct{ Revision string }
	}
}

type fluxRef struct{ Kind, Namespace, Name string }

func readFlux(o ingress.LiveObject) (fluxObject, map[string]ingress.Condition) {
	f := ingress.Decode[fluxObject](o)
	return f, ingress.Current(o, f.Status.Conditions, f.Status.ObservedGeneration)
}

func failing(conditions map[string]ingress.Condition) bool {
	ready := conditions["Ready"]
	return conditions["Stalled"].True() ||
		ready.False() && ready.Reason != dependencyNotReady && !strings.HasPrefix(ready.Reason, "Progressing")
}

// checksHealth reports whether a Kustomization has applied and pruned all of the commit that it last attempted, and
// only waits for objects to be healthy, or has given that up. It does not count such a commit as applied.
func checksHealth(k fluxObject, conditions map[string]ingress.Condition) bool {
	healthy, revision := conditions["Healthy"], k.Status.LastAttemptedRevision
	return conditions["Ready"].Reason == "HealthCheckFailed" ||
		healthy.Status == "Unknown" && revision != "" && strings.Contains(healthy.Message, revision)
}

func resumeHint(kind string, o ingress.LiveObject) string {
	return "resume it: `flux -n " + o.Namespace + " resume " + strings.ToLower(kind) + " " + o.Name + "`"
}

func samePath(a, b string) bool { return path.Join("/", a) == path.Join("/", b) }

func (d *deployers) kustomization(o ingress.LiveObject, written *manifest.Object) deployer {
	k, conditions := readFlux(o)
	what, ready := "the Kustomization "+o.FullName(), conditions["Ready"]
	see := "see `flux -n " + o.Namespace + " get kustomization " + o.Name + "`"
	if written != nil {
		if want := written.Doc().Get("spec", "path").Text(); !strings.Contains(want, "${") && !samePath(want, k.Spec.Path) {
			return always(ingress.Waiting.Because("%s applies %s, and in the repo %s", what, k.Spec.Path, want).
				WithHint("make sure that --context names the cluster %s", d.cluster.Name))
		}
	}
	applied, attempted := commitOf(k.Status.LastAppliedRevision), commitOf(k.Status.LastAttemptedRevision)
	if applied == "" && k.Status.LastAppliedRevision != "" {
		return always(ingress.Unknown.Because("%s has applied %s, which names no commit", what, k.Status.LastAppliedRevision))
	}
	source := d.source(manifest.ID{Kind: k.Spec.SourceRef.Kind, Namespace: cmp.Or(k.Spec.SourceRef.Namespace, o.Namespace), Name: k.Spec.SourceRef.Name})
	return func(c change) ingress.Verdict {
		arrived, err := c.in(applied)
		tried, _ := c.in(attempted) // the verdict is Waiting where that cannot be told
		switch {
		case tried && checksHealth(k, conditions) && ready.False():
			return ingress.OK.Because("%s has applied %s, and reports %s", what, short(attempted), ready).WithHint("%s", see)
		case tried && checksHealth(k, conditions):
			return ingress.OK.Because("%s has applied %s", what, short(attempted))
		case err != nil:
			return unsure(err).Because("%s has applied %s, and %v", what, short(applied), err)
		case arrived && (len(conditions) > 0 || k.Spec.Suspend):
			// What becomes of a later commit does not undo this one.
			if !failing(conditions) || attempted != applied {
				return ingress.OK.Because("%s has applied %s", what, short(applied))
			}
		case k.Spec.Suspend:
			return ingress.Failed.Because("%s is suspended at %s", what, short(applied)).
				WithHint("%s", resumeHint(kustomization, o))
		}
		var cause ingress.Verdict
		if !tried && !arrived {
			cause = source(c)
		}
		if ready.Reason == dependencyNotReady {
			cause = cmp.Or(cause, d.behind(kustomization, o, c, nil))
		}
		switch {
		case cause.State != "":
			return cause
		case tried && failing(conditions) && ready.Reason != "ArtifactFailed":
			return ingress.Failed.Because("%s failed at %s: %s", what, short(attempted), cmp.Or(ready, conditions["Stalled"])).
				WithHint("%s", see)
		case tried && ready.Status != "":
			return ingress.Waiting.Because("%s is applying %s: %s", what, short(attempted), ready).WithHint("%s", see)
		case arrived || tried:
			return ingress.Waiting.Because("Flux has not reported on %s as it is now", what).WithHint("%s", see)
		case ready.False():
			return ingress.Waiting.Because("%s is at %s, without the change: %s", what, short(applied), ready).WithHint("%s", see)
		case checksHealth(k, conditions):
			return ingress.Waiting.Because("%s takes no new commit until its health checks of %s end", what, short(attempted)).
				WithHint("%s", see)
		}
		return ingress.Waiting.Because("%s is at %s, without the change", what, short(applied)).
			WithHint("wait longer with --timeout, or hurry it: `flux -n %s reconcile kustomization %s --with-source`", o.Namespace, o.Name)
	}
}

// source says why a GitRepository does not bring the change. Its verdict is zero where it sees no reason.
func (d *deployers) source(id manifest.ID) deployer {
	if id.Kind != "GitRepository" {
		return always(ingress.Verdict{})
	}
	o, _, _ := d.find(id) // it only adds a reason
	source, conditions := readFlux(o)
	return func(c change) (v ingress.Verdict) {
		switch fetched, err := c.in(commitOf(source.Status.Artifact.Revision)); {
		case fetched || err != nil:
			return v
		case source.Spec.Suspend:
			return ingress.Failed.Because("the %s is suspended", id).WithHint("resume it: `flux -n %s resume source git %s`", id.Namespace, id.Name)
		case conditions["Stalled"].True():
			v = ingress.Failed.Because("the %s has given up: %s", id, conditions["Stalled"])
		case conditions["Ready"].False():
			v = ingress.Waiting.Because("the %s cannot fetch: %s", id, conditions["Ready"])
		default:
			return v
		}
		return v.WithHint("see `flux -n %s get source git %s`", id.Namespace, id.Name)
	}
}
