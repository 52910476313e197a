package kindtest

import (
	"fmt"
	"strings"
)

const repoURL = "https://git.example.com/platform/fleet.git"

// layout is a subject as one deployer gets it. Each has the Services db/postgres and dns/coredns too.
type layout struct {
	name  string
	files map[string]string
}

func (s Subject) layouts() []layout {
	all := []layout{s.loose(), s.kustomize(), s.flux(), s.argoCD(), s.k3s()}
	if s.Chart != "" {
		all = append(all, s.argoCDValuesFile())
	}
	return all
}

func (s Subject) loose() layout {
	files := map[string]string{}
	if s.IP != "" {
		files = apps("", false)
	}
	files["ingress.yaml"] = documents(s.helmRelease(), s.Manifests)
	return layout{"loose", files}
}

func (s Subject) kustomize() layout {
	files := apps("base/", true)
	files["base/ingress/ingress.yaml"] = documents(s.helmRelease(), s.Manifests)
	files["base/ingress/kustomization.yaml"] = "namespace: " + Namespace + "\nresources:\n  - ingress.yaml\n"
	files["overlays/prod/kustomization.yaml"] = "resources:\n  - ../../base/ingress\n  - ../../base/db\n  - ../../base/dns\n"
	return layout{"kustomize", files}
}

func (s Subject) flux() layout {
	apply := func(name, dir, more string) string {
		return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", name) +
			"spec:\n  path: ./" + dir + "\n  sourceRef:\n    kind: GitRepository\n    name: flux-system\n" + more
	}
	files := apps("apps/", true)
	files["clusters/prod/flux-system/gotk-sync.yaml"] = documents(
		object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", "flux-system")+"spec:\n  url: "+repoURL+"\n",
		apply("flux-system", "clusters/prod", ""))
	files["clusters/prod/apps.yaml"] = documents(
		apply("ingress", "infrastructure/ingress", "  targetNamespace: "+Namespace+"\n"), apply("db", "apps/db", ""), apply("dns", "apps/dns", ""))
	files["infrastructure/ingress/ingress.yaml"] = documents(s.helmRelease(), s.Manifests)
	return layout{"flux", files}
}

func (s Subject) argoCD() layout {
	files := s.argoCDFolders()
	if s.Chart != "" {
		files["argocd/ingress.yaml"] = application(s.Name, Namespace, "source:\n"+indent(s.chartSource()+"helm:\n  valuesObject:\n"+indent(s.Values, 4), 2))
	}
	return layout{"argocd", files}
}

func (s Subject) argoCDValuesFile() layout {
	files := s.argoCDFolders()
	files["values/ingress.yaml"] = s.Values
	files["argocd/ingress.yaml"] = application(s.Name, Namespace, "sources:\n  - repoURL: "+repoURL+"\n    ref: values\n  - helm:\n"+
		"      valueFiles:\n        - $values/values/ingress.yaml\n"+indent(s.chartSource(), 4))
	return layout{"argocd-values-file", files}
}

func (s Subject) argoCDFolders() map[string]string {
	folder := func(name, namespace, dir string) string {
		return application(name, namespace, "source:\n  repoURL: "+repoURL+"\n  path: "+dir+"\n")
	}
	files := apps("apps/", false)
	files["argocd/apps.yaml"] = documents(folder("db", "db", "apps/db"), folder("dns", "dns", "apps/dns"))
	if s.Manifests != "" {
		files["apps/ingress/ingress.yaml"] = s.Manifests
		files["argocd/manifests.yaml"] = folder("ingress-manifests", Namespace, "apps/ingress")
	}
	return files
}

func (s Subject) k3s() layout {
	const dir = "k3s/manifests/"
	files := apps(dir, false)
	chart := func(name, spec string) string {
		return object("helm.cattle.io/v1", "HelmChart", Namespace, name) + "spec:\n" + indent(spec, 2)
	}
	release := ""
	if s.Chart != "" {
		release = chart(s.Name, fmt.Sprintf("repo: %s\nchart: %s\nversion: %s\nvaluesContent: |\n%s", s.Repository, s.Chart, s.Version, indent(s.Values, 2)))
	}
	files[dir+"ingress.yaml"] = documents(release, s.Manifests)
	return layout{"k3s", files}
}

func (s Subject) helmRelease() string {
	if s.Chart == "" {
		return ""
	}
	return documents(
		object("source.toolkit.fluxcd.io/v1", "HelmRepository", Namespace, "charts")+"spec:\n  url: "+s.Repository+"\n",
		object("helm.toolkit.fluxcd.io/v2", "HelmRelease", Namespace, s.Name)+fmt.Sprintf(
			"spec:\n  chart:\n    spec:\n      chart: %s\n      version: %s\n      sourceRef:\n        kind: HelmRepository\n        name: charts\n  values:\n%s",
			s.Chart, s.Version, indent(s.Values, 4)))
}

func (s Subject) chartSource() string {
	return fmt.Sprintf("repoURL: %s\nchart: %s\ntargetRevision: %s\n", s.Repository, s.Chart, s.Version)
}

func application(name, namespace, source string) string {
	return object("argoproj.io/v1alpha1", "Application", "argocd", name) +
		"spec:\n  syncPolicy:\n    automated: {prune: true}\n" +
		"  destination:\n    server: https://kubernetes.default.svc\n    namespace: " + namespace + "\n" + indent(source, 2)
}

func apps(dir string, kustomized bool) map[string]string {
	files := map[string]string{
		dir + "db/service.yaml":  object("v1", "Service", "db", "postgres") + "spec:\n  selector: {app: postgres}\n  ports:\n    - port: 5432\n    - port: 5433\n",
		dir + "dns/service.yaml": object("v1", "Service", "dns", "coredns") + "spec:\n  selector: {app: coredns}\n  ports:\n    - port: 53\n      protocol: UDP\n    - port: 853\n",
	}
	if kustomized {
		for _, app := range []string{"db", "dns"} {
			files[dir+app+"/kustomization.yaml"] = "namespace: " + app + "\nresources:\n  - service.yaml\n"
		}
	}
	return files
}

func object(apiVersion, kind, namespace, name string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  namespace: %s\n", apiVersion, kind, name, namespace)
}

// documents joins those that are not empty.
func documents(texts ...string) string {
	joined := ""
	for _, text := range texts {
		if joined != "" && text != "" {
			joined += "---\n"
		}
		joined += text
	}
	return joined
}

func indent(text string, width int) string {
	var indented strings.Builder
	for line := range strings.Lines(text) {
		indented.WriteString(strings.Repeat(" ", width) + line)
	}
	return indented.String()
}
