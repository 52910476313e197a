// Package argocd works out what Argo CD's Applications and ApplicationSets deploy.
package argocd

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

// InCluster is the destination that is the cluster in which Argo CD runs.
const InCluster = "in-cluster"

// IsApplication reports whether the object is an Application.
func IsApplication(o *manifest.Object) bool {
	return o.Kind == "Application" && o.Group == "argoproj.io"
}

// IsApplicationSet reports whether the object is an ApplicationSet.
func IsApplicationSet(o *manifest.Object) bool {
	return o.Kind == "ApplicationSet" && o.Group == "argoproj.io"
}

func sourcesOf(spec *yamledit.Node) []*yamledit.Node {
	if sources := spec.Get("sources").Items(); len(sources) > 0 {
		return sources
	}
	if source := spec.Get("source"); source.Kind() == yamledit.Map {
		return []*yamledit.Node{source}
	}
	return nil
}

// Destination returns the name of the cluster that an Application deploys to. secrets may describe clusters.
func Destination(app *manifest.Object, secrets []*manifest.Object) string {
	destination := app.Doc().Get("spec", "destination")
	name, server := destination.Get("name").Text(), destination.Get("server").Text()
	for _, c := range knownClusters(secrets) {
		if name == "" && c.server == server || name == c.name {
			name, server = c.name, c.server
		}
	}
	if name+server == "" || strings.HasPrefix(server, inClusterServer) {
		return InCluster
	}
	host := manifest.WithoutLogin(server)
	return cmp.Or(name, strings.Trim(strings.TrimPrefix(host, "https://"), "/"))
}

// Build returns what an Application deploys from this repo.
func (a *ArgoCD) Build(o *manifest.Object) (deploy.App, *manifest.Output) {
	spec := o.Doc().Get("spec")
	app, out := deploy.App{Object: o, Namespace: spec.Get("destination", "namespace").Text()}, &manifest.Output{Files: []string{o.File()}}
	a.learn(evidenceIn(spec))
	for _, node := range sourcesOf(spec) {
		source := deploy.AppSource{Node: node, Local: node.Get("chart") == nil && a.isOwn(node.Get("repoURL").Text())}
		if source.Local {
			source.Dir, source.Local = manifest.Join(".", node.Get("path").Text())
			source.IsChart = source.Local && node.Get("path").Text() != "" && node.Get("directory") == nil &&
				node.Get("kustomize") == nil && a.reader.Files.Has(path.Join(source.Dir, "Chart.yaml"))
		}
		app.Sources = append(app.Sources, source)
	}
	for _, source := range app.Sources {
		if source.Node.Get("chart") == nil && source.Node.Get("path").Text() != "" {
			out.Append(a.buildSource(app, source))
		}
	}
	setDefaultNamespace(out, app.Namespace)
	out.SetAppliedBy(o)
	return app, out
}

func setDefaultNamespace(out *manifest.Output, namespace string) {
	for _, o := range out.Objects {
		if o.Namespace == "" && !kustomize.IsClusterScoped(o) {
			o.Rename(namespace, o.Name)
		}
	}
	for _, chart := range out.Charts {
		chart.Namespace = cmp.Or(chart.Namespace, namespace)
	}
}

func (a *ArgoCD) buildSource(app deploy.App, source deploy.AppSource) *manifest.Output {
	out, node := &manifest.Output{}, source.Node
	folder := &manifest.Folder{Path: source.Dir, What: "the Argo CD Application " + app.Object.FullName(), At: node.Position()}
	hasKustomization := kustomize.FileIn(a.reader, source.Dir) != ""
	switch {
	case !source.Local:
		out.Remotes = append(out.Remotes, manifest.Remote{
			URL: manifest.WithoutLogin(node.Get("repoURL").Text()), Ref: node.Get("targetRevision").Text(),
			Path: node.Get("path").Text(), At: folder.At,
		})
		out.Skip(folder.At, "%s deploys %s of %s, which is not this repo", folder.What, node.Get("path").Text(), manifest.WithoutLogin(node.Get("repoURL").Text()))
		return out
	case !a.reader.IsFolder(source.Dir):
		out.Skip(folder.At, "%s deploys %s, which does not exist", folder.What, source.Dir)
		return out
	case source.IsChart:
		out = a.buildChart(source.Dir, app, node.Get("helm"))
	case hasKustomization && node.Get("directory") == nil:
		settings := node.Get("kustomize")
		out = kustomize.Build(a.reader, source.Dir, kustomize.Options{
			Namespace: settings.Get("namespace"), NamePrefix: settings.Get("namePrefix"), NameSuffix: settings.Get("nameSuffix"),
			Patches: settings.Get("patches"), Components: settings.Get("components"),
		})
	case node.Get("plugin") != nil:
		out.Skip(folder.At, "%s uses a plugin, which portctl does not run; its files were read as they are", folder.What)
		a.readDirectory(source.Dir, nil, out)
	default:
		folder.Takes = a.readDirectory(source.Dir, node.Get("directory"), out)
	}
	out.SetFolder(folder)
	return out
}

// readDirectory adds the manifests of a directory app to out, and returns the test for the files that it takes.
func (a *ArgoCD) readDirectory(dir string, settings *yamledit.Node, out *manifest.Output) func(string) bool {
	include, exclude := compileGlob(cmp.Or(settings.Get("include").Text(), "*")), compileGlob(settings.Get("exclude").Text())
	recurse := settings.Get("recurse").Text() == "true"
	takes := func(file string) bool {
		name, _ := manifest.Within(dir, file)
		return slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name)) &&
			(recurse || !strings.Contains(name, "/")) && include(name) && !exclude(name)
	}
	for _, file := range a.reader.Files.Below(dir) {
		switch {
		case !takes(file) || kustomize.IsFile(file):
		case path.Ext(file) == ".jsonnet":
			out.Skip(fault.Position{File: file}, "it is Jsonnet, which portctl does not run")
		case a.reader.Ready(file):
			if text, _ := a.reader.Files.Read(file); !bytes.Contains(text, []byte("+argocd:skip-file-rendering")) {
				a.reader.Read(file, out)
			}
		}
	}
	return takes
}

// compileGlob returns the test for a pattern in which * crosses folders. A malformed one matches nothing, as in Argo CD.
func compileGlob(pattern string) func(string) bool {
	compiled, err := glob.Compile(pattern)
	return func(name string) bool { return err == nil && pattern != "" && compiled.Match(name) }
}
