package traefik

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
)

const (
	crdProvider     = "kubernetesCRD"
	ingressProvider = "kubernetesIngress"
	gatewayProvider = "kubernetesGateway"
)

// provider is the part of Traefik that reads one family of routes from the cluster.
type provider struct {
	t    *traefik
	name string
}

func (t *traefik) crds() provider { return provider{t, crdProvider} }

func (t *traefik) gateways() provider { return provider{t, gatewayProvider} }

// option returns a setting, with a list's items joined by commas, and where it is set.
func (p provider) option(name string) (string, ingress.Spot) {
	value, n := p.t.argument("providers", p.name, name)
	if n == nil {
		n = p.t.values.Get("providers", p.name, name)
		var items []string
		for _, item := range n.Items() {
			items = append(items, item.Text())
		}
		value = cmp.Or(n.Text(), strings.Join(items, ","))
	}
	return value, chart.Spot("providers."+p.name+"."+name, n)
}

func (p provider) is(name string, byDefault bool) bool {
	value, _ := p.option(name)
	return value == "" && byDefault || slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(value))
}

func (p provider) enabled() bool {
	return p.is("enabled", p.name == crdProvider) ||
		p.name == gatewayProvider && helm.IsTrue(p.t.values.Get("experimental", gatewayProvider, "enabled")) && !p.t.version.from(listenersAreMap)
}

// hides returns the setting that keeps the provider from seeing a namespace, or zero.
func (p provider) hides(namespace string) ingress.Spot {
	watched, at := p.option("namespaces")
	if namespaced := p.t.values.Get("rbac", "namespaced"); watched == "" && helm.IsTrue(namespaced) {
		watched, at = p.t.namespace(), chart.Spot("rbac.namespaced", namespaced)
	}
	if watched == "" || namespace == "" || slices.Contains(strings.Split(watched, ","), namespace) {
		return ingress.Spot{}
	}
	return at
}

// selects applies the provider's label selector. One that cannot be read counts as a match.
func (p provider) selects(labels map[string]string) bool {
	selector, _ := p.option("labelSelector")
	if selector == "" {
		return true
	}
	object := yaml.NewMapRNode(nil)
	_ = object.SetLabels(labels) // an empty map takes any
	matches, err := object.MatchesLabelSelector(selector)
	return matches || err != nil
}

// wantedLabels returns the labels that the selector asks for by value.
func (p provider) wantedLabels() map[string]string {
	selector, _ := p.option("labelSelector")
	labels := map[string]string{}
	for term := range strings.SplitSeq(selector, ",") {
		if name, value, ok := strings.Cut(term, "="); ok && !strings.HasSuffix(name, "!") {
			labels[strings.TrimSpace(name)] = strings.Trim(value, "= ")
		}
	}
	return labels
}

func (t *traefik) class() string {
	class, _ := t.crds().option("ingressClass")
	return class
}

// passesOver says why Traefik does not read a route, or returns "".
func (t *traefik) passesOver(r *route) string {
	p := t.crds()
	switch class := r.class(); {
	case !p.enabled():
		return "providers." + crdProvider + " is off"
	case r.Group == oldAPIGroup && t.version.from(onlyNewGroup), r.Group == apiGroup && t.version.before(newGroup-1):
		return "this version of Traefik does not read the API group " + r.Group
	case class != t.class() && (t.class() != "" || class != "traefik"):
		return fmt.Sprintf("its ingress class is %q, and Traefik's is %q", class, t.class())
	case p.hides(r.namespace).What != "":
		return p.hides(r.namespace).What + " leaves out its namespace"
	case !p.selects(ingress.Strings(r.Doc().Get("metadata", "labels"))):
		return "its labels do not match providers." + crdProvider + ".labelSelector"
	}
	return ""
}

// namespace is where the chart puts its objects, or "" where the files do not say.
func (t *traefik) namespace() string {
	return cmp.Or(t.values.Get("namespaceOverride").Text(), t.Namespace)
}
