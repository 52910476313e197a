// Package cluster is a Kubernetes cluster for tests, made of plain processes on loopback: etcd, kube-apiserver
// and Traefik. The tests do the work of Flux, the kubelet and the other controllers.
package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	at "portctl/pkg/internal/testkit/accesstest"
)

const (
	// DefaultNodePorts is the range of a cluster that nobody has configured.
	DefaultNodePorts = "30000-32767"
	awaitLimit       = 30 * time.Second
	waitLimit        = 2 * time.Minute
	kubeconfig       = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: apiserver.crt}}]
users: [{name: test, user: {token: %q}}]
`
)

// Cluster is etcd and kube-apiserver, with one user who may do anything.
type Cluster struct {
	// Kubeconfig is the path of a file that leads to it.
	Kubeconfig string
	url, token string
	client     *http.Client
}

// Start starts a cluster, again if another process took a port before the servers could.
func Start(t *testing.T, nodePorts string) *Cluster {
	for attempt := 1; ; attempt++ {
		c, err := tryStart(t, nodePorts)
		if err == nil {
			return c
		}
		if attempt == 3 || !strings.Contains(err.Error(), "address already in use") {
			t.Fatal(err)
		}
	}
}

func tryStart(t *testing.T, nodePorts string) (*Cluster, error) {
	dir, free := t.TempDir(), freePorts(t, 3)
	etcd, peer := "http://127.0.0.1:"+free[0], "http://127.0.0.1:"+free[1]
	c := &Cluster{url: "https://127.0.0.1:" + free[2], token: rand.Text()}
	c.Kubeconfig = at.Write(t, filepath.Join(dir, "kubeconfig"), fmt.Sprintf(kubeconfig, c.url, c.token))
	tokens := at.Write(t, filepath.Join(dir, "tokens"), c.token+",test,test,system:masters\n")
	key := at.Write(t, filepath.Join(dir, "accounts.key"), signingKey(t))

	ended := make(chan error, 2)
	serve(t, ended, "etcd", "--data-dir", filepath.Join(dir, "etcd"), "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer, "--unsafe-no-fsync")
	serve(t, ended, "kube-apiserver", "--etcd-servers", etcd, "--cert-dir", dir, "--token-auth-file", tokens,
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", free[2], "--endpoint-reconciler-type", "none",
		"--authorization-mode", "RBAC", "--service-node-port-range", nodePorts, "--service-cluster-ip-range", "10.96.0.0/16",
		"--service-account-issuer", c.url, "--service-account-key-file", key, "--service-account-signing-key-file", key)
	for deadline := time.Now().Add(waitLimit); !c.ready(dir); time.Sleep(100 * time.Millisecond) {
		if len(ended) > 0 {
			return nil, <-ended
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("kube-apiserver is not ready after %s", waitLimit)
		}
	}
	return c, nil
}

// ready trusts the certificate that the server makes for itself, once it is there.
func (c *Cluster) ready(dir string) bool {
	roots := x509.NewCertPool()
	if certs, err := os.ReadFile(filepath.Join(dir, "apiserver.crt")); err != nil || !roots.AppendCertsFromPEM(certs) {
		return false
	}
	c.client = &http.Client{Timeout: waitLimit, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	return c.Call(http.MethodGet, "/readyz", "", nil) == nil
}

func freePorts(t *testing.T, count int) []string {
	free := make([]string, count)
	for i := range free {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		at.Check(t, err)
		defer listener.Close()
		free[i] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	return free
}

func signingKey(t *testing.T) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	at.Check(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	at.Check(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}))
}

func command(t *testing.T, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), name, args...)
	if cmd.Err != nil {
		t.Fatalf("the e2e tests need %s on PATH", name)
	}
	// No setting of the user's may point these programs at another cluster.
	cmd.Env = []string{"HOME=" + os.Getenv("HOME"), "PATH=" + os.Getenv("PATH"), "ETCD_UNSUPPORTED_ARCH=arm64"}
	return cmd
}

// serve runs a server until the test ends, and sends its log to ended when it stops.
func serve(t *testing.T, ended chan<- error, name string, args ...string) {
	cmd, done := command(t, name, args...), make(chan struct{})
	go func() {
		log, err := cmd.CombinedOutput()
		ended <- fmt.Errorf("%s ended: %w\n%s", name, err, log)
		close(done)
	}()
	t.Cleanup(func() { <-done })
}

// Run returns a program's output, or its complaint as an error.
func Run(t *testing.T, input, name string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := command(t, name, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", name, args[0], err, &stderr)
	}
	return string(out), err
}
