package httpapi

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/testkit/gittest"
)

func TestReserveAllocateRemove(t *testing.T) {
	r := newRig(t).start()
	original := r.ingress()
	equal(t, "commits after the pool is filled", r.commits(), 2)

	held := r.Reserve()
	equal(t, "reply", held.Body, fmt.Sprintf(`{"port":%d,"secret":%q}`+"\n", firstPort, held.Secret))
	r.Get("/api/ports").Want(t, 200, `{"port":49152,"status":"reserved","expiresAt":`, `{"port":49153,"status":"open"`)

	r.Allocate(held.Port, "app/web", "wrong").Want(t, 409, "wrong secret", "\nhint: ")
	r.Allocate(held.Port, "app/web", "").Want(t, 409, "is reserved")
	r.Allocate(held.Port+1, "app/web", held.Secret).Want(t, 409, "not reserved")
	for range 2 {
		reply := r.Allocate(held.Port, "app/web", held.Secret)
		reply.Want(t, 200)
		equal(t, "body", reply.Body, "")
		equal(t, "ingress", r.ingress(), original+`      "49152": app/web:80`+"\n")
		equal(t, "commits", r.commits(), 4)
	}
	r.Allocate(held.Port, "app/other", held.Secret).Want(t, 409, "already mapped to app/web:80")

	r.Remove(held.Port, "app/other").Want(t, 409, "not to app/other:80")
	r.Remove(held.Port, "app/web").Want(t, 200)
	r.Remove(held.Port, "app/web").Want(t, 404, "not mapped")
	equal(t, "ingress", r.ingress(), original)

	if strings.Contains(r.log.String()+r.repo.Git("log", "-p", "main")+r.Get("/metrics").Body, held.Secret) {
		t.Error("the secret has reached the log, a commit or the metrics")
	}
	for line := range strings.Lines(r.log.String()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

func TestBodiesAsClientsSendThem(t *testing.T) {
	r := newRig(t).start()
	r.Header = map[string]string{"Content-Type": "application/x-www-form-urlencoded"}
	r.Do("POST", "/api/reserve", "{}").Want(t, 200)
	held := r.Reserve()
	r.Do("POST", "/api/allocate", fmt.Sprintf("\ufeff"+`{"Protocol":"uDp","sourcePort":%d,"targetService":"dns/coredns",`+"\r\n"+
		`"targetPort":53,"secret":%q,"allocator":"http://example.com"}`, held.Port, held.Secret)).Want(t, 200)
	r.Get("/api/ports").Want(t, 200, `"protocol":"udp","status":"mapped","target":"dns/coredns:53"`)
	r.Do("POST", "/api/remove", fmt.Sprintf(`{"protocol":"udp","sourcePort":%d}`, held.Port)).Want(t, 200)
	equal(t, "still mapped", strings.Contains(r.ingress(), "coredns"), false)
}

func TestBadBodies(t *testing.T) {
	r := newRig(t).start()
	const good = `{"protocol":"TCP","sourcePort":20000,"targetService":"a/b","targetPort":80,"secret":"S3CRET"}`
	for _, c := range []struct{ old, new, reason string }{
		{good, "", "JSON"},
		{good, "[]", "JSON"},
		{good, "null", "protocol"},
		{good, good + good, "JSON"},
		{`"S3CRET"`, "S3CRET", "JSON"},
		{"TCP", "tcp,udp", "protocol"},
		{"TCP", "S3CRET", "protocol"},
		{"20000", "0", "sourcePort"},
		{"20000", "65536", "sourcePort"},
		{"20000", "1.5", "sourcePort"},
		{"20000", `"20000"`, "sourcePort"},
		{":80", ":-1", "targetPort"},
		{`"targetPort":80,`, "", "targetPort"},
		{"a/b", "", "targetService"},
		{"a/b", "S3CRET", "targetService"},
		{"a/b", "a/b:1:PROXY:PROXY", "targetService"},
		{"a/b", "a/{{ b }}", "targetService"},
		{"a/b", `a/b\nkey: value`, "targetService"},
	} {
		for _, path := range []string{"/api/allocate", "/api/remove"} {
			reply := r.Do("POST", path, strings.Replace(good, c.old, c.new, 1))
			reply.Want(t, 400, c.reason)
			equal(t, "content type", reply.Header.Get("Content-Type"), "text/plain; charset=utf-8")
		}
	}
	equal(t, "commits", r.commits(), 2)
	equal(t, "secret in the log", strings.Contains(r.log.String(), "S3CRET"), false)
}

func TestOwnedMappingStays(t *testing.T) {
	r := newRig(t).start()
	r.rival(operation.Map{
		Protocols: []ports.Protocol{ports.TCP}, Ports: ports.Span(5000, 1), Targets: []ports.Target{{Namespace: "app", Service: "web", Port: "80"}},
	}, "team")
	// The server's last tip has no such mapping, so a refusal from the cache would be 404.
	r.Remove(5000, "app/web").Want(t, 409, `owner "team"`)
	r.Get("/api/ports").Want(t, 200, `"target":"app/web:80","owner":"team"`)
}

func TestReservationExpires(t *testing.T) {
	r := newRig(t).start()
	early, late := r.Reserve(), r.Reserve()
	r.ahead.Store(int64(25 * time.Minute))
	r.Allocate(early.Port, "app/early", early.Secret).Want(t, 200)
	r.ahead.Store(int64(31 * time.Minute))
	r.Allocate(late.Port, "app/late", late.Secret).Want(t, 409, "not reserved")
}

func TestRangeUsedUp(t *testing.T) {
	r := newRig(t)
	r.config.Settings = &ledger.PoolSettings{Range: ports.Span(40000, 1)}
	r.start()
	equal(t, "port", r.Reserve().Port, 40000)
	r.Reserve().Want(t, 409, "used up", "portctl init --range")
}

func TestTakesOverTheAllocatorsState(t *testing.T) {
	const secret = "q+1/Zm9vYmFyYmF6cXV4MTIzNDU="
	r := rigWith(t, gittest.Files{
		ingressFile: gittest.Ingress(0) + "      \"50001\": app/old:80\n",
		stateFile:   `{"preOpenPorts":[50001,50002],"blocklist":{"50001":{},"50002":{},"50003":{}},"reserve":{"50003":"` + secret + `"}}`,
	}).start()
	equal(t, "secret in clear", strings.Contains(r.repo.File("main", stateFile)+r.log.String(), secret), false)
	r.Get("/api/ports").Want(t, 200, `{"port":50002,"status":"open"`)
	r.Allocate(50003, "app/new", secret).Want(t, 200)
	r.Remove(50001, "app/old").Want(t, 200)
}

func TestKindsOfIngress(t *testing.T) {
	const values = "controller:\n  service:\n    type: NodePort\n"
	nested := func(indent string) string {
		return indent + strings.ReplaceAll(strings.TrimSpace(values), "\n", "\n"+indent) + "\n"
	}
	for kind, text := range map[string]string{
		"values": values,
		"Argo CD": "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata:\n  name: edge\nspec:\n  source:\n" +
			"    chart: ingress-nginx\n    helm:\n      values: |\n" + nested("        "),
		"k3s": "apiVersion: helm.cattle.io/v1\nkind: HelmChart\nmetadata:\n  name: edge\nspec:\n  chart: ingress-nginx\n" +
			"  valuesContent: |\n" + nested("    "),
		"Gateway": "apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata:\n  name: edge\n  namespace: network\nspec:\n" +
			"  gatewayClassName: envoy\n  listeners:\n    - name: https\n      protocol: HTTPS\n      port: 443\n",
	} {
		t.Run(kind, func(t *testing.T) {
			r := rigWith(t, gittest.Files{ingressFile: text})
			r.config.Where.File = ingressFile
			held := r.start().Reserve()
			r.Allocate(held.Port, "app/web", held.Secret).Want(t, 200)
			r.Allocate(held.Port, "app/web", held.Secret).Want(t, 200)
			r.Get("/api/ports").Want(t, 200, `"target":"app/web:80"`)
			equal(t, "in the file", strings.Contains(r.ingress(), "web"), true)
			equal(t, "mapped", r.Metric(`portctl_ports{status="mapped"}`), 1)
			r.Remove(held.Port, "app/web").Want(t, 200)
			equal(t, "in the file", strings.Contains(r.ingress(), "web"), false)
		})
	}
}

func TestKeepsToTheIngressThatItFound(t *testing.T) {
	r := newRig(t).start()
	const second = "other/ingress.yaml"
	r.repo.Commit("main", gittest.Files{second: gittest.Ingress(0), second + "-state.json": r.repo.File("main", stateFile)})
	held := r.Reserve()
	r.Allocate(held.Port, "app/web", held.Secret).Want(t, 200)
	equal(t, "in the first file", strings.Contains(r.ingress(), "app/web"), true)
}

func TestMetrics(t *testing.T) {
	r := newRig(t).start()
	held := r.Reserve()
	r.Reserve()
	r.Allocate(held.Port, "app/web", held.Secret)
	r.Remove(1, "app/web")
	r.Get("/secret-path").Want(t, 404)
	for series, want := range map[string]float64{
		`portctl_ports{status="free"}`:                                                 16384 - 10,
		`portctl_ports{status="open"}`:                                                 8,
		`portctl_ports{status="reserved"}`:                                             1,
		`portctl_ports{status="mapped"}`:                                               2,
		`portctl_push_attempts_total{result="landed"}`:                                 4,
		`portctl_push_attempts_total{result="unknown"}`:                                0,
		`portctl_http_requests_total{route="/api/remove",code="404"}`:                  1,
		`portctl_http_requests_total{route="other",code="404"}`:                        1,
		`portctl_http_request_duration_seconds_bucket{route="/api/reserve",le="+Inf"}`: 2,
		`portctl_batch_size_sum`:                                                       4,
		`portctl_ready`:                                                                1,
	} {
		equal(t, series, r.Metric(series), want)
	}
	r.Get("/metrics").Want(t, 200, "# TYPE portctl_http_request_duration_seconds histogram\n")
	equal(t, "path in the log", strings.Contains(r.log.String(), "secret-path"), false)
}

func TestIdleServerCountsWhatOthersDo(t *testing.T) {
	r := newRig(t)
	r.pace.refresh = 100 * time.Millisecond
	r.start().rival(operation.Reserve{Count: 3}, "")
	r.AwaitMetric(t, `portctl_ports{status="reserved"}`, 3)
}

func TestGuardsApplyToEveryRequest(t *testing.T) {
	r := rigWith(t, gittest.Files{
		ingressFile: strings.Replace(gittest.Ingress(1), "    controller:\n", "    controller:\n      updateStrategy:\n        type: Recreate\n", 1),
	})
	r.config.Guards.Strict = true
	held := r.start().Reserve()
	r.Allocate(held.Port, "app/web", held.Secret).Want(t, 409, "[restart-outage]")
	r.stop()
	equal(t, "result", r.result(), nil)

	r.config.Guards.Allow = []string{"restart-outage"}
	r.start().Allocate(held.Port, "app/web", held.Secret).Want(t, 200)
	equal(t, "warning in the log", strings.Contains(r.log.String(), `"rule":"restart-outage"`), true)
}

func TestServesWhereARuleKeepsThePoolEmpty(t *testing.T) {
	nodePort := strings.Replace(gittest.Ingress(1), "LoadBalancer", "NodePort", 1)
	r := rigWith(t, gittest.Files{
		ingressFile:            nodePort,
		"infra/ingress-2.yaml": strings.Replace(nodePort, "NodePort", "NodePort\n        nodePorts:\n          http: 30000", 1),
	})
	r.config.Where.File, r.config.Guards.Strict = ingressFile, true
	r.start().Reserve().Want(t, 409, "[shared-node-port]")
	r.Do("POST", "/api/remove", `{"protocol":"TCP","sourcePort":20000}`).Want(t, 200)
	equal(t, "warning in the log", strings.Contains(r.log.String(), "cannot fill the pool"), true)
}
