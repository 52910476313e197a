// Package traefik is Traefik's chart as an ingress. A mapping is an entry point in the chart's values, and a route to it.
package traefik

import (
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/gatewayapi"
	"portctl/pkg/internal/yamledit"
)

const (
	kindName       = "traefik"
	chartName      = "traefik"
	versionSetting = "chartVersion"
)

// Kind returns Traefik's chart. It has the settings and rules of Gateways for the one that the chart makes.
func Kind() ingress.Kind {
	return ingress.Kind{
		Name: kindName, Chart: chartName, Rules: rules(),
		Objects:  []string{"IngressRouteTCP", "IngressRouteUDP", "Middleware", middlewareKind},
		Settings: gatewayapi.Settings(settings()), Find: describeChart(load).Find, Listens: listens,
	}
}

// Proxies returns Traefik as it serves Gateways.
func Proxies() gatewayapi.Proxies { return gatewayapi.Proxies{For: proxyFor, Settings: settings()} }

func settings() []ingress.Setting {
	return []ingress.Setting{{
		Key: versionSetting, Flag: "chart-version", Usage: "the `VERSION` of Traefik's chart, where the repo does not show it",
		Parse: func(text string) (string, error) {
			if major, ok := exactMajor(text); !ok || major < oldestChart {
				return "", fault.New(fault.Usage, "it is not a version of Traefik's chart").
					WithHint("give the chart's version, such as 34.2.1, and not Traefik's own; `helm list -A` shows it")
			}
			return text, nil
		},
	}}
}

func describeChart(load func(*chart.Values) error) chart.Chart {
	telling := []string{"ingressRoute", "additionalArguments", "globalArguments", "tlsOptions", "tlsStore", "certificatesResolvers", "certResolvers"}
	return chart.Chart{
		Kind: kindName, Name: chartName, OtherWords: []string{"auth", "crd", "middleware", "hub", "mesh", "bouncer"},
		TellingKeys: append(telling, "providers", "ports"),
		OtherKeys:   []string{"deployment", "service", "gateway", "gatewayClass", "ingressClass", "hostNetwork", "logs", "log"},
		Resembles: func(values *yamledit.Node) bool {
			isEntryPoint := func(e yamledit.Entry) bool {
				_, builtIn := builtIn(anyVersion())[e.Key.Text()]
				return builtIn && e.Value.Kind() == yamledit.Map || e.Value.Get("exposedPort") != nil || e.Value.Get("expose") != nil
			}
			return slices.ContainsFunc(telling, func(key string) bool { return values.Get(key) != nil }) ||
				slices.ContainsFunc(values.Get("ports").Entries(), isEntryPoint) ||
				values.Get("providers", crdProvider) != nil || values.Get("providers", gatewayProvider) != nil
		},
		HasPorts: func(values *yamledit.Node) bool {
			return slices.ContainsFunc(values.Get("ports").Entries(), func(e yamledit.Entry) bool {
				_, builtIn := builtIn(anyVersion())[e.Key.Text()]
				return !builtIn
			})
		},
		Load: load,
	}
}
