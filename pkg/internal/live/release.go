package live

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
)

// helmRelease has no commit to go by. Where it is suspended or has failed, the ingress tells whether the port got through.
func (d *deployers) helmRelease(o ingress.LiveObject) deployer {
	r, conditions := readFlux(o)
	what, verdict := "the HelmRelease "+o.FullName(), judgeRelease(o, conditions)
	ready := conditions["Ready"]
	rollsBack := r.Spec.Upgrade.Remediation.Retries != 0 || r.Spec.Upgrade.Remediation.RemediateLastFailure
	atRest := conditions["Stalled"].True() || conditions["Remediated"].True() && ready.False()
	return func(c change) ingress.Verdict {
		// A failed upgrade is half applied, so the write that may have caused it needs more proof than a question does.
		lasts := !c.made || c.served && (atRest || !rollsBack)
		switch {
		case r.Spec.Suspend && c.works:
			return ingress.OK.Because("%s is suspended, and has the port", what)
		case r.Spec.Suspend:
			return ingress.Failed.Because("%s is suspended", what).WithHint("%s", resumeHint(helmRelease, o))
		case c.works && lasts && (ready.False() || verdict.State == ingress.Failed):
			return ingress.OK.Because("the port works, though %s", verdict.Message).WithHint("%s", verdict.Hint)
		case ready.Reason == dependencyNotReady:
			return cmp.Or(d.behind(helmRelease, o, c, nil), verdict)
		}
		return verdict
	}
}

func judgeRelease(o ingress.LiveObject, conditions map[string]ingress.Condition) (v ingress.Verdict) {
	what, ready, released := "the HelmRelease "+o.FullName(), conditions["Ready"], conditions["Released"]
	failedAction := slices.Contains([]string{"UpgradeFailed", "InstallFailed", "TestFailed"}, ready.Reason)
	switch {
	case ready.True():
		return ingress.OK.Because("%s is ready", what)
	case released.False() && conditions["Remediated"].True():
		v = ingress.Failed.Because("%s failed and was rolled back: %s", what, released)
	case released.False():
		// This holds through every retry, while Ready comes and goes.
		v = ingress.Failed.Because("%s failed: %s", what, released)
	case ready.False() && failedAction, conditions["Stalled"].True():
		v = ingress.Failed.Because("%s failed: %s", what, cmp.Or(ready, conditions["Stalled"]))
	case ready.Status != "":
		v = ingress.Waiting.Because("%s is not ready: %s", what, ready)
	default:
		v = ingress.Waiting.Because("Flux has not reported on %s as it is now", what)
	}
	if strings.Contains(v.Message, "client rate limiter Wait") {
		v.Message += " (the rollout timed out)"
	}
	return v.WithHint("see `kubectl -n %s describe helmrelease %s`; `portctl revert COMMIT` takes a change back",
		o.Namespace, o.Name)
}

// mismatch is a way in which an ingress differs from the repo.
type mismatch struct {
	// leftOpen is a port that should be gone, and twin one whose number the ingress has on the other protocol.
	leftOpen, twin bool
}

// whyNotUpgraded says why a release that is ready has not changed the ingress. It is zero where it sees no reason.
func (d *deployers) whyNotUpgraded(s step, objects []*manifest.Object, m mismatch) (v ingress.Verdict) {
	o, found, _ := d.find(s.ID) // the release was judged before
	if !found {
		return v
	}
	r, _ := readFlux(o)
	reconcile := "`flux -n " + o.Namespace + " reconcile helmrelease " + o.Name + "`"
	for _, from := range r.Spec.ValuesFrom {
		// A generated name has a hash in the cluster, and starts an upgrade by itself.
		unwatched := func(o *manifest.Object) bool {
			return o.Kind == from.Kind && o.Name == from.Name &&
				o.Doc().Get("metadata", "labels", "reconcile.fluxcd.io/watch").Text() != "Enabled"
		}
		if slices.ContainsFunc(objects, unwatched) {
			return ingress.Waiting.Because("the %s does not watch its %s %s, and reads it only at its next interval",
				s.ID, from.Kind, from.Name).WithHint("hurry it: %s", reconcile)
		}
	}
	chart, upgrade := r.Spec.Chart.Spec, r.Spec.Upgrade.ServerSideApply
	switch install := r.Spec.Install.ServerSideApply; {
	case chart.SourceRef.Kind == "GitRepository" && len(chart.ValuesFiles) > 0 && chart.ReconcileStrategy != "Revision":
		return ingress.Waiting.Because("the %s reads its valuesFiles again only for a new chart version", s.ID).
			WithHint("set spec.chart.spec.reconcileStrategy to Revision")
	case upgrade == "enabled" || upgrade != "disabled" && install != nil && *install:
		return v
	case m.leftOpen:
		return ingress.Waiting.Because("under client-side apply, a port that a failed upgrade added is left behind").
			WithHint("map the port again, and unmap it once the %s is ready", s.ID)
	case m.twin:
		return ingress.Waiting.Because("under client-side apply, TCP and UDP on one number replace each other").
			WithHint("set spec.upgrade.serverSideApply to enabled, which needs Flux 2.8; then add --force to %s", reconcile)
	}
	return v
}
