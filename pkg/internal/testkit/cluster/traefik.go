package cluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	at "portctl/pkg/internal/testkit/accesstest"
)

// Traefik is a real one that runs as a process, and follows a repo's files.
type Traefik struct {
	// IP is the loopback address of its pod. The Service's status has it too, which is true for
	// the ports whose number is the same in the container.
	IP string
	// NeverPrune makes Sync leave in the cluster what has left the repo.
	NeverPrune bool

	t       *testing.T
	cluster *Cluster
	applied []Manifest
	service Service
	pod     container
	log     string
	stop    func()
}

// Service is one as the server holds it.
type Service struct {
	Spec struct {
		Type  string
		Ports []ServicePort
	}
}

// ServicePort is a port of a Service. TargetPort is a number or a name.
type ServicePort struct {
	Name, Protocol string
	Port           int
	TargetPort     any
}

type container struct {
	Args  []string
	Ports []struct {
		Name, Protocol string
		ContainerPort  int
	}
}

// NewTraefik installs Traefik's CRDs. The first Sync with a release of its chart starts it.
func (c *Cluster) NewTraefik(t *testing.T) *Traefik {
	t.Helper()
	c.installTraefikCRDs(t)
	// The container's ports must keep their numbers, so each Traefik gets an address of its own.
	ip := fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(254), rand.IntN(256), 1+rand.IntN(254))
	tr := &Traefik{IP: ip, t: t, cluster: c, log: filepath.Join(t.TempDir(), "traefik.log"), stop: func() {}}
	t.Cleanup(func() {
		tr.stop()
		if log, err := os.ReadFile(tr.log); t.Failed() && err == nil {
			t.Logf("traefik %s\n%s", strings.Join(tr.pod.Args, " "), log)
		}
	})
	return tr
}

// InstallGatewayAPI installs the CRDs that Traefik's Gateway provider watches.
func (tr *Traefik) InstallGatewayAPI() {
	tr.t.Helper()
	tr.cluster.InstallGatewayAPI(tr.t, "experimental",
		"gatewayclasses", "gateways", "httproutes", "grpcroutes", "tcproutes", "tlsroutes", "referencegrants", "backendtlspolicies")
}

// Sync does the work of Flux and the kubelet. It builds the folder's kustomization, applies its objects
// and those of Traefik's HelmRelease, deletes what is gone, and restarts Traefik if its arguments changed.
// Flux's own objects, and releases of other charts, do not reach the server.
func (tr *Traefik) Sync(dir string) {
	tr.t.Helper()
	all, args := tr.build(dir), tr.pod.Args
	for _, m := range tr.applied {
		if !tr.NeverPrune && !slices.ContainsFunc(all, func(o Manifest) bool { return o.Kind == m.Kind && o.Metadata == m.Metadata }) {
			at.Check(tr.t, tr.cluster.Delete(m))
		}
	}
	tr.applied = all
	for _, m := range all {
		at.Check(tr.t, tr.cluster.Apply(m, nil))
	}
	if i := slices.IndexFunc(all, func(m Manifest) bool { return m.Kind == "Deployment" && m.ofTraefik }); i >= 0 {
		tr.readRelease(all[i].Metadata)
	}
	if !slices.Equal(args, tr.pod.Args) {
		tr.restart()
	}
}

func (tr *Traefik) build(dir string) (all []Manifest) {
	tr.t.Helper()
	built, err := Run(tr.t, "", "kustomize", "build", dir)
	at.Check(tr.t, err)
	for _, m := range Manifests(tr.t, built) {
		if !strings.Contains(m.APIVersion, ".fluxcd.io/") {
			all = append(all, m)
			continue
		}
		var release helmRelease
		if at.Check(tr.t, yaml.Unmarshal([]byte(m.Text), &release)); release.Spec.Chart.Spec.Chart == "traefik" {
			for _, rendered := range release.render(tr.t) {
				rendered.ofTraefik = true
				all = append(all, rendered)
			}
		}
	}
	return all
}

