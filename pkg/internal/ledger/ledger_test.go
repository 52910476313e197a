package ledger

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
)

func newYear() time.Time { return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC) }

func version1(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("testdata/version1.json")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func decode(t *testing.T, text string) *State {
	t.Helper()
	s, err := Decode("edge/state.json", []byte(text), newYear())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAStateFileApartLeadsBackToItsIngress(t *testing.T) {
	for _, file := range []string{"a.yaml", "infra/edge/a+b%2B.yaml", "x/y.yml"} {
		for _, beside := range []string{file + Suffix, file + "-name" + Suffix} {
			if apart := Apart(beside); !IsStateFile(apart) || IngressFile(apart) != file || strings.Count(apart, "/") != 1 {
				t.Errorf("%s becomes %s, which leads to %s", beside, apart, IngressFile(apart))
			}
		}
	}
}

// FuzzDecode requires that whatever opens is written back with nothing lost.
func FuzzDecode(f *testing.F) {
	for _, name := range []string{"testdata/version1.json", "testdata/version2.json", "testdata/version3.json"} {
		data, err := os.ReadFile(name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Add([]byte(`{"preOpenPorts": [50000], "blocklist": {"50001": {}}, "reserve": {"50001": "secret"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Decode("edge/state.json", data, newYear())
		if err != nil {
			if fault.From(err).Kind != fault.BadFile {
				t.Fatalf("the wrong kind of error: %v", err)
			}
			return
		}
		written, err := s.Encode("edge/state.json", nil, bytes.NewReader(make([]byte, 12)))
		if err != nil {
			return // a time that JSON cannot hold
		}
		again := decode(t, string(written))
		if len(again.Claims) != len(s.Claims) || !maps.Equal(again.Open, s.Open) || len(again.Reservations) != len(s.Reservations) {
			t.Fatalf("claims were lost:\n%s", written)
		}
	})
}

func TestDamagedFilesAreRefused(t *testing.T) {
	good := version1(t)
	edit := func(old, text string) string { return strings.Replace(good, old, text, 1) }
	for name, text := range map[string]string{
		"empty":         "",
		"null":          "null",
		"a list":        "[]",
		"other JSON":    "{}",
		"cut short":     good[:len(good)/2],
		"two values":    good + good,
		"newer":         edit(`"version": 1`, `"version": 4`),
		"no version":    edit(`"version": 1,`, ""),
		"unknown field": edit(`"batch"`, `"bunch"`),
		"a key twice":   edit(`"53": "dns"`, `"53": "dns", "53": "web"`),
		"no port":       edit(`"53": "dns"`, `"70000": "dns"`),
		"wrong type":    edit(`"batch": 2`, `"batch": "2"`),
		"bad range":     edit("9998-10010", "10010-9998"),
		"bad cooldown":  edit("1h0m0s", "-1h"),
	} {
		if _, err := Decode("state.json", []byte(text), newYear()); err == nil || fault.From(err).Kind != fault.BadFile {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAllocatorsFile(t *testing.T) {
	const text = `{"preOpenPorts":[50001,50002,50001,50003],"blocklist":{"50000":{}},"reserve":{"50003":"a\"b}","50004":"c/d="}}`
	s := decode(t, text)
	if got := s.Open.Sorted(); !slices.Equal(got, []ports.Port{50001, 50002}) {
		t.Errorf("open: %v", got)
	}
	if r := s.Reservations[50003]; !r.Opens(`a"b}`) || !r.ExpiresAt.Equal(newYear().Add(30*time.Minute)) {
		t.Errorf("reservation: %+v", r)
	}
	if s.Drawable(50000, newYear().AddDate(9, 0, 0)) {
		t.Error("a number that the allocator retired can be drawn")
	}
	if got := string(Redact("a"+Suffix, []byte(text))); !strings.HasSuffix(got, `"reserve":{"50003":"<hidden>","50004":"<hidden>"}}`) {
		t.Errorf("redacted: %s", got)
	}
	if !decode(t, `{"preOpenPorts":null,"blocklist":{}}`).Legacy {
		t.Error("an older file without reserve is not taken for the allocator's")
	}
}

func TestCooldownEndsOnTime(t *testing.T) {
	s := decode(t, version1(t))
	if s.Drawable(9999, newYear().Add(time.Hour-time.Second)) || !s.Drawable(9999, newYear().Add(time.Hour)) {
		t.Error("the cooldown is not one hour")
	}
}

func TestDefaultRanges(t *testing.T) {
	s := New(Object{})
	for nodePorts, want := range map[ports.Range]string{
		{}: "49152-65535", {First: 30000, Last: 65535}: "49152-65535", {First: 20000, Last: 50000}: "30000-32767", {First: 2000, Last: 2999}: "2000-2999",
	} {
		if got := s.PoolRange(nodePorts).String(); got != want {
			t.Errorf("with node ports %v: %s, want %s", nodePorts, got, want)
		}
	}
	if got := s.NodePortRange([]ports.Port{29000, 40000}).String(); got != "29000-40000" {
		t.Errorf("widened to %s", got)
	}
}

func TestAbsorbNamesEveryClash(t *testing.T) {
	old, gateway := New(Object{}), New(Object{})
	old.MarkReserved(1, NewReservation("a", newYear(), time.Hour))
	gateway.MarkReserved(1, NewReservation("b", newYear(), time.Hour))
	old.MarkReserved(2, NewReservation("a", newYear(), time.Hour))
	gateway.MarkReserved(3, NewReservation("b", newYear(), time.Hour))
	old.MarkMapped(4, "a")
	gateway.MarkMapped(4, "b")
	old.MarkMapped(5, "a")
	old.MarkOpen(6)
	clashes := gateway.Absorb(old, Set{3: {}, 4: {}, 5: {}}, Set{2: {}, 4: {}}, func(ports.Port) bool { return true })
	if len(clashes) != 4 || gateway.OwnerOf(ports.Key{Port: 5}) != "a" || !gateway.Open.Has(6) {
		t.Errorf("clashes %q, state %+v", clashes, gateway)
	}
}

// Each sample has every field of its version. Never change one: later releases must still open it whole.
func TestEveryVersionOpensWhole(t *testing.T) {
	moved := strings.NewReplacer(`"namespace": "network",
    "routesFile": "./routes.yaml",
    "routeVersion": "v1alpha2"`, `"options": {
      "namespace": "network",
      "routeVersion": "v1alpha2",
      "routesFile": "./routes.yaml"
    }`)
	for _, version := range []string{"1", "2", "3"} {
		data, err := os.ReadFile("testdata/version" + version + ".json")
		if err != nil {
			t.Fatal(err)
		}
		clean := string(data)
		want := strings.Replace(clean, `"version": `+version, `"version": 3`, 1)
		want = moved.Replace(want)
		crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
		for text, want := range map[string]string{clean: want, "\ufeff" + strings.TrimSpace(clean): want, crlf(clean): crlf(want)} {
			got, err := decode(t, text).Encode("edge/state.json", []byte(text), bytes.NewReader(make([]byte, 12)))
			if err != nil || string(got) != want {
				t.Errorf("version %s: %v; written back as:\n%s\nwant:\n%s", version, err, got, want)
			}
		}
	}
	if r := decode(t, version1(t)).Reservations[10000]; !r.Opens("secret") || r.Opens("Secret") || r.Opens("") {
		t.Error("the reservation does not open to its secret alone")
	}
}
