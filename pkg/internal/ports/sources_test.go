package ports_test

import (
	"encoding/json"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"portctl/pkg/internal/ports"
)

func TestParseSources(t *testing.T) {
	for text, want := range map[string]string{
		"203.0.113.9/24":                          `["203.0.113.0/24"]`,
		" 2001:DB8::1 ,192.0.2.7":                 `["192.0.2.7/32","2001:db8::1/128"]`,
		"10.1.0.0/16,10.0.0.0/8,10.0.0.0/16":      `["10.0.0.0/8"]`,
		"::ffff:192.0.2.0/120,::ffff:203.0.113.1": `["192.0.2.0/24","203.0.113.1/32"]`,
		"0.0.0.0/0":                  `["0.0.0.0/0"]`,
		"0.0.0.0/1,128.0.0.0/1,::/0": `["any"]`,
		"ANY":                        `["any"]`,
	} {
		s, err := ports.ParseSources(text)
		got, _ := json.Marshal(s)
		var back ports.Sources
		if err != nil || string(got) != want || json.Unmarshal(got, &back) != nil || back != s {
			t.Errorf("%q gives %s and %v, and reads back as %q; want %s", text, got, err, back, want)
		}
	}
	for _, text := range []string{"", ",", "none", "any,10.0.0.0/8", "10.0.0.0/33", "010.0.0.1", "fe80::1%eth0", "::ffff:0:0/90", "${LAN}", "example.com"} {
		if s, err := ports.ParseSources(text); err == nil {
			t.Errorf("%q is taken for %s", text, s)
		}
	}
}

func TestSourcesThatAreNotKnown(t *testing.T) {
	lan, known := ports.ReadSources("${LAN}", "192.0.2.0/24"), ports.ReadSources("192.0.0.0/8")
	if lan.Known() || known.Covers(lan) || !lan.Covers(ports.ReadSources("${LAN}")) || lan.Covers(ports.Anybody) || lan.Intersect(known) != known {
		t.Errorf("%s is misjudged", lan)
	}
}

func TestSourcesAgreeWithTheirAddresses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	address := func(i int) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(i)}) }
	draw := func() ports.Sources {
		var texts []string
		for range 1 + random.IntN(5) {
			texts = append(texts, netip.PrefixFrom(address(random.IntN(16)), 29+random.IntN(4)).String())
		}
		return ports.ReadSources(texts...)
	}
	admitted := func(s ports.Sources) (bits int) {
		for i := range 16 {
			if slices.ContainsFunc(s.List(), func(text string) bool { return netip.MustParsePrefix(text).Contains(address(i)) }) {
				bits |= 1 << i
			}
		}
		return bits
	}
	for range 1000 {
		a, b := draw(), draw()
		inA, inB := admitted(a), admitted(b)
		both := a.Intersect(b)
		if admitted(both) != inA&inB || both == ports.Anybody || admitted(a.Union(b)) != inA|inB || a.Covers(b) != (inA&inB == inB) {
			t.Fatalf("%s and %s: both %s, either %s, covers %t", a, b, both, a.Union(b), a.Covers(b))
		}
	}
}
