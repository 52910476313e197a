package live_test

import (
	"fmt"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/fakecluster"
	"portctl/pkg/internal/testkit/gittest"
)

// With real Traefik and no pruning, a leftover in another namespace got every connection.
func TestLeftoverRoutes(t *testing.T) {
	t.Parallel()
	s := newSite(t, traefikRepo())
	s.run("map "+postgres, 0)
	named := strings.Replace(traefikRoute("old", "named", "pg"), "*", "db.example.com", 1)
	for name, c := range map[string]struct{ route, drift string }{
		"sorted first":      {traefikRoute("aa", "traefik-tcp-5432", "one"), "not-in-git tcp 5432 aa/one:5432"},
		"sorted last":       {traefikRoute("zz", "traefik-tcp-5432", "one"), "not-in-git tcp 5432 zz/one:5432"},
		"the same target":   {traefikRoute("db", "copy", "pg"), "not-in-git tcp 5432 db/pg:5432"},
		"for a server name": {named, "not-in-git tcp 5432 db.example.com old/pg:5432"},
	} {
		t.Run(name, func(t *testing.T) {
			s := site{t, s.repo, fakecluster.Start(t, traefikService(true), ourRoute(), database(true))}
			s.wantDrift(s.status("", "unknown ok ok ok"))
			s.cluster.Set(c.route)
			s.wantDrift(s.status("", "unknown ok waiting ok", "has the port too", "delete ingressroutetcp.traefik.io"), c.drift)
		})
	}
}

func TestRivalInTheRepo(t *testing.T) {
	t.Parallel()
	s := newSite(t, traefikRepo(), traefikService(true), ourRoute(), database(true))
	s.run("map "+postgres, 0)
	rival := traefikRoute("db", "rival", "other")
	for route, states := range map[string]string{
		rival: "unknown ok waiting ok",
		strings.Replace(rival, "HostSNI(`*`)", "ClientIP(`192.0.2.0/24`)", 1): "unknown ok ok ok",
	} {
		s.repo.Commit("main", gittest.Files{"infra/rival.yaml": route})
		s.cluster.Set(route)
		s.wantDrift(s.status("", states))
	}
}

func TestProxyReachesThePods(t *testing.T) {
	t.Parallel()
	pod := func(name, argument string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: ingress, labels: {app: traefik}},
  spec: {containers: [{args: [%q]}]}, status: {conditions: [{type: Ready, status: "True"}]}}`, name, argument)
	}
	const trusting = "--entryPoints.tcp-5432.proxyProtocol.trustedIPs=192.0.2.0/24"
	repo := func(proxy string) gittest.Files {
		values := "ports:\n  tcp-5432: {port: 5432, expose: {default: true}, proxyProtocol: {" + proxy + "}}"
		return gittest.Files{releaseFile: writtenRelease("traefik", values), "infra/route.yaml": ourRoute()}
	}
	s := newSite(t, fluxRepo(repo("trustedIPs: [192.0.2.0/24]")), traefikService(true), ourRoute(), database(true), pod("new", trusting))
	for _, old := range []string{"--ping", strings.Replace(trusting, "192.0.2", "198.51.100", 1)} {
		s.cluster.Set(pod("old", old))
		s.status("", "unknown waiting ok ok", "the pod ingress/old is ready, and has the PROXY protocol")
	}
	s.cluster.Set(pod("old", trusting))
	s.status("", "unknown ok ok ok")
	s.repo.Commit("main", repo(""))
	s.status("", "unknown waiting ok ok", "PROXY")

	nginx := fluxRepo(gittest.Files{releaseFile: writtenRelease("ingress-nginx", "tcp:\n  \"5432\": db/pg:5432:PROXY")})
	s = newSite(t, nginx, fakecluster.Nginx("ingress", postgres), database(true))
	s.status("", "unknown ok waiting ok", "and not to db/pg:5432:PROXY")
}

func TestShortenedReleaseName(t *testing.T) {
	t.Parallel()
	const labels = "labels: {app.kubernetes.io/name: ingress-nginx, app.kubernetes.io/component: controller, " +
		"app.kubernetes.io/instance: short-0123456789ab, helm.toolkit.fluxcd.io/name: ingress-nginx, helm.toolkit.fluxcd.io/namespace: "
	installed := func(by string) string {
		return strings.ReplaceAll(fakecluster.Nginx("ingress", postgres), "name: ingress-nginx-", labels+by+"}, name: short-0123456789ab-")
	}
	s := newSite(t, nginxRepo(), installed("another"), database(true))
	s.status("", "unknown waiting waiting ok")
	s.cluster.Set(installed("ingress"))
	s.status("", "unknown ok ok ok", "short-0123456789ab-controller")
}
