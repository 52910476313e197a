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

// Destination returns the name of the cluster that an Application deploys to. secrets may describe clusters.
func Destination(app *manifest.Object, secrets []*manifest.Object) string {
	destination := app.Doc().Get("spec", "destination")
	name, server := destination.Get("name").Text(), destination.Get("server").Text()
	for _, c := range describedClusters(secrets) {
		if c.name != "" && (name == "" && c.server == server || name == c.name) {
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
		app.Sources = append(app.Sources, a.source(o, node, out))
	}
	for _, source := range app.Sources {
		if source.Node.Get("chart").Text() == "" && source.Node.Get("path").Text() != "" {
			built := a.buildSource(app, source)
			setDefaultNamespace(built, app.Namespace)
			dropReplaced(out, built.Objects)
			out.Append(built)
		}
	}
	out.SetAppliedBy(o)
	return app, out
}

// dropReplaced takes out the objects that a later source of the Application makes again.
func dropReplaced(out *manifest.Output, later []*manifest.Object) {
	if len(out.Objects) == 0 {
		return
	}
	files := map[manifest.ID]string{}
	for _, o := range later {
		files[o.ID] = o.File()
	}
	out.Objects = slices.DeleteFunc(out.Objects, func(o *manifest.Object) bool {
		by, replaced := files[o.ID]
		if replaced {
			out.PassOver(o.File(), "a later source of its Argo CD Application replaces the %s with the one in %s", o.ID, by)
		}
		return replaced
	})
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
	asked := askedBuilders(node)
	switch {
	case !source.Local:
		from := manifest.Remote{
			URL: manifest.WithoutLogin(node.Get("repoURL").Text()), Ref: node.Get("targetRevision").Text(),
			Path: node.Get("path").Text(), At: folder.At,
		}
		out.SkipRemote(from, folder.At, "%s deploys %s of %s, which is not this repo", folder.What, from.Path, from.URL)
		return out
	case !a.reader.IsFolder(source.Dir):
		out.Skip(folder.At, "%s deploys %s, which does not exist", folder.What, source.Dir)
		return out
	case len(asked) > 1:
		out.Skip(folder.At, "%s sets both %s and %s, which Argo CD refuses", folder.What, asked[0], asked[1])
		return out
	case source.IsChart:
		// Its objects come with its release.
	case a.builder(source) == byKustomize:
		settings := node.Get("kustomize")
		folder.PatchesIn, folder.PatchesAt = node, []string{"kustomize", "patches"}
		out = kustomize.Build(a.reader, source.Dir, kustomize.Options{
			Namespace: settings.Get("namespace"), NamePrefix: settings.Get("namePrefix"), NameSuffix: settings.Get("nameSuffix"),
			Patches: settings.Get("patches"), Components: settings.Get("components"),
			IgnoreMissingComponents: settings.Get("ignoreMissingComponents").Text() == "true",
		})
		if a.reader.Files.Has(path.Join(source.Dir, "Chart.yaml")) {
			out.PassOver(path.Join(source.Dir, "values.yaml"), "%s builds its folder with Kustomize, and not with Helm", folder.What)
		}
	default:
		folder.Takes = a.readDirectory(source.Dir, node.Get("directory"), out)
	}
	if slices.Contains(asked, byPlugin) {
		// The reason names no app, so that those of one ApplicationSet are one line.
		entry := manifest.UnreadAt(folder.At, "it uses a plugin of Argo CD, which portctl does not run; the app's files were read as they are")
		entry.Below = source.Dir
		out.Unread = append(out.Unread, entry)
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
	for _, name := range a.reader.Files.WithLinks(dir) {
		switch file := a.reader.Files.Resolve(name); {
		case !takes(name) || !a.reader.Files.Has(file) || kustomize.IsFile(name):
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
