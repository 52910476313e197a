//go:build e2e && unix

package kube

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/cluster"
	"portctl/pkg/internal/testkit/gittest"
)

const traefikFile = "traefik.yaml"

// app is a Service of the repo, in a folder and a namespace of its own.
type app struct{ namespace, name, ports string }

func apps() []app {
	return []app{
		// By number, Traefik would send UDP to the targetPort of the TCP port.
		{"dns", "coredns", "{name: dns-tcp, port: 53, targetPort: 1053}, {name: dns, port: 53, targetPort: 2053, protocol: UDP}"},
		{"git", "forge", "{name: ssh, port: 22}"},
		{"mail", "smtp", "{name: smtp, port: 25}"},
		{"db", "pg", "{name: tls, port: 5432}"},
		{"mq", "broker", "{name: tls, port: 8883}"},
	}
}

func traefikRelease(t *testing.T, values string) string {
	return fmt.Sprintf(`apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: traefik
  namespace: traefik
spec:
  chart:
    spec:
      chart: traefik
      version: %s
%s  values:
    %s
`, cluster.ChartVersion(t), serverSide, strings.ReplaceAll(values, "\n", "\n    "))
}

// site is a repo, the Traefik that follows it, and the answers that its ports must give.
type site struct {
	checkout
	traefik *cluster.Traefik
	// open has the address of each probe that reaches a target, and want that target's answer.
	open, want map[cluster.Probe]string
}

// newSite deploys the files and the apps. file is the ingress that commands name.
func newSite(t *testing.T, file string, files gittest.Files) *site {
	c := cluster.Start(t, cluster.DefaultNodePorts)
	s := &site{traefik: c.NewTraefik(t), open: map[cluster.Probe]string{}, want: map[cluster.Probe]string{}}
	if strings.Contains(files[traefikFile], "kubernetesGateway") {
		s.traefik.InstallGatewayAPI()
	}
	listing := "resources:\n"
	for name := range files {
		listing += "  - " + name + "\n"
	}
	for _, a := range apps() {
		listing += "  - apps/" + a.namespace + "\n"
		files["apps/"+a.namespace+"/kustomization.yaml"] = "namespace: " + a.namespace + "\nresources:\n  - service.yaml\n"
		files["apps/"+a.namespace+"/service.yaml"] = fmt.Sprintf("apiVersion: v1\nkind: Service\nmetadata:\n  name: %s\nspec:\n  ports: [%s]\n", a.name, a.ports)
	}
	files["kustomization.yaml"] = listing
	s.checkout = newCheckout(t, file, files)
	s.traefik.Sync(s.dir)
	for _, a := range apps() {
		c.Echo(t, a.namespace, a.name)
	}
	return s
}

// expect says what a probe gets after the next deploy. No answer means that it no longer reaches a target.
func (s *site) expect(p cluster.Probe, answer string) { s.want[p] = answer }

// deploy applies the repo, and sends every probe.
func (s *site) deploy() {
	s.t.Helper()
	s.traefik.Sync(s.dir)
	// The open ports come first: they show that Traefik has read its routes, so that silence means something.
	for p, answer := range s.want {
		if answer != "" {
			s.open[p] = s.traefik.AwaitAnswer(s.t, p, answer)
		}
	}
	for p, answer := range s.want {
		if answer != "" {
			continue
		}
		cluster.Await(s.t, func() error {
			if got, _ := p.Ask(s.open[p]); strings.HasPrefix(got, p.Protocol+" ") {
				return fmt.Errorf("%+v is still answered with %q", p, got)
			}
			return nil
		})
	}
	maps.DeleteFunc(s.want, func(_ cluster.Probe, answer string) bool { return answer == "" })
}

func (s *site) wantClosed(probes ...cluster.Probe) {
	s.t.Helper()
	for _, p := range probes {
		if _, has := s.traefik.Address(p.Protocol, p.Port); has {
			s.t.Errorf("the Service still has %s %d", p.Protocol, p.Port)
		}
	}
}

func tcp(port int) cluster.Probe { return cluster.Probe{Protocol: "tcp", Port: port} }

func udp(port int) cluster.Probe { return cluster.Probe{Protocol: "udp", Port: port} }

func named(port int, name string) cluster.Probe {
	return cluster.Probe{Protocol: "tcp", Port: port, ServerName: name}
}

// proxied claims an address that is set aside for documentation.
func proxied(port int) cluster.Probe {
	return cluster.Probe{Protocol: "tcp", Port: port, Client: "192.0.2.7"}
}

