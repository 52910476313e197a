package rules

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// What each rule finds is tested through the binary, in testdata/check.txtar.
func TestEveryRuleIsDocumented(t *testing.T) {
	pages, _ := filepath.Glob("../../../docs/*.md")
	var page []byte
	for _, name := range pages {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		page = append(page, text...)
	}
	for _, name := range Names() {
		if !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("the manual does not list %s", name)
		}
	}
}
