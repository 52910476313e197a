package loadbalancer

import (
	"os"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/ports"
)

// summarize names each issue as "rule", with "!" for an error and its key if it has one.
func summarize(t *testing.T, issues []Issue) string {
	t.Helper()
	var names []string
	for _, issue := range issues {
		if issue.Message == "" || issue.Hint == "" || !slices.Contains(Rules(), issue.Rule) {
			t.Errorf("incomplete issue %+v", issue)
		}
		name := strings.TrimPrefix(issue.Rule, "lb-")
		if issue.Error {
			name += "!"
		}
		if issue.Key != (ports.Key{}) {
			name += " " + issue.Key.String()
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

const (
	do           = " service.beta.kubernetes.io/do-loadbalancer-"
	certificate  = aws + "ssl-cert=arn "
	attributes   = aws + "target-group-attributes"
	proxyAll     = attributes + "=proxy_protocol_v2.enabled=true "
	httpProbe    = " service.beta.kubernetes.io/azure-load-balancer-health-probe-protocol=Http "
	threeSources = " sources=10.1.0.0/16,10.2.0.0/16,10.3.0.0/16"
)

func TestOneCauseGivesOneIssue(t *testing.T) {
	for words, want := range map[string]string{
		certificate + "tcp/22 tcp/1000-1009": "clients of tcp 22,1000-1009,",
		hetzner + "udp/53 udp/100-199":       "listener for udp 53,100-199:",
		nlb + "udp/1-9":                      "targets of udp 1-9 over",
		aws + "type=nlb-ip tcp/1-9 udp/1-9":  "drops udp 1-9 beside",
	} {
		svc := service(t, words)
		if got := Detect("", svc).Check(svc); len(got) != 1 || !strings.Contains(got[0].Message, want) {
			t.Errorf("%q: got %+v, want %q", words, got, want)
		}
	}
}

func TestCheck(t *testing.T) {
	const pair = " tcp/53:30053 udp/53:30053 "
	for _, c := range []struct {
		set         Kind
		words, want string
	}{
		{"", "tcp/1000-2000 udp/53", ""},
		{"", nlb + "tcp/1001-1048", ""},
		{"", nlb + "tcp/1001-1049", "listener-limit!"},
		{"", nlb + pairsOn + pair + "tcp/1001-1047", ""},
		{AWSNLB, "type=NodePort open/30000-30099", ""},
		{"", aws + "type=nlb tcp/1001-1049", "listener-limit!"},
		{"", aws + "scheme=internal tcp/1001-1049", "listener-limit"},
		{"", azure + "tcp/1001-1124 udp/1001-1124", ""},
		{"", azure + "tcp/1001-1125 udp/1001-1124", "listener-limit!"},
		{"", hetzner + "tcp/1-3", ""},
		{"", hetzner + "tcp/1-4", "listener-limit"},
		{"", hetzner + "tcp/1-13 load-balancer.hetzner.cloud/type=lb21", ""},

		{"", aws + "type=nlb udp/53", "no-udp udp 53"},
		{AWSLegacy, "udp/53", "no-udp! udp 53"},
		{"", hetzner + "tcp/53 udp/53", "no-udp! udp 53"},
		{"", ocean + "tcp/50052-50053 udp/53", "refused-port! tcp 50053"},

		{"", nlb + pair, "pair-annotation udp 53"},
		{"", nlb + pairsOff + pair, "pair-annotation! udp 53"},
		{"", nlb + pairsOn + "tcp/53 udp/53", "pair-node-port udp 53"},
		{"", nlb + pairsOn + "tcp/53:30053 udp/53", "pair-node-port udp 53"},
		{"", nlb + pairsOn + "tcp/53:30053 udp/53:30054", "pair-node-port! udp 53"},
		{"", aws + "type=nlb-ip" + pairsOn + "tcp/53 udp/53", ""},

		{"", nlb + "udp/53", "udp-health-check udp 53"},
		{"", nlb + "udp/53 policy=Local", ""},
		{"", nlb + "udp/53 policy=Local" + aws + "nlb-target-type=ip", "udp-health-check udp 53"},
		{"", nlb + "udp/53" + aws + "healthcheck-port=http", ""},

		{"", nlb + aws + "proxy-protocol=* tcp/22 tcp/25:PROXY udp/53 policy=Local", "proxy-protocol tcp 22, proxy-protocol udp 53"},
		{"", nlb + aws + "proxy-protocol-per-target-group=80,25 tcp/22 tcp/25", "proxy-protocol tcp 25"},
		{"", nlb + aws + "target-group-attributes=a=b,proxy_protocol_v2.enabled=true tcp/22", "proxy-protocol tcp 22"},
		{"", aws + "proxy-protocol=* tcp/22", "proxy-protocol tcp 22"},
		{"", aws + "proxy-protocol=*" + aws + "type=nlb tcp/22", ""},
		{"", "load-balancer.hetzner.cloud/uses-proxyprotocol=true tcp/22", "proxy-protocol tcp 22"},
		{"", "service.beta.kubernetes.io/do-loadbalancer-enable-proxy-protocol=true tcp/22 udp/53", "proxy-protocol tcp 22"},

		{"", nlb + proxyAll + attributes + ".22=proxy_protocol_v2.enabled=false tcp/22 tcp/25", "proxy-protocol tcp 25"},
		{"", nlb + attributes + ".25=proxy_protocol_v2.enabled=true tcp/22 tcp/25", "proxy-protocol tcp 25"},
		{"", nlb + proxyAll + attributes + ".22=a=b tcp/22-25", "proxy-protocol tcp 22"},
		{"", nlb + aws + "proxy-protocol=*" + attributes + ".22=proxy_protocol_v2.enabled=false tcp/22", "proxy-protocol tcp 22"},
		{"", proxyAll + "tcp/22", "proxy-protocol tcp 22"},
		{AWSLegacy, proxyAll + "tcp/22", ""},

		{"", nlb + certificate, ""},
		{"", nlb + certificate + "tcp/22-25 udp/53 policy=Local", "tls tcp 22"},
		{"", certificate + aws + "ssl-ports=* tcp/22", "tls tcp 22"},
		{"", certificate + aws + "ssl-ports=https,22 tcp/22-25", ""},
		{"", "class=example.com/own" + certificate + "tcp/22", "tls tcp 22"},
		{"", "type=NodePort" + certificate + "tcp/22", ""},
		{None, certificate + "tcp/22", ""},
		{MetalLB, certificate + "tcp/22", ""},
		{"", aws + "backend-protocol=http tcp/22-25", "http tcp 22"},
		{"", nlb + aws + "backend-protocol=http tcp/22", ""},
		{"", do + "protocol=http" + do + "http-ports=80,22 tcp/22-25 udp/53", "http tcp 23"},
		{"", do + "protocol=tcp" + do + "certificate-id=a tcp/22", ""},
		{"", "load-balancer.hetzner.cloud/protocol=https tcp/22", "http tcp 22"},
		{"", azure + "load-balancer.hetzner.cloud/protocol=http tcp/22", "http tcp 22"},
		{"", httpProbe + "service.beta.kubernetes.io/port_22_health-probe_protocol=tcp tcp/22-25 udp/5", "http-probe tcp 23"},
		{"", httpProbe + "policy=Local tcp/22", ""},
		{"", "service.beta.kubernetes.io/azure-load-balancer-health-probe-request-path=/healthz tcp/22", ""},

		{"", nlb + threeSources + " tcp/1-18", ""},
		{"", nlb + threeSources + " tcp/1-19", "security-group-rules"},
		{"", nlb + threeSources + ",2001:db8::/32,10.1.0.0/16 tcp/1-18", ""},
		{"", nlb + threeSources + aws + "security-group-prefix-lists=pl-1 tcp/1-14", "security-group-rules"},
		{"", nlb + threeSources + aws + "security-groups=sg-1 tcp/1-19", ""},
		{"", aws + "type=nlb-ip" + pairsOn + "tcp/1-30 udp/1-30", "security-group-rules"},
		{"", azure + threeSources + " tcp/1-19", ""},

		{"", internal + "tcp/1-9", ""},
		{"", external + "udp/53", "mixed-protocols"},
		{"", "class=networking.gke.io/l4-regional-external-legacy udp/53", "mixed-protocols!"},
		{"", "metallb.io/allow-shared-ip=k tcp/53 udp/53", ""},
	} {
		svc := service(t, c.words)
		if got := summarize(t, Detect(c.set, svc).Check(svc)); got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.set, c.words, got, c.want)
		}
	}
}

func TestCheckChange(t *testing.T) {
	for _, c := range []struct{ both, before, after, want string }{
		{nlb + "tcp/1001-1048", "", "tcp/22", "listener-limit!"},
		{nlb + "tcp/1001-1060", "", "tcp/22", "listener-limit!, security-group-rules"},
		{certificate + "tcp/22", "", "tcp/23-25", "tls tcp 23"},
		{certificate + "tcp/23", "tcp/22", "", ""},
		{nlb + "tcp/1001-1060", "tcp/22", "", ""},
		{nlb + "tcp/1001-1060", "tcp/53", pairsOn + "tcp/53:30053 udp/53:30053", "security-group-rules"},
		{hetzner + "udp/53", "", "udp/54", "no-udp! udp 54"},
		{nlb + pairsOn + "tcp/53:30053", "udp/53", "udp/53:30054", "pair-node-port! udp 53"},

		{internal, "", "tcp/22", "rule-recreated"},
		{internal + "tcp/1-3", "", "tcp/22", "five-ports, rule-recreated"},
		{internal + "tcp/1-3", "tcp/22", "", "five-ports, rule-recreated"},
		{internal + "tcp/1-4", "", "tcp/22", ""},
		{internal, "", "udp/53", "mixed-protocols, rule-recreated"},
		{internal + "udp/53", "", "tcp/1-9", ""},
		{external, "", "tcp/100", ""},
		{external, "", "tcp/22", "rule-recreated"},
		{external + "tcp/101-103", "", "tcp/100", "five-ports"},
		{external + "tcp/101-109", "", "udp/53", "mixed-protocols"},

		{"metallb.io/allow-shared-ip=k tcp/22", "", "udp/53", "shared-ip udp 53"},
		{"metallb.io/allow-shared-ip=k", "tcp/22", "", ""},
	} {
		before, after := service(t, c.both+" "+c.before), service(t, c.both+" "+c.after)
		if got := summarize(t, Detect("", after).CheckChange(before, after)); got != c.want {
			t.Errorf("%q from %q to %q: got %q, want %q", c.both, c.before, c.after, got, c.want)
		}
	}
}

func TestRemovingAPortIsNeverAnError(t *testing.T) {
	for _, kind := range Kinds() {
		b := Balancer{Kind: kind}
		before := service(t, pairsOff+"class=x-legacy tcp/53:30001 udp/53:30002 udp/50053 tcp/1001-1050")
		for i := range before.Ports {
			after := before
			after.Ports = slices.Delete(slices.Clone(before.Ports), i, i+1)
			if got := summarize(t, b.CheckChange(before, after)); strings.Contains(got, "!") {
				t.Errorf("%s: removing %s gives %s", kind, before.Ports[i].Key, got)
			}
		}
	}
}

func TestManualListsEveryRuleAndKind(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/load-balancers.md")
	if err != nil {
		t.Fatal(err)
	}
	names := Rules()
	for _, kind := range Kinds() {
		names = append(names, string(kind))
	}
	for _, name := range names {
		if !strings.Contains(string(manual), "| `"+name+"` |") {
			t.Errorf("no table row for %s", name)
		}
	}
}
