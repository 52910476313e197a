package deploy

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// SideEffect is a change to what a cluster gets that an edit causes and does not state.
type SideEffect struct {
	Cluster *Cluster
	Object  manifest.ID
	// Difference has no Path where the whole object comes or goes.
	yamledit.Difference
}

// At returns where the value is written that the edit disturbs.
func (s SideEffect) At() fault.Position { return cmp.Or(s.Old, s.New).Position() }

// FirstSideEffect compares the objects of each cluster with those after an edit of some files. Every object or field
// that comes, goes or changes must hold a value that the edit itself wrote or removed. What a chart renders is left
// out, as it follows from the chart's values.
func (d *Deployment) FirstSideEffect(after *Deployment, files []string) (SideEffect, bool) {
	e := newEdit(d.reader.Files, after.reader.Files, files)
	later := map[string]*Cluster{}
	for _, c := range after.Clusters {
		later[c.Name] = c
	}
	for _, was := range d.Clusters {
		now := later[was.Name]
		if now == nil || !slices.ContainsFunc(files, was.Reads) && !slices.ContainsFunc(files, now.Reads) {
			continue
		}
		if effect, found := e.firstSideEffect(was, now); found {
			return effect, true
		}
	}
	return SideEffect{}, false
}

// edit is the values that an edit took out of files and put into them.
type edit struct {
	files          []string
	removed, added places
}

func newEdit(before, after *repofiles.Files, files []string) *edit {
	docs := func(in *repofiles.Files, name string) []*yamledit.Node {
		parsed, err := in.YAML(name)
		if err != nil {
			return nil
		}
		return parsed.Docs()
	}
	e := &edit{files: files, removed: places{}, added: places{}}
	for _, name := range files {
		e.note(yamledit.DiffItems(docs(before, name), docs(after, name)))
	}
	return e
}

func (e *edit) note(differences []yamledit.Difference) {
	for _, d := range differences {
		if was, now := embedded(d.Old), embedded(d.New); was != nil && now != nil {
			e.removed[d.Old.Position()] = true
			e.added[d.New.Position()] = true
			e.note(yamledit.Diff(was, now))
		} else {
			e.removed.add(d.Old)
			e.added.add(d.New)
		}
	}
}

// embedded returns the YAML in a string of several lines, such as an inline patch, or nil.
func embedded(n *yamledit.Node) *yamledit.Node {
	if !strings.Contains(n.Text(), "\n") {
		return nil
	}
	root, _ := n.Embedded() // other text is one value
	if root.Kind() == yamledit.Scalar {
		return nil
	}
	return root
}

func (e *edit) firstSideEffect(was, now *Cluster) (SideEffect, bool) {
	edited := func(file string) bool { return slices.Contains(e.files, file) }
	for old, built := range pairObjects(was, now) {
		var differences []yamledit.Difference
		switch {
		case cmp.Or(old, built).Templated:
		case old == nil:
			differences = []yamledit.Difference{{New: definition(built)}}
		case built == nil:
			differences = []yamledit.Difference{{Old: definition(old)}}
		case !old.DependsOn(edited) && !built.DependsOn(edited):
		case old.Doc() != nil && built.Doc() != nil:
			differences = yamledit.Diff(old.Doc(), built.Doc())
		}
		for _, d := range differences {
			if cmp.Or(d.Old, d.New) != nil && !isPartOfID(d.Path) && !e.removed.holds(d.Old) && !e.added.holds(d.New) {
				return SideEffect{now, cmp.Or(old, built).ID, d}, true
			}
		}
	}
	return SideEffect{}, false
}

// pairObjects yields each object as it was and as it is. One of the two may be nil.
func pairObjects(was, now *Cluster) iter.Seq2[*manifest.Object, *manifest.Object] {
	return func(yield func(old, built *manifest.Object) bool) {
		kept := 0
		for i, o := range was.objects {
			var built *manifest.Object
			if i < len(now.objects) && isSame(now.objects[i], o) {
				built = now.objects[i] // Most are where they were.
			} else {
				built = now.same(o)
			}
			if built != nil {
				kept++
			}
			if !yield(o, built) {
				return
			}
		}
		if kept == len(now.objects) {
			return
		}
		for _, o := range now.objects {
			if !was.has(o) && !yield(nil, o) {
				return
			}
		}
	}
}

// definition returns the object as it is written, or nil where that does not parse.
func definition(o *manifest.Object) *yamledit.Node {
	if layers := o.Layers(); len(layers) > 0 {
		return layers[0].Root
	}
	return nil
}

// isPartOfID reports the fields that only a patched object has as they are in its ID.
func isPartOfID(path []string) bool {
	return len(path) == 2 && path[0] == "metadata" && (path[1] == "name" || path[1] == "namespace")
}

// places are lines of files.
type places map[fault.Position]bool

func (p places) add(n *yamledit.Node) {
	if n == nil {
		return
	}
	p[n.Position()] = true
	p.add(n.Key())
	p.add(embedded(n))
	for _, child := range children(n) {
		p.add(child)
	}
}

// holds reports whether the value, or one within it, is written at one of the places.
func (p places) holds(n *yamledit.Node) bool {
	return n != nil && (p[n.Position()] || slices.ContainsFunc(children(n), p.holds))
}

func children(n *yamledit.Node) []*yamledit.Node {
	values := slices.Clone(n.Items())
	for _, e := range n.Entries() {
		values = append(values, e.Value)
	}
	return values
}
