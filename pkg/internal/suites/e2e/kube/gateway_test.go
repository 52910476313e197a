//go:build e2e && unix

package kube

import (
	"fmt"
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/cluster"
	"portctl/pkg/internal/testkit/gittest"
	"portctl/pkg/internal/testkit/project"
)

const (
	gatewayFile, routesFile = "gateway.yaml", "routes.yaml"
	gatewayText             = `apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: public
  namespace: network
spec:
  gatewayClassName: example
  listeners:
    - name: http
      protocol: HTTP
      port: 80
`
)

func TestGatewayAPI(t *testing.T) {
	t.Parallel()
	c := startServer(t, cluster.DefaultNodePorts)
	c.InstallGatewayAPI(t, "standard", "gatewayclasses", "gateways", "httproutes", "referencegrants", "tcproutes", "udproutes")
	t.Run("validation is strict", func(t *testing.T) {
		wantRejected(t, c.Apply(cluster.Manifests(t, gatewayText+"      prot: 80\n")[0], nil), "field not declared in schema")
	})
	t.Run("map", c.gatewayMap)
	t.Run("routes file", c.gatewayRoutesFile)
	t.Run("AWS pair", c.gatewayAWSPair)
	t.Run("listener limit", c.gatewayListenerLimit)
	t.Run("migrate", c.gatewayMigrate)
	t.Run("examples", c.applyExamples)
	t.Run("SecurityPolicy", c.envoySecurityPolicy)
	t.Run("v1alpha2", c.gatewayAlpha)
}

// stored is a Gateway or a route as the server holds it.
type stored struct {
	Kind     string
	Metadata cluster.Metadata
	Spec     struct {
		Listeners  []listener
		ParentRefs []struct{ Name, Namespace, SectionName string }
		Rules      []struct {
			BackendRefs []struct {
				Name string
				Port int
			}
		}
	}
}

type listener struct {
	Name, Protocol string
	Port           int
	AllowedRoutes  struct {
		Namespaces struct {
			From     string
			Selector struct{ MatchLabels map[string]string }
		}
	}
}

// targets returns the backends of the routes that attach to a listener and that it admits.
func (gateway stored) targets(l listener, routes []stored) (targets []string) {
	admitted := gateway.Metadata.Namespace
	if from := l.AllowedRoutes.Namespaces; from.From == "Selector" {
		admitted = from.Selector.MatchLabels["kubernetes.io/metadata.name"]
	}
	for _, route := range routes {
		parent, backend := route.Spec.ParentRefs[0], route.Spec.Rules[0].BackendRefs[0]
		if route.Kind == l.Protocol+"Route" && route.Metadata.Namespace == admitted &&
			parent.SectionName == l.Name && (cluster.Metadata{Name: parent.Name, Namespace: parent.Namespace}) == gateway.Metadata {
			targets = append(targets, fmt.Sprintf("%s/%s:%d", admitted, backend.Name, backend.Port))
		}
	}
	return targets
}

// verifyGateway applies files, and requires that the stored objects say what `list` says, with that many mappings.
func (c server) verifyGateway(repo checkout, mappings int, files ...string) {
	t := repo.t
	t.Helper()
	built, err := repo.build(files...)
	at.Check(t, err)
	var gateway stored
	var routes []stored
	for _, m := range cluster.Manifests(t, built) {
		var object stored
		if at.Check(t, c.Apply(m, &object)); m.Kind == "Gateway" {
			gateway = object
		} else {
			routes = append(routes, object)
		}
	}
	var got, want []string
	for _, l := range gateway.Spec.Listeners {
		if l.Protocol != "HTTP" {
			got = append(got, key(l.Protocol, l.Port)+" "+strings.Join(gateway.targets(l, routes), ","))
		}
	}
	for _, m := range repo.listed("mapped") {
		if m.Target != "" {
			want = append(want, key(m.Protocol, m.Port)+" "+m.Target)
		}
	}
	wantSame(t, "the listeners and their routes", got, want)
	if len(got) != mappings || len(routes) != mappings {
		t.Fatalf("%d listeners and %d routes, want %d of each", len(got), len(routes), mappings)
	}
}

