package rules

import (
	"os"
	"strings"
	"testing"
)

// What each rule finds is tested through the binary, in testdata/check.txtar.
func TestEveryRuleIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range Names() {
		if !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("docs/rules.md does not list %s", name)
		}
	}
}
