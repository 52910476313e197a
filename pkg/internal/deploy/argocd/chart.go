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

// rootRelease returns a chart of Applications as it is installed by hand, with a values file.
func (a *ArgoCD) rootRelease(dir, valuesFile string) helm.Release {
	at := fault.Position{File: path.Join(dir, "Chart.yaml")}
	r := helm.Release{Name: path.Base(dir), Namespace: "argocd"}
	r.ID = manifest.ID{Kind: "chart", Name: r.Name}
	r.UseFolder(a.reader.Files, dir)
	if valuesFile != path.Join(dir, "values.yaml") {
		r.AddFile(a.reader.Files, valuesFile, valuesFile, at)
	}
	r.Add(helm.ValuesLayer{At: at}, nil)
	r.CannotSee("what the command line sets", at)
	return r
}

// installer returns the function that installs such a chart with the i-th of the values files.
func (a *ArgoCD) installer(dir string, valuesFiles []string) func(in *deploy.Cluster, i int) *manifest.Output {
	var releases []helm.Release
	return func(in *deploy.Cluster, i int) *manifest.Output {
		if releases == nil {
			for _, file := range valuesFiles {
				releases = append(releases, a.rootRelease(dir, file))
			}
			in.RenderAhead(releases...)
		}
		return in.Install(releases[i])
	}
}
