//go:build e2e && unix

package kube

import (
	"slices"
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/cluster"
	"portctl/pkg/internal/testkit/gittest"
)

const (
	dns         = "tcp:\n  \"53\": dns/coredns:53\n"
	dnsAndGit   = dns + "  \"22\": git/ssh:22\n"
	targetsPath = "  valuesFrom: [{kind: ConfigMap, name: other, targetPath: tcp.53}]\n"
)

// badFile is a file that breaks a rule, and what the stack does with it: it fails with a phrase, or
// passes and leaves a loss to see.
type badFile struct {
	rule, name   string
	spec, values string
	helmFlags    []string
	fails        string
	loss         func(release)
}

func pins(serviceType, nodePorts string) string {
	return "controller:\n  service:\n    type: " + serviceType + "\n    nodePorts: " + nodePorts + "\n"
}

// rejectedFiles fail in kustomize, Helm or the API server.
func rejectedFiles() []badFile {
	return []badFile{
		{rule: "bad-key", name: "a word", values: `tcp: {dns: "dns/coredns:53"}`, fails: "expected numeric"},
		{rule: "bad-key", name: "too high", values: `tcp: {"70000": "dns/coredns:53"}`, fails: "must be between 1 and 65535"},
		{rule: "duplicate-key", name: "twice", values: dns + `  "53": dns/other:53`, fails: `mapping key "53" already defined`},
		{rule: "duplicate-key", name: "quoted and not", values: dns + `  53: dns/other:53`, fails: `mapping key "53" already defined`},
		{rule: "unquoted-key", values: `tcp: {53: "dns/coredns:53"}`, fails: "json: unsupported type"},
		{rule: "bad-target", name: "a map", values: `tcp: {"53": {service: dns/coredns}}`, fails: "expected string"},
		{rule: "controller-port", name: "https", values: `tcp: {"443": "web/site:443"}`, fails: "duplicate entries for key"},
		{rule: "controller-port", name: "moved https", fails: "duplicate entries for key",
			values: "controller: {service: {ports: {https: 4443}}}\n" + `tcp: {"4443": "web/site:443"}`},
		{rule: "controller-port", name: "webhook", values: `tcp: {"8443": "web/site:443"}`, fails: "duplicate entries for key"},
		{rule: "node-port-range", values: pins("NodePort", `{tcp: {"53": 53}}`) + dns, fails: "provided port is not in the valid range"},
		{rule: "node-port-clash", name: "two ports", values: pins("NodePort", `{tcp: {"53": 30001, "22": 30001}}`) + dnsAndGit, fails: "duplicate nodePort"},
		{rule: "node-port-clash", name: "with http", values: pins("NodePort", `{http: "30001", tcp: {"53": 30001}}`) + dns, fails: "duplicate nodePort"},
		{rule: "node-port-type", values: pins("ClusterIP", `{tcp: {"53": 30001}}`) + dns, fails: "may not be used when `type` is 'ClusterIP'"},
		{rule: "port-name-length", values: "portNamePrefix: ingress\n" + `tcp: {"50000": "dns/coredns:53"}`, fails: "must be no more than 15 characters"},
	}
}

// droppedFiles deploy without a complaint. Most would fail only in the running controller, so the test
// shows that nothing stops the entry before it gets there.
func droppedFiles() []badFile {
	return []badFile{
		{rule: "bad-target", name: "null", values: `tcp: {"5000": null}`, loss: serves("tcp/5000", "")},
		{rule: "bad-target", name: "malformed", values: `tcp: {"53": coredns}`, loss: serves("tcp/53", "coredns")},
		{rule: "bad-target", name: "unknown suffix", values: `tcp: {"53": "dns/coredns:53:PROXI"}`, loss: serves("tcp/53", "dns/coredns:53:PROXI")},
		{rule: "bad-target", name: "PROXY on UDP", values: `udp: {"53": "dns/coredns:53:PROXY"}`, loss: serves("udp/53", "dns/coredns:53:PROXY")},
		{rule: "controller-port", name: "status", values: `tcp: {"10246": "dns/coredns:53"}`, loss: serves("tcp/10246", "dns/coredns:53")},
		// Flux hands a targetPath to the parser behind Helm's --set, after the inline values.
		{rule: "values-override", name: "targetPath", spec: targetsPath, values: dns,
			helmFlags: []string{"--set", "tcp.53=other/service:53"}, loss: serves("tcp/53", "other/service:53")},
		{rule: "values-override", name: "extraArgs", values: "controller: {extraArgs: {tcp-services-configmap: other/ports}}\n" + dns,
			loss: readsAnotherConfigMap},
	}
}

// serves requires that the Service has just this port, and that the controller is given this target for it.
func serves(port, target string) func(release) {
	return func(r release) {
		wantSame(r.t, "the Service's ports", r.service().keys(), []string{port})
		wantSame(r.t, "the ConfigMaps' entries", r.targets(), []string{port + " " + target})
	}
}

// readsAnotherConfigMap requires that the flag comes after the chart's own, which it thereby replaces.
func readsAnotherConfigMap(r release) {
	const flag = "--tcp-services-configmap="
	type pod struct {
		Spec struct{ Containers []struct{ Args []string } }
	}
	args := cluster.Get[struct{ Spec struct{ Template pod } }](r.t, r.server.Cluster, deploymentPath).Spec.Template.Spec.Containers[0].Args
	args = slices.DeleteFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, flag) })
	if want := []string{flag + "$(POD_NAMESPACE)/" + fullName + "-tcp", flag + "other/ports"}; !slices.Equal(args, want) {
		r.t.Errorf("the controller's flags are %q, want %q", args, want)
	}
}

// TestErrorRules holds each error rule against the real stack, as an upgrade of a healthy release.
func TestErrorRules(t *testing.T) {
	needChart(t)
	t.Parallel()
	c := startServer(t, cluster.DefaultNodePorts)
	healthy := c.newRelease(t, gittest.Files{releaseFile: helmRelease(serverSide, pins("NodePort", `{tcp: {"53": 30053, "22": 30022}}`)+dnsAndGit)})
	healthy.run("init --node-port-range " + cluster.DefaultNodePorts)
	healthy.run("check --strict")
	healthy.verify()
	const stateFile = releaseFile + "-state.json"
	for _, bad := range slices.Concat(droppedFiles(), rejectedFiles()) {
		t.Run(strings.TrimSpace(bad.rule+" "+bad.name), func(t *testing.T) {
			files := gittest.Files{releaseFile: helmRelease(serverSide+bad.spec, bad.values), stateFile: healthy.read(stateFile)}
			r := release{newCheckout(t, releaseFile, files), c}
			if found := r.try("check", 1).Findings; !slices.Contains(found, finding{bad.rule, "error"}) {
				t.Errorf("check found %v", found)
			}
			if err := r.deploy(bad.helmFlags...); bad.fails != "" {
				wantRejected(t, err, bad.fails)
			} else {
				at.Check(t, err)
				bad.loss(r)
			}
		})
	}
}
