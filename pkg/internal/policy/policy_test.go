package policy

import (
	"strings"
	"testing"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/testkit/project"
)

func TestExampleRules(t *testing.T) {
	text := project.File(t, "docs/examples/policy")
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	type row = inventory.Port
	cases := []struct {
		name string
		edit func(*row)
		want string
	}{
		{"plain", func(*row) {}, ""},
		{"open database", func(r *row) { r.Port = 5432 }, "no-open-databases"},
		{"private database", func(r *row) { r.Port, r.Scope = 5432, "private" }, ""},
		{"games at home", func(r *row) { r.Port, r.Owner, r.Target = 50099, "games", "games-eu/srv:1" }, ""},
		{"games elsewhere", func(r *row) { r.Port, r.Owner = 50000, "games" }, "games-namespaces"},
		{"games outside its range", func(r *row) { r.Owner, r.Target = "games", "games/srv:1" }, "games-range"},
		{"others in its range", func(r *row) { r.Port = 50000 }, "games-range"},
		{"no owner", func(r *row) { r.Owner = "" }, "owner-required"},
		{"a Service has no owner", func(r *row) { r.Owner, r.Via = "", inventory.ViaService }, ""},
		{"a reservation may yet get one", func(r *row) { r.Owner, r.Status = "", inventory.Reserved }, ""},
		{"staging for ever", func(r *row) { r.Cluster = "staging" }, "staging-for-a-day"},
		{"staging for a day", func(r *row) { r.Cluster, r.ExpiresAt = "staging", now.Add(24*time.Hour) }, ""},
		{"staging, due now", func(r *row) { r.Cluster, r.ExpiresAt = "staging", now }, ""},
		{"staging for longer", func(r *row) { r.Cluster, r.ExpiresAt = "staging", now.Add(25*time.Hour) }, "staging-for-a-day"},
		{"open SSH", func(r *row) { r.Port = 22 }, "ssh-from-the-office"},
	}
	for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		p, err := Parse("policy", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range cases {
			r := row{
				Port: 8000, Protocol: ports.TCP, Status: inventory.Mapped, Via: inventory.ViaIngress,
				Target: "web/site:80", Owner: "web", Cluster: "prod",
			}
			c.edit(&r)
			found, err := p.Judge([]row{r}, now)
			var denying []string
			for _, f := range found {
				denying = append(denying, strings.Fields(f.Message)[2])
			}
			if got := strings.Join(denying, " "); got != c.want || err != nil {
				t.Errorf("%s: denied by %q (%v), want %q", c.name, got, err, c.want)
			}
		}
	}
}

func TestABrokenPolicyNamesItsLine(t *testing.T) {
	const rule, ten = "rules:\n- name: a\n  deny: ", "[0,1,2,3,4,5,6,7,8,9]"
	for text, want := range map[string]string{
		"":                                     "policy: a policy is one YAML document",
		"rules:\n":                             "policy: a policy is one YAML document",
		"rules: []\n---\nrules: []\n":          "policy: a policy is one YAML document",
		"rules: []\nrules: []\n":               "policy:2: the key \"rules\" is unknown or repeated",
		"rules:\n- name: a\n  denny: true\n":   "policy:3: the key \"denny\"",
		"rules:\n- name: a\n":                  "policy:2: a rule needs",
		"rules:\n- port == 1\n":                "policy:2: a rule needs",
		rule + "true\n- {name: a, deny: true}": "policy:4: the policy's rule a is broken: the rule at line 3",
		rule + "prot == 1":                     "policy:3: the policy's rule a is broken: undeclared reference to 'prot'",
		rule + "port + 1":                      "of type int, not bool",
		rule + "port ==":                       "policy:3: the policy's rule a is broken: Syntax error",
		rule + `port in [1, "2"]`:              "policy:3: the policy's rule a is broken: expected type",
		rule + `expiresIn > duration("1d")`:    "policy:3: the policy's rule a is broken: invalid duration",
		rule + `sourceRanges[0] == "10.0.0.0"`: "policy:3: the policy's rule a is broken: for tcp 22 to a/b:1: index out of bounds",
		rule + "port > 0 && " + strings.Repeat(ten+".all(x, ", 9) + "true" + strings.Repeat(")", 9): "cost limit exceeded",
	} {
		p, err := Parse("policy", []byte(text))
		if err == nil {
			_, err = p.Judge([]inventory.Port{{Port: 22, Protocol: ports.TCP, Status: inventory.Mapped, Target: "a/b:1"}}, time.Time{})
		}
		if err == nil || fault.From(err).Kind != fault.BadFile || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}