// plainPorts maps, retargets and unmaps TCP ports. Port 22 stays mapped.
func (s *site) plainPorts() {
	s.run("map tcp 22 git/forge:22")
	s.expect(tcp(22), "tcp git/forge:22")
	drawn := s.run("map tcp auto mail/smtp:25").Ports[0].Port
	s.expect(tcp(drawn), "tcp mail/smtp:25")
	s.deploy()

	s.run("map tcp 22 dns/coredns:53 --replace")
	s.expect(tcp(22), "tcp dns/coredns:53")
	s.run(fmt.Sprint("unmap tcp ", drawn))
	s.expect(tcp(drawn), "")
	s.deploy()
	s.wantClosed(tcp(drawn))
}

// serverNames lets two namespaces share 443 and a port of their own, which closes with its last name.
func (s *site) serverNames() {
	for _, port := range []int{443, 5432} {
		s.run(fmt.Sprintf("map tcp %d db/pg:5432 --sni DB.example.com --owner db", port))
		s.expect(named(port, "db.example.com"), "tcp db/pg:5432")
		s.run(fmt.Sprintf("map tcp %d mq/broker:8883 --sni mq.example.com --owner mq", port))
		s.expect(named(port, "mq.example.com"), "tcp mq/broker:8883")
	}
	s.deploy()
	s.run("check --strict")

	for _, port := range []int{443, 5432} {
		s.run(fmt.Sprintf("unmap tcp %d --sni db.example.com --owner db", port))
		s.expect(named(port, "db.example.com"), "")
	}
	s.deploy()

	s.run("unmap tcp 5432 --sni mq.example.com --owner mq")
	s.expect(named(5432, "mq.example.com"), "")
	s.deploy()
	s.wantClosed(tcp(5432))
}

func TestTrafficByTraefiksRoutes(t *testing.T) {
	t.Parallel()
	s := newSite(t, traefikFile, gittest.Files{traefikFile: traefikRelease(t, "deployment:\n  replicas: 2")})
	s.plainPorts()
	s.serverNames()

	s.run("map tcp,udp 53 dns/coredns:53")
	s.expect(tcp(53), "tcp dns/coredns:53")
	s.expect(udp(53), "udp dns/coredns:53")
	s.run("map tcp 25 mail/smtp:25 --accept-proxy --trust-proxy 127.0.0.1 --send-proxy")
	s.expect(proxied(25), "tcp mail/smtp:25 for 192.0.2.7")
	s.run("map udp 5353 dns/coredns:dns")
	s.expect(udp(5353), "udp dns/coredns:53")
	s.run("map tcp 26 mail/smtp:25 --accept-proxy --trust-proxy any")
	s.expect(proxied(26), "tcp mail/smtp:25")
	s.run("map tcp 27 mail/smtp:25 --send-proxy")
	s.expect(tcp(27), "tcp mail/smtp:25 for 127.0.0.1")
	s.deploy()

	s.run("unmap udp 53")
	s.expect(udp(53), "")
	s.run("unmap tcp 25")
	s.expect(proxied(25), "")
	s.deploy()
	s.wantClosed(udp(53), tcp(25))
}

func TestTrafficAfterMigrate(t *testing.T) {
	t.Parallel()
	s := newSite(t, releaseFile, gittest.Files{
		traefikFile: traefikRelease(t, "deployment:\n  replicas: 2"),
		releaseFile: helmRelease(serverSide, "tcp:\n  \"22\": git/forge:ssh"),
	})
	s.run("map tcp,udp 53 dns/coredns:53")
	s.run("map tcp 25 mail/smtp:25 --accept-proxy --trust-proxy 127.0.0.1 --send-proxy")
	s.run("migrate --to " + traefikFile)
	s.expect(tcp(22), "tcp git/forge:22")
	s.expect(tcp(53), "tcp dns/coredns:53")
	s.expect(udp(53), "udp dns/coredns:53")
	s.expect(proxied(25), "tcp mail/smtp:25 for 192.0.2.7")
	s.deploy()

	s.run("map tcp 2222 git/forge:22")
	s.run("migrate --remove --to " + traefikFile)
	s.expect(tcp(2222), "tcp git/forge:22")
	s.deploy()
	if left := s.read(releaseFile); strings.Contains(left, "git/forge") {
		t.Errorf("ingress-nginx still has mappings:\n%s", left)
	}
}
