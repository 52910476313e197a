package kustomize

import (
	"path"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
)

// Graph says which kustomizations include a file or folder.
type Graph struct {
	reader     *manifest.Reader
	includedBy map[string][]string
	// folders have a kustomization that is no component.
	folders []string
}

// NewGraph returns the graph of a repo's kustomizations, which are read when it is first asked.
func NewGraph(r *manifest.Reader) *Graph { return &Graph{reader: r} }

func (g *Graph) load() {
	if g.includedBy != nil {
		return
	}
	type graphOfRepo struct{}
	known := manifest.RememberReading(g.reader, graphOfRepo{}, func(r *manifest.Reader) (*Graph, []string) {
		read := NewGraph(r)
		read.read()
		return read, nil
	})
	g.includedBy, g.folders = known.includedBy, known.folders
}

func (g *Graph) read() {
	g.includedBy = map[string][]string{}
	b := &builder{Reader: g.reader, out: &manifest.Output{}}
	for _, file := range g.reader.Files.WithLinks(".") {
		if !IsFile(file) {
			continue
		}
		resolved := g.reader.Files.Resolve(file)
		if !g.reader.Files.Has(resolved) {
			continue
		}
		k := kustomization{dir: path.Dir(file), doc: b.document(resolved)}
		if id := manifest.IDOf(k.doc); id.Kind != "Component" && (id.Group == "" || id.Group == "kustomize.config.k8s.io") {
			g.folders = append(g.folders, k.dir)
		}
		for _, item := range k.items("resources", "bases", "components") {
			if name := g.reader.Files.Resolve(path.Join(k.dir, item.Text())); name != k.dir {
				g.includedBy[name] = append(g.includedBy[name], k.dir)
			}
		}
	}
}

// Tops returns the folders of the kustomizations that nothing includes. Of a cycle it returns the first.
func (g *Graph) Tops() []string {
	g.load()
	var tops []string
	for _, dir := range g.folders {
		above := g.above(dir)
		if len(above) == 0 || slices.Min(above) == dir && len(g.TopsOf(dir)) == 0 {
			tops = append(tops, dir)
		}
	}
	slices.Sort(tops)
	return slices.Compact(tops)
}

// TopsOf returns the folders of those that lead to a file or folder.
func (g *Graph) TopsOf(name string) []string {
	g.load()
	return slices.DeleteFunc(g.above(name), func(dir string) bool { return len(g.includedBy[dir]) > 0 })
}

func (g *Graph) above(name string) []string {
	found, seen := []string{name}, map[string]bool{}
	for i := 0; i < len(found); i++ {
		for _, dir := range g.includedBy[found[i]] {
			if !seen[dir] {
				found, seen[dir] = append(found, dir), true
			}
		}
	}
	return found[1:]
}
