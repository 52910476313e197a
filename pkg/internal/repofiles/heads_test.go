package repofiles

import (
	"fmt"
	"strings"
	"testing"

	"portctl/pkg/internal/yamledit"
)

const service = "apiVersion: v1\nkind: Service\nmetadata:\n  labels:\n    name: other\n  name: web\n  namespace: apps\nspec:\n  ports:\n  - name: http\n"

func describe(heads []Head) string {
	var text strings.Builder
	for _, h := range heads {
		fmt.Fprintln(&text, h.APIVersion, h.Kind, h.Namespace, h.Name, h.Encrypted)
	}
	return text.String()
}

func TestScanAgreesWithTheParserOrGivesUp(t *testing.T) {
	change := func(old, replacement string) string { return strings.ReplaceAll(service, old, replacement) }
	for name, c := range map[string]struct {
		text string
		sure bool
	}{
		"plain":                 {service, true},
		"CRLF and BOM":          {"\ufeff" + change("\n", "\r\n"), true},
		"no final newline":      {strings.TrimSpace(service), true},
		"wide indentation":      {change("  ", "     "), true},
		"several documents":     {"# head\n---\n" + service + "--- # next\n\n---\n" + change("web", "db"), true},
		"anchor, quote, remark": {change("web", `&app "web" # remark`), true},
		"encrypted":             {service + "sops:\n  version: 3\n", true},
		"object in a string":    {service + "data: |\n  ---\n  kind: Gateway\n", true},
		"list in metadata":      {change("  name: web", "  finalizers:\n  - name\n  name: web"), true},
		"no object":             {"tcp:\n  53: a/b:53\n", true},
		"name on the next line": {change("name: web", "name:\n    web"), false},
		"name over two lines":   {change("name: web", "name: web\n    site"), false},
		"alias":                 {change("other\n  name: web", "&a other\n  name: *a"), false},
		"merge key":             {change("  name: web", "  <<: {name: web}"), false},
		"flow metadata":         {"kind: Service\nmetadata: {name: web}\n", false},
		"quoted key":            {change("kind", `"kind"`), false},
		"indented document":     {"  kind: Service\n", false},
		"JSON":                  {`{"kind": "Service"}`, false},
		"List":                  {"kind: List\nitems:\n- kind: Service\n", false},
	} {
		parsed, err := yamledit.Parse(name, []byte(c.text))
		if err != nil {
			t.Fatal(err)
		}
		heads, sure := scan([]byte(c.text), nil)
		if want := describe(HeadsOf(parsed.Docs(), nil)); sure != c.sure || sure && describe(heads) != want {
			t.Errorf("%s: got %q, sure %v; want %q, sure %v", name, describe(heads), sure, want, c.sure)
		}
	}
}