func newGateway(t *testing.T) checkout {
	return newCheckout(t, gatewayFile, gittest.Files{gatewayFile: gatewayText})
}

func (c server) gatewayMap(t *testing.T) {
	repo := newGateway(t)
	for _, step := range []struct {
		command  string
		mappings int
	}{
		{"map tcp 22 network/bastion:22", 1},
		{"map tcp,udp 53 dns/coredns:53", 3},
		{"map udp auto games/srv:7000-7002", 6},
		{"map tcp 65535 123/no:1", 7}, // names that YAML would read as a number and a boolean
		{"map tcp 22 network/jump:2222 --replace", 7},
		{"map tcp 22 git/ssh:22 --replace", 7},
		{"unmap udp 53", 6},
	} {
		repo.run(step.command)
		c.verifyGateway(repo, step.mappings, gatewayFile)
	}
}

func (c server) gatewayRoutesFile(t *testing.T) {
	repo := newGateway(t)
	repo.run("init --routes-file " + routesFile + " --namespace network")
	repo.run("map tcp,udp 53 dns/coredns:53")
	repo.run("map tcp 22 network/bastion:22")
	c.verifyGateway(repo, 3, gatewayFile, routesFile)
	if routes := cluster.Manifests(t, repo.read(routesFile)); len(routes) != 3 {
		t.Errorf("the routes file has %d objects, want 3", len(routes))
	}
}

func (c server) gatewayAWSPair(t *testing.T) {
	repo := newGateway(t)
	repo.run("init --load-balancer aws-nlb")
	repo.run("map tcp,udp 53 dns/coredns:53")
	c.verifyGateway(repo, 2, gatewayFile)
	if text := repo.read(gatewayFile); !strings.Contains(text, "enable-tcp-udp-listener") {
		t.Errorf("no annotation for the pair in:\n%s", text)
	}
}

func (c server) gatewayListenerLimit(t *testing.T) {
	repo := newGateway(t)
	repo.run("map tcp 7001-7063 games/srv:7001-7063")
	c.verifyGateway(repo, 63, gatewayFile)

	const oneMore = "map udp 7064 games/srv:7064"
	if out := repo.try(oneMore, 3); !strings.Contains(out.stderr, "listener-limit") {
		t.Errorf("refused for another reason: %s", out.stderr)
	}
	repo.run(oneMore + " --allow listener-limit")
	wantRejected(t, c.Apply(cluster.Manifests(t, repo.read(gatewayFile))[0], nil), "must have at most 64 items")
}

func (c server) gatewayMigrate(t *testing.T) {
	gateway := newGateway(t)
	old := gateway
	old.file = releaseFile
	old.write(releaseFile, helmRelease(serverSide, dnsAndGit+"udp:\n  \"53\": dns/coredns:dns\n  \"51820\": network/vpn:51820"))
	const migrate = "migrate --to " + gatewayFile + " --resolve dns/coredns:dns=53"
	old.run(migrate)
	c.verifyGateway(gateway, 4, gatewayFile)
	old.run("map tcp 5432 db/postgres:5432")
	old.run(migrate + " --remove")
	c.verifyGateway(gateway, 5, gatewayFile)
}

func (c server) gatewayAlpha(t *testing.T) {
	repo := newGateway(t)
	repo.run("init --route-version v1alpha2")
	repo.run("map tcp,udp 5353 dns/coredns:53")
	wantRejected(t, c.Apply(cluster.Manifests(t, repo.read(gatewayFile))[1], nil), "v1alpha2 is not served")
	c.InstallGatewayAPI(t, "experimental", "tcproutes", "udproutes")
	c.verifyGateway(repo, 2, gatewayFile)
}

// applyExamples applies the manifests that the manual offers.
func (c server) applyExamples(t *testing.T) {
	for _, name := range []string{"serve.yaml", "serve-network-policy.yaml", "gateway.yaml"} {
		for _, m := range cluster.Manifests(t, project.File(t, "docs/examples/"+name)) {
			if err := c.Apply(m, nil); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
