package loadbalancer

import (
	"encoding/json"
	"strings"
	"testing"
)

func plan(t *testing.T, words string) Plan {
	t.Helper()
	svc := service(t, words)
	return Detect("", svc).Plan(svc)
}

func TestPlanJSON(t *testing.T) {
	const web = `{"protocol":"TCP","port":80},{"protocol":"TCP","port":443}`
	for words, fragments := range map[string][]string{
		"tcp/81 tcp/81 tcp/5000-5002:30000": {`{"kind":"none",`, `"firewall":{"tcp":["80-81","443","5000-5002"],"udp":[]}`, `"sourceRanges":["0.0.0.0/0"]`},
		"type=NodePort tcp/22:30002 udp/53:31000 open/30000 reserved/30001": {
			`{"protocol":"TCP","port":22,"nodePort":30002}`, `{"protocol":"UDP","port":30001,"nodePort":30001,"status":"reserved"}`,
			`"firewall":{"tcp":["30000-30002"],"udp":["30000-30001","31000"]}`, "leaves out tcp 80, tcp 443:",
		},
		"type=NodePort tcp/1-9": {`"firewall":{"tcp":[],"udp":[]}`, "tcp 5 and 6 more"},
		"type=ClusterIP udp/53": {`"firewall":{"tcp":["80","443"],"udp":["53"]},"sourceRanges":["0.0.0.0/0"]}`},
		nlb + pairsOn + "tcp/53:30053 udp/53:30053": {
			`"listeners":[{"protocol":"TCP_UDP","port":53,"nodePort":30053},` + web + `]`, `"firewall":{"tcp":["53","80","443"],"udp":["53"]}`,
			`"healthCheck":{"protocol":"TCP","target":"traffic-port"},"listenerLimit":50,"targetType":"instance"`,
		},
		nlb + pairsOff + "tcp/53 udp/53": {`"listeners":[{"protocol":"TCP","port":53},` + web + `]`},
		nlb + "policy=Local":             {`"healthCheck":{"protocol":"HTTP","target":"health-check-node-port","path":"/healthz"}`},
		nlb + aws + "healthcheck-port=10254" + aws + "healthcheck-protocol=http": {`{"protocol":"HTTP","target":"fixed","port":10254,"path":"/"}`},
		aws + "type=nlb":   {`{"kind":"aws-legacy","guessed":true,`},
		hetzner + "udp/53": {`"listeners":[` + web + `]`, `"udp":[]`},
		internal + "tcp/81-83": {
			`"forwardingRules":[{"protocol":"TCP","ports":["80","81","82","83","443"]}]`, `"backendService":{"scheme":"INTERNAL","protocol":"TCP"}`,
			`{"purpose":"traffic","sourceRanges":["0.0.0.0/0"],"tcp":["80-83","443"],"udp":[]}`, `"209.85.204.0/22"],"tcp":["10256"],"udp":[]}`,
		},
		internal + "tcp/81-84":            {`"forwardingRules":[{"protocol":"TCP","allPorts":true}]`},
		internal + "udp/53":               {`[{"protocol":"L3_DEFAULT","allPorts":true}]`, `"protocol":"UNSPECIFIED"`},
		external + "tcp/22":               {`[{"protocol":"TCP","portRange":"22-443"}]`, `"scheme":"EXTERNAL"`, "discrete"},
		external + "tcp/21-24 udp/53":     {`[{"protocol":"TCP","portRange":"21-443"},{"protocol":"UDP","ports":["53"]}]`},
		"sources=10.0.0.0/8,192.0.2.0/24": {`"sourceRanges":["10.0.0.0/8","192.0.2.0/24"]`},
	} {
		got, err := json.Marshal(plan(t, words))
		for _, want := range fragments {
			if err != nil || !strings.Contains(string(got), want) {
				t.Errorf("%q: no %s in %s (%v)", words, want, got, err)
			}
		}
	}
}

func TestPlanWithoutPorts(t *testing.T) {
	for _, kind := range Kinds() {
		got, err := json.Marshal(Balancer{Kind: kind}.Plan(Service{}))
		if err != nil || !strings.Contains(string(got), `"listeners":[],"firewall":{"tcp":[],"udp":[]}`) {
			t.Errorf("%s: got %s, %v", kind, got, err)
		}
	}
}

func TestPrint(t *testing.T) {
	local := service(t, internal+"policy=Local tcp/22:30022")
	local.HealthCheckNodePort, local.SourceRanges = 32000, []string{"10.0.0.0/8"}
	for want, p := range map[string]Plan{
		`Load balancer:  aws-nlb
Listeners:      3 of at most 50
Target type:    instance
Health check:   TCP on each listener's own port
Firewall:       tcp 53,80,443 and udp 53 from 0.0.0.0/0

PROTOCOL  PORT  NODE PORT  STATUS
TCP_UDP   53    30053      in use
TCP       80    -          in use
TCP       443   -          in use
`: plan(t, nlb+pairsOn+"tcp/53:30053 udp/53:30053"),
		`Load balancer:            gce-internal
Listeners:                3
Forwarding rule:          TCP 22,80,443
Backend service:          INTERNAL, protocol TCP
Health check:             HTTP /healthz on the Service's healthCheckNodePort 32000
Firewall (traffic):       tcp 22,80,443 from 10.0.0.0/8
Firewall (health-check):  tcp 32000 from 130.211.0.0/22, 35.191.0.0/16, 209.85.152.0/22, 209.85.204.0/22

PROTOCOL  PORT  NODE PORT  STATUS
TCP       22    30022      in use
TCP       80    -          in use
TCP       443   -          in use
`: Detect("", local).Plan(local),
	} {
		var got strings.Builder
		if err := p.Print(&got); err != nil || got.String() != want {
			t.Errorf("got\n%s\nwant\n%s\n%v", &got, want, err)
		}
	}
}
