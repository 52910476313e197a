package kustomize

import (
	"math/rand/v2"
	"strings"
	"testing"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/testkit/layouts"
	"portctl/pkg/internal/yamledit"
)

// randomValue returns YAML in flow style, with few enough keys that two of them overlap.
func randomValue(random *rand.Rand, depth int) string {
	leaves := []string{"1", `"1"`, "on", "text", `""`, "null", "{}", "[]", "[1, 2]", "[{name: a, x: null}]", "[{name: a, $patch: delete}]"}
	if depth == 0 || random.IntN(4) == 0 {
		return leaves[random.IntN(len(leaves))]
	}
	var entries []string
	for _, key := range []string{"a", "b", "53", "name"} {
		if random.IntN(2) == 0 {
			entries = append(entries, key+": "+randomValue(random, depth-1))
		}
	}
	if random.IntN(20) == 0 {
		entries = append(entries, "$patch: replace")
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

func TestAPatchThatOnlySetsGivesWhatTheLibraryGives(t *testing.T) {
	random, compared := rand.New(rand.NewPCG(1, 0)), 0
	reader := manifest.NewReader(layouts.Files{}.Open(t), nil, &manifest.Cache{})
	parse := func(name string) *yamledit.Node {
		file, err := yamledit.Parse(name, []byte("spec: "+randomValue(random, 3)))
		if err != nil {
			t.Fatal(err)
		}
		return file.Docs()[0]
	}
	for range 10_000 {
		doc, patch := parse("doc"), parse("patch")
		if !onlySets(doc, patch) {
			continue
		}
		compared++
		want, err := mergeByFilter(reader, &manifest.Object{}, doc, patch, false)
		if got := withSet(doc, patch); err != nil || !yamledit.Equal(got, want) || !sameFiles(got, want) {
			t.Fatalf("%s over %s gives\n%s, and not\n%s (%v)",
				yamledit.Flow(patch), yamledit.Flow(doc), yamledit.Flow(got), yamledit.Flow(want), err)
		}
	}
	if compared < 1000 {
		t.Errorf("only %d patches were compared", compared)
	}
}

// sameFiles reports whether the scalars and lists of two equal trees lead to the same files.
func sameFiles(a, b *yamledit.Node) bool {
	for key, value := range a.All() {
		if !sameFiles(value, b.Get(key.Text())) {
			return false
		}
	}
	return a.Kind() == yamledit.Map || a.Position().File == b.Position().File
}
