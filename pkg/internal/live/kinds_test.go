package live_test

import (
	"fmt"
	"testing"

	"portctl/pkg/internal/testkit/fakecluster"
	"portctl/pkg/internal/testkit/gittest"
)

func TestRawConfigMaps(t *testing.T) {
	t.Parallel()
	const raw = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: tcp-services, namespace: ingress}\ndata: {\"5432\": \"db/pg:5432\"}\n"
	front := fakecluster.Nginx("ingress", "tcp 5432 unused/unused:1")
	for name, files := range map[string]gittest.Files{
		"chart": {releaseFile: writtenRelease("ingress-nginx", "controller:\n  extraArgs:\n    tcp-services-configmap: ingress/tcp-services\ntcp:\n  \"5432\": unused/unused:1")},
		"manifests": {releaseFile: `apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: ingress}
spec:
  template:
    metadata: {labels: {app: nginx}}
    spec: {containers: [{args: [/nginx-ingress-controller, --tcp-services-configmap=ingress/tcp-services]}]}
---
apiVersion: v1
kind: Service
metadata: {name: ingress-nginx-controller, namespace: ingress}
spec: {type: LoadBalancer, selector: {app: nginx}, ports: [{port: 80}, {port: 443}, {port: 5432}]}
`},
	} {
		t.Run(name, func(t *testing.T) {
			files["infra/tcp.yaml"] = raw
			s := newSite(t, fluxRepo(files), front, database(true), release("", ready()))
			s.cluster.Set(applied(s.tip()))
			s.status("", "ok ok waiting ok")
			s.cluster.Set(raw)
			s.wantDrift(s.status("", "ok ok ok ok", "ingress/tcp-services"))
		})
	}
}

func TestTraefik(t *testing.T) {
	t.Parallel()
	route := func(name, entryPoint, match, more string) string {
		return fmt.Sprintf("apiVersion: traefik.io/v1alpha1\nkind: IngressRouteTCP\nmetadata: {name: %s, namespace: db}\n"+
			"spec: {entryPoints: [%s], routes: [{match: 'HostSNI(`%s`)', services: [{name: pg, port: 5432}]}], %s}\n", name, entryPoint, match, more)
	}
	plain, named := route("pg", "pg", "*", ""), route("named", "websecure", "db.example.com", "tls: {passthrough: true}")
	s := newSite(t, fluxRepo(gittest.Files{
		releaseFile: writtenRelease("traefik", "ports:\n  pg: {port: 5432, expose: {default: true}}"), "infra/routes.yaml": plain + "---\n" + named,
	}), database(true), `{apiVersion: v1, kind: Service, metadata: {name: traefik, namespace: ingress}, status: {loadBalancer: {ingress: [{ip: 127.0.0.1}]}},
  spec: {type: LoadBalancer, ports: [{name: web, port: 80}, {name: websecure, port: 443}, {name: pg, port: 5432}, {name: extra, port: 99}, {name: idle, port: 98}]}}`)
	s.status("tcp 5432", "unknown ok waiting ok")
	s.cluster.Set(route("pg", "pg", "*", "ingressClassName: another"))
	s.status("tcp 5432", "unknown ok waiting ok")
	s.cluster.Set(plain, named, route("extra", "extra", "*", ""))
	s.status("tcp 443", "unknown ok ok ok", "db/named")
	s.wantDrift(s.status("", "unknown ok ok ok"), "not-in-git tcp 99 db/pg:5432", "not-in-git tcp 98")
}

