package argocd

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// HoldsApplications reports whether the text of a file or template may hold an Application or an ApplicationSet.
func HoldsApplications(r *manifest.Reader, text []byte) bool {
	return bytes.Contains(text, []byte("argoproj.io/")) &&
		slices.ContainsFunc(r.Kinds(text), func(kind string) bool { return kind == "Application" || kind == "ApplicationSet" })
}

// BuildRootChart returns what a chart of Applications makes when it is installed by hand.
func (a *ArgoCD) BuildRootChart(dir string) *manifest.Output {
	app := deploy.App{Object: &manifest.Object{ID: manifest.ID{Name: path.Base(dir)}}, Namespace: "argocd"}
	out := a.buildChart(dir, app, nil)
	setDefaultNamespace(out, app.Namespace)
	return out
}

// buildChart returns the plain YAML among a chart's templates. Of the others it renders only those
// that make Applications, since without them nothing else could be found.
func (a *ArgoCD) buildChart(dir string, app deploy.App, helm *yamledit.Node) *manifest.Output {
	out := &manifest.Output{}
	var helpers, rendered []string
	for _, file := range a.reader.Files.Below(path.Join(dir, "templates")) {
		if name := path.Base(file); name[0] == '_' {
			helpers = append(helpers, file)
			continue
		} else if name[0] == '.' || !repofiles.IsYAML(file) {
			continue
		}
		text, _ := a.reader.Files.Read(file)
		switch start := bytes.Index(text, []byte("{{")); {
		case start < 0:
			a.reader.Read(file, out)
		case HoldsApplications(a.reader, text):
			rendered = append(rendered, file)
		case a.reader.MayHoldWanted(text):
			at := fault.Position{File: file, Line: 1 + bytes.Count(text[:start], []byte("\n"))}
			entry := manifest.UnreadAt(at, "it is a Helm template, which portctl does not render")
			entry.Err = repofiles.Template(at)
			out.Unread = append(out.Unread, entry)
		}
	}
	if len(rendered) == 0 {
		return out
	}
	engine := newEngine()
	for _, file := range helpers {
		if a.reader.Ready(file) {
			text, _ := a.reader.Files.Read(file)
			_ = engine.define(file, string(text)) // A template that needs it fails in turn.
		}
	}
	chart := a.valuesFile(path.Join(dir, "Chart.yaml"))
	values, _ := plainValue(a.values(dir, helm)).(map[string]any)
	data := map[string]any{
		"Values":  values,
		"Release": map[string]any{"Name": cmp.Or(helm.Get("releaseName").Text(), app.Object.Name), "Namespace": app.Namespace, "Service": "Helm"},
		"Chart":   map[string]any{"Name": chart.Get("name").Text(), "Version": chart.Get("version").Text(), "AppVersion": chart.Get("appVersion").Text()},
	}
	for _, file := range rendered {
		out.Files = append(out.Files, file)
		if err := a.renderTemplate(engine, file, data, out); err != nil {
			entry := manifest.UnreadAt(fault.Position{File: file}, "it is a Helm template that portctl cannot render: %v", err)
			entry.Err = repofiles.Template(fault.Position{File: file})
			out.Unread = append(out.Unread, entry)
		}
	}
	return out
}

func (a *ArgoCD) renderTemplate(engine *engine, file string, data map[string]any, out *manifest.Output) error {
	text, _ := a.reader.Files.Read(file)
	rendered, err := engine.renderText(strings.TrimPrefix(string(text), "\ufeff"), data)
	if err != nil {
		return err
	}
	parsed, err := yamledit.Parse("", []byte(strings.ReplaceAll(rendered, "<no value>", "")))
	if err != nil {
		return err
	}
	// The rendered lines are not the file's, so all nodes stand for its first.
	start, err := yamledit.Parse(file, []byte("~"))
	if err != nil {
		return err
	}
	for _, head := range repofiles.HeadsOf(parsed.Docs(), nil) {
		doc := yamledit.Trace(head.Root, nil, nil, start.Docs()[0])
		o := manifest.New(doc, doc)
		o.Templated = true
		out.Objects = append(out.Objects, o)
	}
	return nil
}

// values returns those that a chart's templates are rendered with.
func (a *ArgoCD) values(dir string, helm *yamledit.Node) *yamledit.Node {
	layers := []*yamledit.Node{a.valuesFile(path.Join(dir, "values.yaml"))}
	for _, item := range helm.Get("valueFiles").Items() {
		file := path.Join(dir, item.Text())
		if ref, name, _ := strings.Cut(item.Text(), "/"); ref == "" || ref[0] == '$' {
			file = name
		}
		layers = append(layers, a.valuesFile(file))
	}
	inline := helm.Get("valuesObject")
	if inline == nil {
		inline, _, _ = manifest.Embedded(helm.Get("values"))
	}
	layers = append(layers, inline)
	for _, parameter := range helm.Get("parameters").Items() {
		if value, err := manifest.ParseAt(parameter, parameter.Get("value").Text()); err == nil {
			layers = append(layers, yamledit.Nest(parameter, strings.Split(parameter.Get("name").Text(), "."), value))
		}
	}
	var values *yamledit.Node
	for _, layer := range layers {
		if layer.Kind() == yamledit.Map {
			values = yamledit.Overlay(values, layer)
		}
	}
	return values
}

func (a *ArgoCD) valuesFile(file string) *yamledit.Node {
	if !a.reader.Files.Has(file) || !a.reader.Ready(file) {
		return nil
	}
	root, _ := a.reader.Files.Values(file)
	return root
}
