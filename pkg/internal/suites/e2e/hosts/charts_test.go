//go:build e2e && unix

package hosts

import (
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
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

const chartReleases = `apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts}
spec: {url: "https://HOST/api/packages/private/helm"}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: game}
spec: {url: "oci://HOST/private/game", ref: {semver: 1.x}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: indexed}
spec: {chart: {spec: {chart: game, version: 1.0.0, sourceRef: {kind: HelmRepository, name: charts}}}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: registered}
spec: {chartRef: {kind: OCIRepository, name: game}}
`

// testCharts has Gitea serve private charts as a Helm repository and as a registry, with logins that Helm stored.
func testCharts(t *testing.T, g *gitea) {
	g.api(t, "POST /orgs", map[string]any{"username": "private", "visibility": "private"}, nil)
	backend, _ := url.Parse(g.http)
	var requests atomic.Int32
	quiet := log.New(io.Discard, "", 0)
	front := httptest.NewUnstartedServer(&httputil.ReverseProxy{ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) {
		requests.Add(1)
		r.SetURL(backend)
		r.SetXForwarded()
		r.Out.Host = r.In.Host
	}})
	front.Config.ErrorLog = quiet
	front.StartTLS()
	defer front.Close()
	host := strings.TrimPrefix(front.URL, "https://")

	repo := gittest.NewRepo(t, gittest.Files{"releases.yaml": strings.ReplaceAll(chartReleases, "HOST", host)})
	u := newUser(t, repo.Dir)
	u.install("git")
	u.flags = []string{"--repo", repo.Dir, "-o", "json"}
	u = u.withEnv("SSL_CERT_FILE=" + u.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))))
	helm := func(args string) {
		cmd := exec.Command(tool(t, "helm"), strings.Fields(args)...)
		cmd.Dir, cmd.Env = u.home, u.env
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("helm %s: %v\n%s", args, err, out)
		}
	}
	expect := func(command, want string) {
		t.Helper()
		r := u.run(command)
		var got []string
		for _, p := range r.Ports {
			got = append(got, fmt.Sprint(p.Port))
		}
		for _, unread := range r.Unread {
			got = append(got, unread.Reason[strings.LastIndex(unread.Reason, ": ")+2:])
		}
		if text := strings.Join(slices.Compact(got), ", "); text != want {
			t.Errorf("%s: got %q, want %q", command, text, want)
		}
	}

	expect("list --all", "")
	expect("list --all --fetch-charts --chart-host charts.example.com", host+" is not among the hosts of --chart-host")
	if requests.Load() > 0 {
		t.Error("the server was contacted")
	}
	expect("list --all --fetch-charts", host+" answered 401 Unauthorized")

	helm("registry login " + host + " --username team --password " + g.token)
	for version, port := range map[string]int{"1.0.0": 7000, "1.1.0": 7001, "2.0.0": 7002} {
		u.write("game/Chart.yaml", "apiVersion: v2\nname: game\nversion: "+version+"\n")
		u.write("game/templates/service.yaml", fmt.Sprintf(
			"apiVersion: v1\nkind: Service\nmetadata: {name: {{ .Release.Name }}}\nspec: {type: LoadBalancer, ports: [{port: %d}]}\n", port))
		helm("package game")
		helm("push game-" + version + ".tgz oci://" + host + "/private")
		archive, err := os.Open(filepath.Join(u.home, "game-"+version+".tgz"))
		at.Check(t, err)
		upload, _ := http.NewRequest(http.MethodPost, g.http+"/api/packages/private/helm/api/charts", archive)
		upload.SetBasicAuth("team", g.token)
		response, err := http.DefaultClient.Do(upload)
		at.Check(t, err)
		at.Check(t, response.Body.Close())
	}
	helm("repo add private " + front.URL + "/api/packages/private/helm --username team --password " + g.token)
	// The index names the archives by Gitea's own address.
	expect("list --all --fetch-charts --chart-host "+host, "7001, "+backend.Host+" is not among the hosts of --chart-host")
	helm("repo add archives " + g.http + "/api/packages/private/helm --username team --password " + g.token)
	expect("list --all --fetch-charts --chart-host "+host+" --chart-host "+backend.Host, "7000, 7001")

	// An exact version is in the cache, and a range has to be looked up.
	front.Close()
	expect("list --all --fetch-charts", "7000, connection refused")
}
