package compat

import "testing"

// The comparison is only worth its time if it tells a break from what is allowed.
func TestComparison(t *testing.T) {
	stdout := func(command string) func(want, got string) []string {
		return func(want, got string) []string { return compareStdout(command, want, got) }
	}
	file := func(name string) func(want, got string) []string {
		return func(want, got string) []string {
			return compareFiles(map[string]string{name: want}, map[string]string{name: got})
		}
	}
	stderr := func(want, got string) []string {
		return compareStep(step{stderr: stderrOutline(want)}, step{stderr: stderrOutline(got)})
	}
	const route = "kind: TCPRoute\nmetadata: {labels: {managed-by: portctl}}\nspec:\n  rules:\n  - backendRefs:\n    - name: a\n"
	for _, c := range []struct {
		compare                   func(want, got string) []string
		released, allowed, broken string
	}{
		{stdout("list -o json"), `{"ports":[{"port":1}]}`, `{"ports":[{"port":1,"line":2}]}`, `{"ports":[{"port":"1"}]}`},
		{stdout("list -o yaml"), "ports: [{port: 1}]", "ports: [{port: 1}]\nunread: []", "ports: [{port: 1}, {port: 2}]"},
		{stdout("map"), `{"warnings":[{"rule":"a","hint":"x"}]}`, `{"warnings":[{"rule":"b"},{"rule":"a","hint":"y"}]}`, `{"warnings":[{"rule":"b"}]}`},
		{stdout("check"), "a:1: error: x [r]\n", "a:1: error: y [r]\n", "a:2: error: x [r]\n"},
		{stdout("portctl help"), "--a\n", "--a\n--b\n", "--b\n"},
		{stderr, "error: x [a-b]\nhint: y\n", "note: n\nerror: z [a-b]\nhint: w\n", "error: x\nhint: y\n"},
		{file("a.yaml"), route, route + "      weight: 1\n", route + "      weight: 2\n"},
		{file("a-state.json"), `{"blocklist":{"50000":{}},"freed":{"50000":"2020-01-01T00:00:00Z"}}`, `{}`, `{"blocklist":{"50000":{}}}`},
		{file("a-state.json"), `{"freed":{"53":"NOW+0s","50000":"NOW+0s"}}`, `{"freed":{"50000":"NOW+0s"}}`, `{}`},
		{file("a-state.json"), `{"version":1}`, `{"version": 1}`, `{"version":1,"cluster":"a"}`},
	} {
		if differences := c.compare(c.released, c.allowed); len(differences) > 0 {
			t.Errorf("%q is not allowed for %q: %s", c.allowed, c.released, differences)
		}
		if len(c.compare(c.released, c.broken)) == 0 {
			t.Errorf("%q passes for %q", c.broken, c.released)
		}
	}
}
