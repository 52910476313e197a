package live

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
)

// appSources are an Application's sources. Those from one server can be compared as text, as their keys are in order.
type appSources struct{ Source, Sources json.RawMessage }

func (s appSources) text() []byte {
	if len(s.Sources) > len("null") {
		return s.Sources
	}
	return s.Source
}

type appRevisions struct {
	Revision  string
	Revisions []string
}

// commits returns those of the sources that are this repo. Without local, that is all that have a commit.
func (r appRevisions) commits(local []bool) (commits []string) {
	revisions := r.Revisions
	if len(revisions) == 0 {
		revisions = []string{r.Revision}
	}
	for i, revision := range revisions {
		if commit := commitOf(revision); commit != "" && (len(local) != len(revisions) || local[i]) {
			commits = append(commits, commit)
		}
	}
	return commits
}

type argoApp struct {
	Spec struct {
		appSources
		SyncPolicy struct{ Automated *struct{ Enabled *bool } }
	}
	Status struct {
		Sync struct {
			appRevisions
			Status     string
			ComparedTo appSources
		}
		Health         struct{ Status, Message string }
		Conditions     []struct{ Type, Message string }
		OperationState struct {
			Phase, Message string
			SyncResult     struct {
				appRevisions
				appSources
			}
		}
	}
}

// isCurrent reports whether a part of the status is about the sources as they are now.
func (a argoApp) isCurrent(s appSources) bool {
	return s.text() == nil || bytes.Equal(s.text(), a.Spec.text())
}

func (d *deployers) application(o ingress.LiveObject, written *manifest.Object) deployer {
	app, what := ingress.Decode[argoApp](o), "the Application "+o.FullName()
	sync, health, operation := app.Status.Sync, app.Status.Health, app.Status.OperationState
	var local []bool
	if i := slices.IndexFunc(d.cluster.Apps, func(a deploy.App) bool { return a.Object == written }); i >= 0 {
		for _, source := range d.cluster.Apps[i].Sources {
			local = append(local, source.Local)
		}
	}
	compared := sync.commits(local)
	// One that only installs a chart gets the change by its own spec.
	readsRepo := slices.Contains(local, true) || local == nil && len(compared) > 0
	automated := app.Spec.SyncPolicy.Automated != nil && (app.Spec.SyncPolicy.Automated.Enabled == nil || *app.Spec.SyncPolicy.Automated.Enabled)
	trouble := ""
	for _, c := range app.Status.Conditions {
		if strings.HasSuffix(c.Type, "Error") {
			trouble = ": " + ingress.Condition{Reason: c.Type, Message: c.Message}.String()
		}
	}
	return func(c change) (v ingress.Verdict) {
		hasAny := func(commits []string) (found bool, err error) {
			for _, commit := range commits {
				yes, problem := c.in(commit)
				found, err = found || yes, cmp.Or(err, problem)
			}
			return found || !readsRepo, err
		}
		at := short(cmp.Or(compared...))
		seen, err := hasAny(compared)
		tried, _ := hasAny(operation.SyncResult.commits(local))
		switch tried = tried && app.isCurrent(operation.SyncResult.appSources); {
		case !seen && err != nil:
			return unsure(err).Because("%s is at %s, and %v", what, at, err)
		case !seen:
			return ingress.Waiting.Because("%s is at %s, without the change%s", what, at, trouble).
				WithHint("wait longer with --timeout, or hurry it: `argocd app get %s --refresh`", o.Name)
		case sync.Status == "" || !app.isCurrent(sync.ComparedTo):
			v = ingress.Waiting.Because("Argo CD has not compared %s as it is now%s", what, trouble)
		case operation.Phase == "Running" && sync.Status != "Synced":
			v = ingress.Waiting.Because("%s is syncing: %s", what, operation.Message)
		case sync.Status != "Synced" && tried && (operation.Phase == "Failed" || operation.Phase == "Error"):
			v = ingress.Failed.Because("the sync of %s failed: %s", what, ingress.Condition{Message: operation.Message})
		case sync.Status == "OutOfSync" && !automated:
			// Somebody, or a later step of the pipeline, may still sync it.
			return ingress.Waiting.Because("%s is OutOfSync, and does not sync by itself", what).WithHint("sync it: `argocd app sync %s`", o.Name)
		case sync.Status != "Synced":
			v = ingress.Waiting.Because("%s is %s%s", what, cmp.Or(strings.Replace(sync.Status, "Unknown", "", 1), "not compared"), trouble)
		case health.Status == "Degraded":
			v = ingress.Failed.Because("%s is %s", what, ingress.Condition{Reason: health.Status, Message: health.Message})
		case health.Status != "Healthy":
			v = ingress.Waiting.Because("%s is synced, and its health is %s", what, cmp.Or(health.Status, "not known"))
		case readsRepo:
			return ingress.OK.Because("%s is synced to %s and healthy", what, at)
		default:
			return ingress.OK.Because("%s is synced and healthy", what)
		}
		return v.WithHint("see `argocd app get %s`", o.Name)
	}
}
