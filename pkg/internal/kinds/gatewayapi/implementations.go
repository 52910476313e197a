package gatewayapi

import "portctl/pkg/internal/ports"

// implementation is what portctl knows of one controller of Gateways.
type implementation struct {
	name, controllerName string
	// classes are the usual names of its GatewayClass.
	classes []string
	// chart and image install it. tagValue is the chart's value for the image's tag, and classValue that for the class's name.
	chart, image, tagValue, classValue string
	// chartVersions gives its version by the chart's major version, newest first, where the two are not the same.
	chartVersions []chartVersion
	// bundlesCRDs says that its chart installs the CRDs of all routes.
	bundlesCRDs bool

	// routes is by the listener's protocol.
	routes map[string]routeSupport
	// followsCRDs says that it still reads v1alpha2 where the CRDs do not serve v1.
	followsCRDs bool
	// alphaValues are the chart's values of which one must be on for a route that it reads as v1alpha2.
	alphaValues []string
	// hostNetworkValue is the chart's value with which it refuses TCP and UDP routes.
	hostNetworkValue string

	// needsEntryPoints says that a listener only names a port that its pods must have already.
	needsEntryPoints bool
	// readsEnvoyProxy says that an EnvoyProxy describes its Service, whose externalIPs are the Gateway's addresses.
	readsEnvoyProxy bool

	own []ownPort
	// pods says where those of a Gateway run, and podLabel is their label that has the Gateway's name.
	pods     podPlace
	podLabel string
	// noExternalNames says that it takes no ExternalName Service as a backend.
	noExternalNames bool
	// lowPortShift is added to a port below 1024 in the pod.
	lowPortShift ports.Port
	// udpBreaksWeb says that a UDP listener invalidates the HTTP, HTTPS and TLS listeners of its number.
	udpBreaksWeb bool
	// pairsSince is the first version in which TCP and UDP share a number.
	pairsSince version
	// overlapConflictsSince is the first in which an HTTPS and a TLS listener on one port conflict if a name fits both.
	overlapConflictsSince version
}

type chartVersion struct {
	major      int
	controller version
}

// routeSupport says from which versions on a controller reads a kind of route at all, and as v1.
type routeSupport struct{ since, v1Since version }

type ownPort struct {
	port ports.Port
	use  string
	// optional marks one that a setting frees.
	optional bool
	// udpToo says that the number is refused for UDP as well.
	udpToo bool
}

type podPlace int

const (
	noPodsKnown podPlace = iota
	besideGateway
	besideController
)

const gatewayNameLabel = group + "/gateway-name"

func implementations() []implementation {
	always, never := version{0, 0, 1}, neverVersion()
	return []implementation{{
		name: "Envoy Gateway", controllerName: "gateway.envoyproxy.io/gatewayclass-controller", classes: []string{"eg", "envoy", "envoy-gateway"},
		chart: "gateway-helm", image: "envoyproxy/gateway", bundlesCRDs: true,
		routes: map[string]routeSupport{"TCP": {v1Since: version{1, 9}}, "UDP": {v1Since: version{1, 9}}, "TLS": {v1Since: version{1, 8}}},
		own: []ownPort{
			{port: 19000, use: "admin"}, {port: 19001, use: "metrics"}, {port: 19002, use: "shutdown manager"}, {port: 19003, use: "readiness"},
		},
		lowPortShift: 10000, readsEnvoyProxy: true,
		noExternalNames: true,
		pods:            besideController, podLabel: "gateway.envoyproxy.io/owning-gateway-name",
	}, {
		name: "Cilium", controllerName: "io.cilium/gateway-controller", classes: []string{"cilium"},
		chart: "cilium", image: "cilium/operator-generic", tagValue: "image.tag",
		routes:           map[string]routeSupport{"TCP": {since: version{1, 20}}, "UDP": {since: version{1, 20}}, "TLS": {v1Since: version{1, 20}}},
		hostNetworkValue: "gatewayAPI.hostNetwork.enabled", overlapConflictsSince: version{1, 19, 6},
	}, {
		name: "Istio", controllerName: "istio.io/gateway-controller", classes: []string{"istio"},
		chart: "istiod", image: "istio/pilot", tagValue: "global.tag",
		pods: besideGateway, podLabel: gatewayNameLabel,
		routes:      map[string]routeSupport{"TCP": {v1Since: version{1, 31}}, "UDP": {since: never}, "TLS": {v1Since: version{1, 30}}},
		alphaValues: []string{"pilot.env.PILOT_ENABLE_ALPHA_GATEWAY_API", "env.PILOT_ENABLE_ALPHA_GATEWAY_API"},
		own:         []ownPort{{port: 15000, use: "admin"}, {port: 15020, use: "metrics"}, {port: 15021, use: "status"}, {port: 15090, use: "statistics"}},
	}, {
		name: "Traefik", controllerName: "traefik.io/gateway-controller", classes: []string{"traefik"},
		chart: "traefik", image: "traefik", tagValue: "image.tag", classValue: "gatewayClass.name", needsEntryPoints: true,
		noExternalNames: true,
		chartVersions:   []chartVersion{{42, version{}}, {40, version{3, 7}}, {37, version{3, 6}}, {35, version{3, 4}}, {28, version{3, 0}}, {0, version{2, 11}}},
		routes:          map[string]routeSupport{"TCP": {v1Since: version{3, 8}}, "UDP": {since: never}, "TLS": {v1Since: version{3, 7}}},
		alphaValues:     []string{"providers.kubernetesGateway.experimentalChannel", "experimental.kubernetesGateway.enabled"},
		own: []ownPort{
			{port: 8000, use: "HTTP", optional: true}, {port: 8080, use: "dashboard", optional: true},
			{port: 8443, use: "HTTPS", optional: true}, {port: 9100, use: "metrics", optional: true},
		},
	}, {
		name: "NGINX Gateway Fabric", controllerName: "gateway.nginx.org/nginx-gateway-controller", classes: []string{"nginx"},
		chart: "nginx-gateway-fabric", image: "nginx/nginx-gateway-fabric", tagValue: "nginxGateway.image.tag", classValue: "nginxGateway.gatewayClassName",
		routes: map[string]routeSupport{
			"TCP": {version{2, 4}, version{2, 7}}, "UDP": {version{2, 4}, version{2, 7}}, "TLS": {v1Since: version{2, 5}},
		},
		alphaValues: []string{"nginxGateway.gwAPIExperimentalFeatures.enable"},
		own:         []ownPort{{port: 8081, use: "readiness"}, {port: 9113, use: "metrics", udpToo: true}},
		pods:        besideGateway, podLabel: gatewayNameLabel,
		udpBreaksWeb: true, pairsSince: version{2, 5, 1}, overlapConflictsSince: always,
	}, {
		name: "kgateway", controllerName: "kgateway.dev/kgateway", classes: []string{"kgateway"},
		chart: "kgateway", image: "kgateway-dev/kgateway", tagValue: "image.tag",
		routes: map[string]routeSupport{"TCP": {v1Since: version{2, 4}}, "UDP": {since: never}, "TLS": {v1Since: version{2, 3}}},
		own: []ownPort{
			{port: 8082, use: "readiness", udpToo: true}, {port: 9091, use: "metrics", optional: true, udpToo: true},
			{port: 19000, use: "admin", udpToo: true},
		},
		followsCRDs: true, pods: besideGateway, podLabel: gatewayNameLabel,
	}}
}

// neverVersion is later than any release.
func neverVersion() version { return version{9999} }
