//go:build e2e && unix

package status

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/cluster"
	"portctl/pkg/internal/testkit/gittest"
	"portctl/pkg/internal/testkit/project"
)

// server is a cluster whose API server can be restarted, and the ways in which portctl reaches it.
type server struct {
	*cluster.Cluster
	t *testing.T
	// started is the file that has the API server's process id and arguments.
	started string
	// kubeconfig has the contexts direct and proxied, for the documented account, and nobody, for one without a role.
	kubeconfig string

	proxy             *httptest.Server
	requests, watches atomic.Int64
}

func startServer(t *testing.T) *server {
	program, err := exec.LookPath("kube-apiserver")
	at.Check(t, err)
	dir := t.TempDir()
	s := &server{t: t, started: filepath.Join(dir, "started")}
	script := fmt.Sprintf("#!/bin/sh\nprintf '%%s\\n' $$ \"$@\" >%q\nexec %q \"$@\"\n", s.started, program)
	gittest.Run(t, dir, script, "sh", "-c", "cat >kube-apiserver && chmod +x kube-apiserver")
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	s.Cluster = cluster.Start(t, cluster.DefaultNodePorts)
	s.MustApply(t, project.File(t, "docs/examples/status-rbac.yaml")+"---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: nobody, namespace: ci}}")

	address := regexp.MustCompile(`https://[0-9.:]+`).FindString(at.Read(t, s.Kubeconfig))
	authority := filepath.Join(filepath.Dir(s.Kubeconfig), "apiserver.crt")
	s.startProxy(address, authority)
	proxyAuthority := at.Write(t, filepath.Join(dir, "proxy.crt"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.proxy.Certificate().Raw})))
	credential := at.Write(t, filepath.Join(dir, "credential"),
		fmt.Sprintf(`{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": %q}}`, s.token("portctl")))
	s.kubeconfig = at.Write(t, filepath.Join(dir, "kubeconfig"), fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: direct
contexts:
  - {name: direct, context: {cluster: direct, user: portctl}}
  - {name: proxied, context: {cluster: proxied, user: portctl}}
  - {name: nobody, context: {cluster: direct, user: nobody}}
  - {name: stranger, context: {cluster: direct, user: stranger}}
clusters:
  - {name: direct, cluster: {server: %q, certificate-authority: %q}}
  - {name: proxied, cluster: {server: %q, certificate-authority: %q}}
users:
  - {name: portctl, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: cat, args: [%q], interactiveMode: Never}}}
  - {name: nobody, user: {token: %q}}
  - {name: stranger, user: {token: not-a-known-token}}
`, address, authority, s.proxy.URL, proxyAuthority, credential, s.token("nobody")))
	return s
}

func (s *server) token(account string) string {
	var reply struct{ Status struct{ Token string } }
	at.Check(s.t, s.Call(http.MethodPost, "/api/v1/namespaces/ci/serviceaccounts/"+account+"/token", `{"spec": {}}`, &reply))
	return reply.Status.Token
}

// startProxy counts requests, and lets none but reads pass unnoticed.
func (s *server) startProxy(address, authority string) {
	target, err := url.Parse(address)
	at.Check(s.t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(at.Read(s.t, authority)))
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, proxy.FlushInterval = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}, -1
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.Request.Method != http.MethodGet || r.StatusCode == http.StatusForbidden {
			s.t.Errorf("%s %s: %s", r.Request.Method, r.Request.URL, r.Status)
		}
		if s.requests.Add(1); r.Request.URL.Query().Has("watch") {
			s.watches.Add(1)
		}
		return nil
	}
	s.proxy = httptest.NewTLSServer(proxy)
	s.t.Cleanup(s.proxy.Close)
}

// restart kills the API server, runs meanwhile, and starts it as before.
func (s *server) restart(meanwhile func()) {
	words := strings.Split(strings.TrimSpace(at.Read(s.t, s.started)), "\n")
	pid, err := strconv.Atoi(words[0])
	at.Check(s.t, err)
	at.Check(s.t, syscall.Kill(pid, syscall.SIGKILL))
	meanwhile()
	again := exec.CommandContext(s.t.Context(), "kube-apiserver", words[1:]...)
	at.Check(s.t, again.Start())
	s.t.Cleanup(func() { _ = again.Wait() })
	cluster.Await(s.t, func() error { return s.Call(http.MethodGet, "/readyz", "", nil) })
}