// readRelease reads the Deployment and the Service back, which have one name, and gives the Service its address.
func (tr *Traefik) readRelease(name Metadata) {
	tr.t.Helper()
	type pod struct {
		Spec struct{ Containers []container }
	}
	deployment := Get[struct{ Spec struct{ Template pod } }](tr.t, tr.cluster, "/apis/apps/v1/namespaces/"+name.Namespace+"/deployments/"+name.Name)
	tr.pod = deployment.Spec.Template.Spec.Containers[0]
	if tr.service = Get[Service](tr.t, tr.cluster, servicePath(name)); tr.service.Spec.Type == "LoadBalancer" {
		tr.cluster.SetStatus(tr.t, fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %q, namespace: %q}, status: {loadBalancer: {ingress: [{ip: %s}]}}}",
			name.Name, name.Namespace, tr.IP))
	}
}

func servicePath(name Metadata) string {
	return "/api/v1/namespaces/" + name.Namespace + "/services/" + name.Name
}

// RulesOn counts the rules of all IngressRouteTCPs in the cluster that name an entry point.
func (tr *Traefik) RulesOn(entryPoint string) (count int) {
	tr.t.Helper()
	type route struct {
		Spec struct {
			EntryPoints []string
			Routes      []struct{ Match string }
		}
	}
	for _, r := range Get[struct{ Items []route }](tr.t, tr.cluster, "/apis/traefik.io/v1alpha1/ingressroutetcps").Items {
		if slices.Contains(r.Spec.EntryPoints, entryPoint) {
			count += len(r.Spec.Routes)
		}
	}
	return count
}

// Address follows a port of Traefik's Service to the container's. It is false where the Service has no such port.
func (tr *Traefik) Address(protocol string, port int) (string, bool) {
	for _, p := range tr.service.Spec.Ports {
		for _, c := range tr.pod.Ports {
			target := fmt.Sprint(p.TargetPort)
			if p.Port == port && strings.EqualFold(p.Protocol, protocol) && c.Protocol == p.Protocol && (target == c.Name || target == strconv.Itoa(c.ContainerPort)) {
				return net.JoinHostPort(tr.IP, strconv.Itoa(c.ContainerPort)), true
			}
		}
	}
	return "", false
}

var entryPointAddress = regexp.MustCompile(`(?i)^(--entrypoints\.[^.]+\.address=):(\d+)(/tcp|/udp)?$`)

// restart runs Traefik with the pod's arguments, but on its own address and with no call to its makers.
func (tr *Traefik) restart() {
	t := tr.t
	t.Helper()
	tr.stop()
	args := []string{"--global.checknewversion=false", "--global.sendanonymoususage=false", "--providers.providersthrottleduration=50ms"}
	var listens []string
	for _, arg := range tr.pod.Args {
		if match := entryPointAddress.FindStringSubmatch(arg); match != nil {
			if port, _ := strconv.Atoi(match[2]); port < 1024 {
				t.Fatalf("Traefik's pod has no privilege for %s", arg)
			}
			address := net.JoinHostPort(tr.IP, match[2])
			arg = match[1] + address + match[3]
			requireFree(t, address, match[3] == "/udp")
			if match[3] != "/udp" {
				listens = append(listens, address)
			}
		}
		if !strings.HasPrefix(strings.ToLower(arg), "--global.") {
			args = append(args, arg)
		}
	}
	log, err := os.Create(tr.log)
	at.Check(t, err)
	defer log.Close()
	cmd := command(t, "traefik", args...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.Dir = append(cmd.Env, "KUBECONFIG="+tr.cluster.Kubeconfig), log, log, filepath.Dir(tr.log)
	at.Check(t, cmd.Start())
	tr.stop = func() {
		_ = cmd.Process.Kill() // it may have ended by itself
		_ = cmd.Wait()
	}
	for _, address := range listens {
		Await(t, func() error {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				return err
			}
			return conn.Close()
		})
	}
}

// requireFree makes sure that whatever answers at the address later is this Traefik.
func requireFree(t *testing.T, address string, udp bool) {
	t.Helper()
	if udp {
		conn, err := net.ListenPacket("udp", address)
		at.Check(t, err)
		at.Check(t, conn.Close())
		return
	}
	listener, err := net.Listen("tcp", address)
	at.Check(t, err)
	at.Check(t, listener.Close())
}