func TestGateway(t *testing.T) {
	t.Parallel()
	const gateway = `apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: public, namespace: ingress, generation: 2}
spec: {gatewayClassName: any, listeners: [{name: web, port: 80, protocol: HTTP}, {name: pg, port: 5432, protocol: TCP, allowedRoutes: {namespaces: {from: All}}}]}
`
	const route = `apiVersion: gateway.networking.k8s.io/v1alpha2
kind: TCPRoute
metadata: {name: pg, namespace: db, generation: 2}
spec: {parentRefs: [{name: public, namespace: ingress, sectionName: pg}], rules: [{backendRefs: [{name: pg, port: 5432}]}]}
`
	accepted, refused := condition("Accepted", "True", "Accepted"), condition("Accepted", "False", "PortUnavailable")
	s := newSite(t, fluxRepo(gittest.Files{"infra/gateway.yaml": gateway, "infra/route.yaml": route}))
	for name, c := range map[string]struct{ whole, listener, route, states, phrase string }{
		"accepted":                  {accepted, accepted, accepted, "ok ok", "is accepted"},
		"another listener is bad":   {refused, accepted, accepted, "ok ok", "is accepted"},
		"refused":                   {accepted, refused, accepted, "failed ok", "PortUnavailable: the cluster's words"},
		"refused, no generation":    {refused, `{type: Accepted, status: "False", reason: PortUnavailable}`, accepted, "failed ok", "PortUnavailable"},
		"refused before":            {stale(refused), `{type: Accepted, status: "False"}`, accepted, "waiting ok", "no controller has reported"},
		"accepted before":           {stale(accepted), stale(accepted), stale(accepted), "waiting waiting", "no controller has reported"},
		"in conflict":               {accepted, condition("Conflicted", "True", "ProtocolConflict"), accepted, "failed ok", "ProtocolConflict"},
		"a route that none watches": {accepted, accepted, "", "ok waiting", "watch TCPRoutes"},
		"a refused route":           {accepted, accepted, condition("Accepted", "False", "NotAllowedByListeners"), "ok failed", "NotAllowedByListeners"},
		"a forbidden backend":       {accepted, accepted, accepted + "," + condition("ResolvedRefs", "False", "RefNotPermitted"), "ok failed", "RefNotPermitted"},
	} {
		t.Run(name, func(t *testing.T) {
			s := site{t, s.repo, fakecluster.Start(t, applied(s.tip()), database(true),
				gateway+fmt.Sprintf("status: {conditions: [%s], listeners: [{name: pg, conditions: [%s]}]}", c.whole, c.listener),
				route+fmt.Sprintf("status: {parents: [{parentRef: {name: other}, conditions: [%s]}, {parentRef: {name: public, namespace: ingress, sectionName: pg}, conditions: [%s]}]}", accepted, c.route))}
			s.wantDrift(s.status("", "ok "+c.states+" ok", c.phrase))
		})
	}
}

// Traefik listens on another port than clients dial, and that is the one that a listener names.
func TestGatewaysOfTraefik(t *testing.T) {
	t.Parallel()
	const (
		values  = "providers: {kubernetesGateway: {enabled: true, experimentalChannel: true}}\nports:\n  ssh: {port: 10022, exposedPort: 22, expose: {default: true}}\n"
		gateway = `apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: traefik-gateway, namespace: ingress, generation: 2}
spec: {gatewayClassName: traefik, listeners: [{name: web, port: 8000, protocol: HTTP}, {name: ssh, port: 10022, protocol: TCP}]}
`
		route = `apiVersion: gateway.networking.k8s.io/v1alpha2
kind: TCPRoute
metadata: {name: ssh, namespace: ingress, generation: 2}
spec: {parentRefs: [{name: traefik-gateway, sectionName: ssh}], rules: [{backendRefs: [{name: git, port: 22}]}]}
`
		service = `{apiVersion: v1, kind: Service, metadata: {name: traefik, namespace: ingress}, status: {loadBalancer: {ingress: [{ip: 127.0.0.1}]}},
  spec: {type: LoadBalancer, ports: [{name: web, port: 80}, %s]}}`
	)
	for name, files := range map[string]gittest.Files{
		"a manifest":  {releaseFile: writtenRelease("traefik", values+"gateway: {enabled: false}"), "infra/gateway.yaml": gateway},
		"the chart's": {releaseFile: writtenRelease("traefik", values+"gateway: {listeners: {ssh: {port: 10022, protocol: TCP}}}")},
	} {
		t.Run(name, func(t *testing.T) {
			files["infra/route.yaml"] = route
			listener := func(status, reason string) string {
				return gateway + fmt.Sprintf("status: {listeners: [{name: ssh, conditions: [%s]}]}", condition("Accepted", status, reason))
			}
			s := newSite(t, fluxRepo(files), fakecluster.Target("ingress", "git", "TCP", 22, true), fmt.Sprintf(service, ""), listener("True", "Accepted"),
				route+fmt.Sprintf("status: {parents: [{parentRef: {name: traefik-gateway, sectionName: ssh}, conditions: [%s]}]}", condition("Accepted", "True", "Accepted")))
			s.status("", "unknown waiting ok ok", "the Service ingress/traefik has no port tcp 22")
			s.cluster.Set(fmt.Sprintf(service, "{name: ssh, port: 22}"))
			report := s.status("", "unknown ok ok ok", "the listener ssh", "TCPRoute")
			if s.wantDrift(report); report.Ports[0].Address != "127.0.0.1:22" {
				t.Errorf("the address is %s", report.Ports[0].Address)
			}
			s.cluster.Set(listener("False", "PortUnavailable"))
			s.status("", "unknown waiting ok ok", "until the new pods run")
			s.cluster.Set(listener("False", "UnsupportedProtocol"))
			s.status("", "unknown failed ok ok", "is refused")
		})
	}
}
