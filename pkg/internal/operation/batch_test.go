package operation

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
)

// A batch reuses its drafts, so what a refused request did to one must not show in the next.
func TestABatchDecidesAsItsRequestsDoOneByOne(t *testing.T) {
	seeded(t, func(t *rapid.T) {
		alone := newWorld("ingress.yaml", genIngress(t, rapid.SampledFrom(homes()).Draw(t, "kind"), false))
		together := newWorld("ingress.yaml", alone.files["ingress.yaml"])
		together.env.Cache = &inventory.Cache{}
		for range 2 {
			requests := rapid.SliceOfN(rapid.Custom(genRequest), 2, 12).Draw(t, "requests")
			d, err := together.batch(requests...)
			if err != nil {
				t.Fatal(err)
			}
			for i, request := range requests {
				if want, got := alone.do(request.Verb, request.Owner), d.Results[i]; (want.Err == nil) != (got.Err == nil) || want.Changed != got.Changed {
					t.Fatalf("request %d alone: %+v\nin the batch: %+v", i, want, got)
				}
			}
			if want, got := listed(t, alone), listed(t, together); !maps.Equal(want, got) {
				t.Fatalf("one by one: %v\nin a batch: %v", want, got)
			}
		}
	})
}

// genRequest draws from few ports, and from spans that are refused halfway.
func genRequest(t *rapid.T) Request {
	port := ports.Port(rapid.IntRange(7000, 7005).Draw(t, "port"))
	protocol := rapid.SampledFrom([]ports.Protocol{ports.TCP, ports.UDP}).Draw(t, "protocol")
	request := Request{Verb: unmapOne(protocol, port), Guards: Guards{Owner: rapid.SampledFrom([]string{"", "", "one"}).Draw(t, "owner")}}
	request.Allow = []string{"client-side-pair"}
	if count := rapid.IntRange(0, 3).Draw(t, "ports to map"); count > 0 {
		m := mapOne(protocol, port, rapid.SampledFrom([]string{"a", "b"}).Draw(t, "namespace"))
		m.Ports, m.Targets = ports.Span(port, count), slices.Repeat(m.Targets, count)
		request.Verb = m
	}
	return request
}

func listed(t *rapid.T, w *world) map[ports.Key]string {
	rows, err := w.list()
	if err != nil {
		t.Fatal(err)
	}
	mapped := map[ports.Key]string{}
	for _, row := range rows {
		mapped[row.MappingKey()] = fmt.Sprint(row.Status, row.Target, row.Owner)
	}
	return mapped
}
