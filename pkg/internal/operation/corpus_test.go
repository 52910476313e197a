package operation

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/rules"
)

// sample says what a real file needs or gives. One that is not listed must map, unmap and check clean.
type sample struct {
	name string
	// routes is set for a Gateway without a namespace, which needs a routes file first.
	routes   bool
	refusal  string
	findings string
}

func samples() map[string]sample {
	return map[string]sample{
		// 22: has no quotes.
		"helmrelease/03": {findings: "error unquoted-key"},
		// 22000 is on both protocols, and the mapped ports are listed under containerPort as well.
		"helmrelease/05": {findings: "warning client-side-pair, warning controller-port"},
		"helmrelease/19": {findings: "warning patch-only"},
		// metrics, extraArgs and resources are indented under tcp.
		"helmrelease/20": {findings: "error bad-key"},
		// 8389: 1389 has neither quotes nor a Service.
		"helmrelease/21": {findings: "error bad-target, error unquoted-key"},
		// A space before the target's colon.
		"helmrelease/24": {findings: "error bad-target"},
		// All values come from a Secret.
		"helmrelease/35": {findings: "warning values-from"},
		// The controller ignores ::PROXY_V2, so no header is sent.
		"values/01": {findings: "error bad-target"},
		// A stray quote ends the target, on a NodePort Service with no pin.
		"values/02": {findings: "error bad-target, warning unpinned"},
		// The controller reads its ports from another ConfigMap.
		"helmchart/01": {refusal: "values-override", findings: "warning values-override"},
		"gateway/02":   {name: "envoy-external", routes: true},
		"gateway/05":   {name: "envoy-internal", routes: true},
		// A TCPRoute without its Gateway.
		"gateway/06": {refusal: "no ingress in this file"},
	}
}

func TestCorpus(t *testing.T) {
	dir := os.Getenv("INGRESS_CORPUS")
	if dir == "" {
		t.Skip("INGRESS_CORPUS does not name a folder of real ingress files")
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*", "*.yaml"))
	if len(files) == 0 {
		t.Fatalf("no files in %s", dir)
	}
	for _, file := range files {
		id := filepath.Base(filepath.Dir(file)) + "/" + filepath.Base(file)[:2]
		t.Run(id, func(t *testing.T) {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			s := samples()[id]
			for _, protocol := range ports.Protocols() {
				w := newWorld("ingress.yaml", string(data))
				w.where.Name = s.name
				s.check(t, w)
				s.mapAndUnmap(t, w, protocol)
			}
		})
	}
}

func (s sample) check(t *testing.T, w *world) {
	checked, err := report.Check(context.Background(), w, w.where, w.env, nil)
	if (err != nil || len(checked.Unreadable) > 0) && s.refusal == "" {
		t.Fatal(err, checked.Unreadable)
	}
	found := map[string]rules.Finding{}
	for _, f := range checked.Findings {
		found[string(f.Severity)+" "+f.Rule] = f
	}
	if got := strings.Join(slices.Sorted(maps.Keys(found)), ", "); got != s.findings {
		t.Errorf("findings %q, want %q: %+v", got, s.findings, found)
	}
}

func (s sample) mapAndUnmap(t *testing.T, w *world, protocol ports.Protocol) {
	original := w.files["ingress.yaml"]
	if s.routes {
		if r := w.do(mapOne(protocol, 5353, "dns"), ""); r.Err == nil {
			t.Fatal("a route was written where it could be moved")
		}
		if r := w.do(Init{Options: map[string]string{"routesFile": "routes.yaml", "namespace": "network"}}, ""); r.Err != nil {
			t.Fatal(r.Err)
		}
	}
	r := w.do(mapOne(protocol, 5353, "dns"), "")
	if s.refusal != "" {
		if r.Err == nil || !strings.Contains(r.Err.Error(), s.refusal) || len(w.files) != 1 {
			t.Fatalf("got %v, want a refusal with %q", r.Err, s.refusal)
		}
		return
	}
	if r.Err != nil {
		t.Fatal(r.Err)
	}
	if !strings.Contains(original, "kind: Gateway") && !strings.Contains(original, "chart: traefik") {
		entries := 1
		if r.Ports[0].NodePort != 0 {
			entries++
		}
		onlyParents(t, original, w.files["ingress.yaml"], entries)
	}
	if r := w.do(unmapOne(protocol, 5353), ""); r.Err != nil {
		t.Fatal(r.Err)
	}
	onlyParents(t, original, w.files["ingress.yaml"], 0)
}

// onlyParents requires that the changed lines are that many entries for 5353, and keys on the way to them.
func onlyParents(t *testing.T, before, after string, entries int) {
	t.Helper()
	patch := udiff.Unified("a", "b", before+"\n", after+"\n")
	for _, line := range strings.Split(patch, "\n")[min(2, strings.Count(patch, "\n")):] {
		if line == "" || line[0] != '+' && line[0] != '-' {
			continue
		}
		key := strings.TrimSuffix(strings.TrimSpace(line[1:]), " {}")
		if line[0] == '+' && strings.Contains(line, "5353") {
			entries--
		} else if !slices.Contains([]string{"values:", "controller:", "service:", "nodePorts:", "tcp:", "udp:"}, key) {
			t.Errorf("the line %q is not part of the change:\n%s", line, patch)
		}
	}
	if entries != 0 {
		t.Errorf("wrong number of entries:\n%s", patch)
	}
}
