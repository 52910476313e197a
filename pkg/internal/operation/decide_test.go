package operation

import (
	"fmt"
	"strings"
	"testing"

	"portctl/pkg/internal/expose"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/testkit/gittest"
)

func TestOneBadRequestFailsAlone(t *testing.T) {
	// The udp map cannot be edited, which shows only when the edits are made.
	w := newWorld("values.yaml", "shared: &ports {}\nudp: *ports\ntcp: {}\n")
	d, err := w.batch(
		Request{Verb: mapOne(ports.TCP, 1, "a")},
		Request{Verb: Map{Protocols: []ports.Protocol{ports.TCP}, Ports: ports.Span(442, 2), Targets: []ports.Target{{Namespace: "a", Service: "b", Port: "1"}, {Namespace: "a", Service: "b", Port: "2"}}}},
		Request{Verb: mapOne(ports.UDP, 2, "a")},
		Request{Verb: mapOne(ports.TCP, 1, "b")},
		Request{Verb: mapOne(ports.TCP, 3, "a")},
	)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range map[int]fault.Kind{1: fault.Refused, 2: fault.BadFile, 3: fault.Refused} {
		if err := d.Results[i].Err; err == nil || fault.From(err).Kind != want {
			t.Errorf("request %d: got %v", i, err)
		}
	}
	if got := w.files["values.yaml"]; !strings.HasSuffix(got, "tcp:\n  \"1\": a/svc:80\n  \"3\": a/svc:80\n") || d.Subject != "ingress: apply 2 requests" {
		t.Errorf("%s:\n%s", d.Subject, got)
	}
}

func TestAWriteReadsOnce(t *testing.T) {
	for _, file := range []string{"infra/ingress-nginx/release.yaml", ""} {
		w := newWorld("infra/ingress-nginx/release.yaml", gittest.Ingress(1))
		for i := range 1000 {
			w.files[fmt.Sprintf("apps/%d/ingress.yaml", i)] = "kind: Ingress\nspec: {ingressClassName: nginx}\n"
		}
		w.where.File = file
		for range 2 {
			w.reads = 0
			if r := w.do(Reserve{}, ""); r.Err != nil || w.reads != 1 {
				t.Errorf("with --file %q: %d round trips, error %v", file, w.reads, r.Err)
			}
		}
	}
}

func BenchmarkMap(b *testing.B) {
	for _, mappings := range []int{1000, 10000} {
		text := gittest.Ingress(mappings)
		b.Run(fmt.Sprint(mappings), func(b *testing.B) {
			for b.Loop() {
				if r := newWorld("ingress.yaml", text).do(mapOne(ports.TCP, 53, "a"), ""); r.Err != nil {
					b.Fatal(r.Err)
				}
			}
		})
	}
}

func BenchmarkSync(b *testing.B) {
	input := &expose.Input{}
	for i := range 1000 {
		input.Wants = append(input.Wants, expose.Want{Protocol: ports.TCP, Target: mapOne(ports.TCP, 0, fmt.Sprint("app-", i)).Targets[0]})
	}
	for b.Loop() {
		if r := newWorld("values.yaml", "controller: {service: {type: NodePort}}\n").do(Sync{input}, "a"); r.Err != nil {
			b.Fatal(r.Err)
		}
	}
}
