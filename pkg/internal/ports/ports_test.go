package ports

import (
	"strings"
	"testing"
)

func TestParseRange(t *testing.T) {
	for text, want := range map[string]Range{"53": {53, 53}, "1-65535": {1, 65535}, "7-7": {7, 7}} {
		if got, err := ParseRange(text); got != want || err != nil {
			t.Errorf("ParseRange(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "0", "65536", "053", "+53", "-1", "5-", "9-1", "1-2-3", " 53", "0x35", "5e1", "٥٣"} {
		if got, err := ParseRange(text); err == nil {
			t.Errorf("ParseRange(%q) = %v, want an error", text, got)
		}
	}
}

func TestParseTargets(t *testing.T) {
	for text, want := range map[string]string{
		"a/b:53":             "a/b:53",
		"a/b:dns-tcp":        "a/b:dns-tcp",
		"a/b:53-tcp":         "a/b:53-tcp",
		"a/b:1:proxy":        "a/b:1:PROXY",
		"a/b:1:Proxy:PROXY":  "a/b:1:PROXY:PROXY",
		"a/b:9-10::PROXY":    "a/b:9::PROXY a/b:10::PROXY",
		"b:53":               "",
		"/b:53":              "",
		"a/b":                "",
		"a/b/c:1":            "",
		"A/b:1":              "",
		"a/b:0":              "",
		"a/b:65536":          "",
		"a/b:9-1":            "",
		"a/b:1\n":            "",
		"a/b:1:TLS":          "",
		"a/b:1:PROXY:PROXY:": "",
		"a/{{b}}:1":          "",
		"${A}/b:1-2":         "",
	} {
		targets, err := ParseTargets(text)
		var got []string
		for _, target := range targets {
			if err == nil {
				got = append(got, target.String())
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("ParseTargets(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestJoin(t *testing.T) {
	if got := Join([]Port{443, 80, 81, 81, 65535}).String(); got != "80-81,443,65535" {
		t.Errorf("got %s", got)
	}
}
