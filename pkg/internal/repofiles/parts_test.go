package repofiles_test

import (
	"bytes"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/layouts"
	"portctl/pkg/internal/yamledit"
)

// largeFile has small documents around one that makes it large.
func largeFile(large string) string {
	small := func(name string) string {
		return "kind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  values: |\n    port: 1\n  last: x\n"
	}
	return "# top\n" + small("first") + "---\nkind: Large\nspec:\n" + strings.Repeat("  # "+strings.Repeat("x", 100)+"\n", 1500) +
		large + "--- # remark\n\n" + small("middle") + "---\n" + small("end")
}

func TestADocumentOfALargeFileIsReadAndEditedAsInTheWhole(t *testing.T) {
	clean := largeFile("  a: 1\n")
	for variant, text := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean, "no final newline": strings.TrimSuffix(clean, "\n"),
	} {
		whole, err := yamledit.Parse("a.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		for _, i := range []int{0, 2, 3} {
			files := layouts.Files{"a.yaml": text}.Open(t)
			heads, _ := files.Heads("a.yaml")
			root, err := files.RootOf(&heads[i])
			if want := whole.Docs()[i]; err != nil || !yamledit.Equal(root, want) || root.Get("data", "last").Line() != want.Get("data", "last").Line() {
				t.Fatalf("%s: document %d is %s at line %d: %v", variant, i, yamledit.Flow(root), root.Line(), err)
			}
			inner, _ := root.Get("data", "values").Embedded()
			changes, editor := files.Change(), whole.Edit()
			changes.Of(root).Set(inner, []string{"port"}, yamledit.Int(2))
			changes.Of(root).Set(root, []string{"data", "new"}, yamledit.Int(3))
			inner, _ = whole.Docs()[i].Get("data", "values").Embedded()
			editor.Set(inner, []string{"port"}, yamledit.Int(2))
			editor.Set(whole.Docs()[i], []string{"data", "new"}, yamledit.Int(3))
			want, _ := editor.Apply()
			if edits, err := changes.Edits(); err != nil || len(edits) != 1 || !bytes.Equal(edits[0].New, want) {
				t.Errorf("%s: the edit of document %d differs: %v", variant, i, err)
			}
		}
	}
}

func TestABrokenDocumentOfALargeFileFailsItselfAndAnyEdit(t *testing.T) {
	files := layouts.Files{"a.yaml": largeFile("  a: [\n")}.Open(t)
	heads, _ := files.Heads("a.yaml")
	if _, err := files.RootOf(&heads[1]); err == nil {
		t.Error("the broken document was read")
	}
	root, err := files.RootOf(&heads[3])
	if err != nil {
		t.Fatal(err)
	}
	changes := files.Change()
	changes.Of(root).Set(root, []string{"data", "new"}, yamledit.Int(3))
	if _, err := changes.Edits(); err == nil || !strings.Contains(err.Error(), "invalid YAML") {
		t.Errorf("the edit ended in %v", err)
	}
}
