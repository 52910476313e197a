package cluster

import (
	_ "embed"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/template"

	"gopkg.in/yaml.v3"

	at "portctl/pkg/internal/testkit/accesstest"
)

// standInVersion is the release of Traefik's chart whose values the stand-in reads.
const standInVersion = "41.3.0"

//go:embed standin.yaml.tmpl
var standIn string

// chartFolder is that of Traefik's real chart, or empty.
func chartFolder() string { return os.Getenv("TRAEFIK_CHART") }

// ChartVersion returns the version of Traefik's chart that a repo's HelmRelease should name.
func ChartVersion(t *testing.T) string {
	t.Helper()
	if chartFolder() == "" {
		return standInVersion
	}
	var chart struct{ Version string }
	at.Check(t, yaml.Unmarshal([]byte(at.Read(t, filepath.Join(chartFolder(), "Chart.yaml"))), &chart))
	return chart.Version
}

// installTraefikCRDs takes the real chart's, or else ones without a schema.
func (c *Cluster) installTraefikCRDs(t *testing.T) {
	t.Helper()
	if chartFolder() == "" {
		c.InstallKinds(t, "traefik.io/v1alpha1", "IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "Middleware", "MiddlewareTCP",
			"ServersTransport", "ServersTransportTCP", "TLSOption", "TLSStore", "TraefikService")
		return
	}
	files, err := filepath.Glob(filepath.Join(chartFolder(), "crds", "traefik.*.yaml"))
	at.Check(t, err)
	var crds []Manifest
	for _, file := range files {
		crds = append(crds, Manifests(t, at.Read(t, file))...)
	}
	c.InstallCRDs(t, crds)
}

// helmRelease is one of Flux's.
type helmRelease struct {
	Metadata Metadata
	Spec     struct {
		Chart  struct{ Spec struct{ Chart string } }
		Values yaml.Node
	}
}

// render returns the objects of a release of Traefik.
func (r helmRelease) render(t *testing.T) []Manifest {
	t.Helper()
	if chartFolder() == "" {
		return Manifests(t, r.renderStandIn(t))
	}
	values, err := yaml.Marshal(&r.Spec.Values)
	at.Check(t, err)
	text, err := Run(t, string(values), "helm", "template", r.Metadata.Name, chartFolder(), "--namespace", r.Metadata.Namespace, "--values", "-")
	at.Check(t, err)
	all := Manifests(t, text)
	for i := range all {
		all[i].Metadata.Namespace = r.Metadata.Namespace
	}
	return all
}

// chartValues are those that the stand-in reads.
type chartValues struct {
	Ports     map[string]chartPort
	Service   struct{ Spec struct{ Type string } }
	Providers struct {
		KubernetesGateway struct {
			Enabled             bool
			ExperimentalChannel bool `yaml:"experimentalChannel"`
		} `yaml:"kubernetesGateway"`
	}
	Gateway struct {
		Enabled   bool
		Listeners map[string]chartListener
	}
}

type chartPort struct {
	Port          int
	ExposedPort   int `yaml:"exposedPort"`
	NodePort      int `yaml:"nodePort"`
	Protocol      string
	Expose        struct{ Default bool }
	ProxyProtocol struct {
		Insecure   bool
		TrustedIPs []string `yaml:"trustedIPs"`
	} `yaml:"proxyProtocol"`
}

type chartListener struct {
	Port                     int
	Protocol, Hostname, Mode string
	NamespacePolicy          struct {
		From     string
		Selector struct {
			MatchLabels map[string]string `yaml:"matchLabels"`
		}
	} `yaml:"namespacePolicy"`
}

// chartDefaults are replaced by a release's values one whole port or listener at a time.
const chartDefaults = `
ports:
  web: {port: 8000, exposedPort: 80, protocol: TCP, expose: {default: true}}
  websecure: {port: 8443, exposedPort: 443, protocol: TCP, expose: {default: true}}
  traefik: {port: 8080, protocol: TCP}
  metrics: {port: 9100, protocol: TCP}
service: {spec: {type: LoadBalancer}}
gateway:
  enabled: true
  listeners:
    web: {port: 8000, protocol: HTTP}
`

func (r helmRelease) renderStandIn(t *testing.T) string {
	t.Helper()
	var values chartValues
	at.Check(t, yaml.Unmarshal([]byte(chartDefaults), &values))
	at.Check(t, r.Spec.Values.Decode(&values))
	parsed, err := template.New("").Funcs(template.FuncMap{"lower": strings.ToLower, "join": strings.Join}).Parse(standIn)
	at.Check(t, err)
	var text strings.Builder
	at.Check(t, parsed.Execute(&text, struct {
		Metadata
		chartValues
	}{r.Metadata, values}))
	return text.String()
}
