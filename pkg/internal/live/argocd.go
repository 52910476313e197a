package live

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/yamledit"
)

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
		SyncPolicy struct{ Automated *struct{ Enabled *bool } }
	}
	Status struct {
		Sync struct {
			appRevisions
			Status string
		}
		Health         struct{ Status, Message string }
		Resources      []appResource
		Conditions     []struct{ Type, Message string }
		OperationState struct {
			Phase, Message string
			SyncResult     appRevisions
		}
	}
}

// appResource is an object that an Application manages.
type appResource struct {
	manifest.ID
	Status          string
	RequiresPruning bool
}

// about returns the resources that are among some objects of the repo.
func (a argoApp) about(objects []*manifest.Object) []appResource {
	return slices.DeleteFunc(slices.Clone(a.Status.Resources), func(r appResource) bool {
		return !slices.ContainsFunc(objects, func(o *manifest.Object) bool {
			return o.Kind == r.Kind && o.Name == r.Name && (o.Namespace == "" || o.Namespace == r.Namespace)
		})
	})
}

// isCurrent reports whether a part of an Application's status is about its sources as they are now.
func isCurrent(app *yamledit.Node, path ...string) bool {
	spec, status, field := app.Get("spec"), app.Get("status").Get(path...), "source"
	if len(spec.Get("sources").Items()) > 0 {
		field = "sources"
	}
	return status.Get(field) == nil || spec.Get(field) == nil || sameFields(spec, status, field)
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
	doc := document(o)
	comparedNow, triedNow := isCurrent(doc, "sync", "comparedTo"), isCurrent(doc, "operationState", "syncResult")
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
		// The Application's own status covers all its objects, of which most have nothing to do with the port.
		own := app.about(c.objects)
		behind := slices.IndexFunc(own, func(r appResource) bool { return r.Status != "Synced" })
		installs := slices.Contains(c.objects, written) || written == nil
		arrived := behind < 0 && (c.works || len(own) > 0 && !installs)
		switch {
		case !seen && err != nil:
			return unsure(err).Because("%s is at %s, and %v", what, at, err)
		case !seen:
			return ingress.Waiting.Because("%s is at %s, without the change%s", what, at, trouble).
				WithHint("wait longer with --timeout, or hurry it: `argocd app get %s --refresh`", o.Name)
		case sync.Status == "" || !comparedNow:
			v = ingress.Waiting.Because("Argo CD has not compared %s as it is now%s", what, trouble)
		case arrived && (sync.Status == "OutOfSync" || sync.Status == "Synced" && health.Status != "Healthy"):
			return ingress.OK.Because("%s has what the port needs, though as a whole it is %s and %s",
				what, sync.Status, cmp.Or(health.Status, "of unknown health"))
		case behind >= 0 && own[behind].RequiresPruning && operation.Phase != "Running":
			return ingress.Waiting.Because("%s has not pruned the %s", what, own[behind].ID).
				WithHint("prune it: `argocd app sync %s --prune`", o.Name)
		case operation.Phase == "Running" && sync.Status != "Synced":
			v = ingress.Waiting.Because("%s is syncing: %s", what, operation.Message)
		case sync.Status != "Synced" && tried && triedNow && (operation.Phase == "Failed" || operation.Phase == "Error"):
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
