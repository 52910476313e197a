package helm

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm/apptemplate"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

const appTemplateName = "app-template"

func (r *Release) isAppTemplate() bool {
	// A source that is not in the repo shows only its own name.
	named := r.Chart.Is(appTemplateName) || r.Chart.Origin == Referenced && strings.Contains(r.Chart.Name, appTemplateName)
	return named && (r.Values.Get("controllers") != nil || strings.Contains(r.Chart.Repository, "bjw-s"))
}

// appTemplateOutput is what one release of that chart makes, with what it asked of the cluster.
type appTemplateOutput struct {
	manifest.Output
	ok     bool
	served map[string]bool
}

// appTemplate returns the objects of bjw-s's chart, whose values say all.
func (r *Renderer) appTemplate(job Job) ([]*manifest.Object, bool) {
	if !job.isAppTemplate() {
		return nil, false
	}
	type appTemplateOf struct {
		name, namespace, version string
		values                   *yamledit.Node
	}
	key := appTemplateOf{job.Name, job.Namespace, job.Chart.Version, job.Values}
	known := manifest.Keep(r.reader, key, func() *[]appTemplateOutput { return new([]appTemplateOutput) })
	i := slices.IndexFunc(*known, job.isServedAlike)
	if i < 0 {
		i, *known = len(*known), append(*known, job.appTemplateOutput())
	}
	made := (*known)[i]
	return made.Clone().Objects, made.ok
}

func (job Job) appTemplateOutput() appTemplateOutput {
	made := appTemplateOutput{served: map[string]bool{}}
	docs, ok := apptemplate.Objects(apptemplate.Release{
		Name: job.Name, Namespace: job.Namespace, Version: job.Chart.Version, Values: job.Values,
		Serves: func(api string) bool {
			made.served[api] = job.serves(api)
			return made.served[api]
		},
	})
	made.ok = ok
	for _, doc := range docs {
		doc = yamledit.Placed(doc, (*yamledit.Node).Position)
		o := manifest.New(doc, doc)
		o.Templated, o.Chart = true, appTemplateName
		o.Namespace = cmp.Or(o.Namespace, job.Namespace)
		made.Objects = append(made.Objects, o)
	}
	return made
}

func (job Job) serves(api string) bool {
	return slices.Contains(job.APIs(func(group string) bool { return strings.HasPrefix(api, group+"/") }), api)
}

func (job Job) isServedAlike(made appTemplateOutput) bool {
	for api, served := range made.served {
		if job.serves(api) != served {
			return false
		}
	}
	return true
}
