//go:build e2e && unix

package kube

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/cluster"
	"portctl/pkg/internal/testkit/gittest"
)

const (
	releaseFile = "release.yaml"
	// The names are those of `init --create`, and what the chart derives from them.
	releaseName, releaseNamespace = "ingress-public", "ingress-nginx"
	fullName                      = releaseName + "-ingress-nginx"
	coreObjects                   = "/api/v1/namespaces/" + releaseNamespace
	servicePath                   = coreObjects + "/services/" + fullName + "-controller"
	deploymentPath                = "/apis/apps/v1/namespaces/" + releaseNamespace + "/deployments/" + fullName + "-controller"
	serverSide                    = "  upgrade: {serverSideApply: enabled}\n"
)

// helmRelease returns a HelmRelease with more lines for its spec, and with values that are not indented yet.
func helmRelease(spec, values string) string {
	return `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: ` + releaseName + `
  namespace: ` + releaseNamespace + `
spec:
  chart:
    spec:
      chart: ingress-nginx
` + spec + "  values:\n    " + strings.ReplaceAll(values, "\n", "\n    ") + "\n"
}

func TestChart(t *testing.T) {
	needChart(t)
	t.Parallel()
	// Node ports belong to the whole cluster, so these take turns.
	c := startServer(t, cluster.DefaultNodePorts)
	t.Run("NodePort", c.nodePortSequence)
	t.Run("LoadBalancer", c.loadBalancerSequence)
	t.Run("AWS", c.awsSequence)
	t.Run("client-side-pair", c.clientSidePair)
}

func needChart(t *testing.T) string {
	chart := os.Getenv("INGRESS_NGINX_CHART")
	if chart == "" {
		t.Skip("set INGRESS_NGINX_CHART to the folder of the ingress-nginx chart, which is not part of this project")
	}
	return chart
}

// release is a checkout and the Helm release that follows it.
type release struct {
	checkout
	server server
}

// newRelease takes the place of the release before it.
func (c server) newRelease(t *testing.T, files gittest.Files) release {
	r := release{newCheckout(t, releaseFile, files), c}
	at.Check(t, r.helm("", "uninstall", releaseName, "--ignore-not-found"))
	return r
}

// helm runs no hooks, as their jobs would wait for a node.
func (r release) helm(input string, args ...string) error {
	_, err := cluster.Run(r.t, input, "helm", append(args, "--no-hooks", "--namespace", releaseNamespace, "--kubeconfig", r.server.Kubeconfig)...)
	return err
}

// deploy does what Flux would: kustomize build, then helm upgrade with the HelmRelease's values.
func (r release) deploy(flags ...string) error {
	built, err := r.build(releaseFile)
	if err != nil {
		return err
	}
	all := cluster.Manifests(r.t, built)
	var object struct {
		Spec struct {
			Values  yaml.Node
			Upgrade struct {
				ServerSideApply string `yaml:"serverSideApply"`
			}
		}
	}
	found := all[slices.IndexFunc(all, func(m cluster.Manifest) bool { return m.Kind == "HelmRelease" })]
	at.Check(r.t, yaml.Unmarshal([]byte(found.Text), &object))
	values, err := yaml.Marshal(&object.Spec.Values)
	at.Check(r.t, err)
	return r.helm(string(values), append([]string{
		"upgrade", releaseName, needChart(r.t), "--install", "--create-namespace", "--values", "-", "--history-max", "3",
		"--server-side=" + strconv.FormatBool(object.Spec.Upgrade.ServerSideApply == "enabled"),
	}, flags...)...)
}

type service struct {
	Metadata struct{ Annotations map[string]string }
	Spec     struct {
		Type  string
		Ports []servicePort
	}
}

type servicePort struct {
	Name, Protocol string
	Port, NodePort int
}

func key(protocol string, port int) string { return fmt.Sprint(strings.ToLower(protocol), "/", port) }

// service returns the controller's Service without its HTTP ports.
func (r release) service() service {
	s := cluster.Get[service](r.t, r.server.Cluster, servicePath)
	s.Spec.Ports = slices.DeleteFunc(s.Spec.Ports, func(p servicePort) bool { return p.Name == "http" || p.Name == "https" })
	return s
}

func (s service) keys() (keys []string) {
	for _, p := range s.Spec.Ports {
		keys = append(keys, key(p.Protocol, p.Port))
	}
	return keys
}

// targets returns the ConfigMaps that the controller reads, as "tcp/53 dns/coredns:53".
func (r release) targets() (entries []string) {
	for _, protocol := range []string{"tcp", "udp"} {
		var found struct {
			Items []struct{ Data map[string]string }
		}
		at.Check(r.t, r.server.Call(http.MethodGet, coreObjects+"/configmaps?fieldSelector=metadata.name="+fullName+"-"+protocol, "", &found))
		for _, configMap := range found.Items {
			for port, target := range configMap.Data {
				entries = append(entries, protocol+"/"+port+" "+target)
			}
		}
	}
	return entries
}

// verify deploys, and requires exactly the ports, node ports and targets that `list` shows.
func (r release) verify() {
	r.t.Helper()
	if err := r.deploy(); err != nil {
		r.t.Fatalf("%v\n%s", err, r.read(releaseFile))
	}
	var wantPorts, wantTargets, gotPorts []string
	pinned := map[string]bool{}
	for _, m := range r.listed("mapped") {
		k := key(m.Protocol, m.Port)
		pinned[k] = m.NodePort != 0
		wantPorts, wantTargets = append(wantPorts, fmt.Sprint(k, " ", m.NodePort)), append(wantTargets, k+" "+m.Target)
	}
	s := r.service()
	for _, p := range s.Spec.Ports {
		k := key(p.Protocol, p.Port)
		if !pinned[k] && s.Spec.Type == "LoadBalancer" {
			p.NodePort = 0 // Kubernetes picked it, and `list` does not claim to know
		}
		gotPorts = append(gotPorts, fmt.Sprint(k, " ", p.NodePort))
	}
	wantSame(r.t, "the Service's ports and node ports", gotPorts, wantPorts)
	wantSame(r.t, "the ConfigMaps' entries", r.targets(), wantTargets)
}

// clientSidePair shows the loss that the rule warns of, and that its hint cures it.
func (c server) clientSidePair(t *testing.T) {
	r := c.newRelease(t, gittest.Files{releaseFile: helmRelease("", `tcp: {"53": "dns/coredns:53"}`)})
	r.verify()
	if out := r.run("map udp 53 dns/coredns:53"); !slices.Contains(out.Warnings, finding{Rule: "client-side-pair"}) {
		t.Errorf("map gave no warning: %s", out.stderr)
	}
	at.Check(t, r.deploy())
	wantSame(t, "the Service after a client-side upgrade that reported success", r.service().keys(), []string{"tcp/53"})

	r.write(releaseFile, r.read(releaseFile)+serverSide)
	r.run("check --strict")
	r.verify()
	r.run("unmap tcp 53")
	r.verify()
}
