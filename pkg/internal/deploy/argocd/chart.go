package argocd

import (
	"bytes"
	"path"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
)

// HoldsApplications reports whether the text of a file or template may hold an Application or an ApplicationSet.
func HoldsApplications(r *manifest.Reader, text []byte) bool {
	return bytes.Contains(text, []byte("argoproj.io/")) &&
		slices.ContainsFunc(r.Kinds(text), func(kind string) bool { return kind == "Application" || kind == "ApplicationSet" })
}

// BuildRootChart returns what a chart of Applications makes when it is installed by hand, with a values file.
func (a *ArgoCD) BuildRootChart(in *deploy.Cluster, dir string, valuesFile string) *manifest.Output {
	at := fault.Position{File: path.Join(dir, "Chart.yaml")}
	r := helm.Release{Name: path.Base(dir), Namespace: "argocd"}
	r.ID = manifest.ID{Kind: "chart", Name: r.Name}
	r.UseFolder(a.reader.Files, dir)
	if r.Chart.Dir == "" {
		return &manifest.Output{Unread: []manifest.Unread{manifest.UnreadAt(at, "it is no well-formed Chart.yaml")}}
	}
	if valuesFile != path.Join(dir, "values.yaml") {
		r.AddFile(a.reader.Files, valuesFile, valuesFile, at)
	}
	r.Add(helm.ValuesLayer{At: at}, nil)
	r.CannotSee("what the command line sets", at)
	return in.Install(r)
}
