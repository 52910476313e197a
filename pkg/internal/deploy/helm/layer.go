package helm

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// ValuesLayer is one place where values are written, or can be.
type ValuesLayer struct {
	// ID is the object that holds them, as it is written. It is zero for a values file.
	ID manifest.ID
	At fault.Position
	// The values are at Path below Base, and need not exist yet. Base is nil where they cannot be edited.
	Base *yamledit.Node
	Path []string
	// Host is the path from Base to a string that does not exist yet, and that Path starts in.
	Host []string
	// Defines marks the layer that values go to while no other holds any that matter.
	Defines bool
	// Shared marks one that releases of other charts get too.
	Shared bool
	// Delivery says what becomes of an edit here, beyond the release's own. It may be nil.
	Delivery *manifest.Delivery
	// Err says why the values cannot be read.
	Err error
}

// Written returns the layer's values as they are in the file, or nil.
func (l ValuesLayer) Written() *yamledit.Node {
	if l.Host != nil {
		return nil
	}
	return l.Base.Get(l.Path...)
}

// Frozen reports whether an edit here never reaches the release.
func (l ValuesLayer) Frozen() bool { return l.Delivery != nil && !l.Delivery.Frozen.IsZero() }

// Set queues a value at the path.
func (l ValuesLayer) Set(changes *repofiles.Changes, v yamledit.Value, path ...string) {
	if l.Host != nil {
		changes.Of(l.Base).SetEmbedded(l.Base, l.Host, slices.Concat(l.Path, path), v)
	} else {
		changes.Of(l.Base).Set(l.Base, slices.Concat(l.Path, path), v)
	}
}

// Delete queues the removal of the path, if the layer has it.
func (l ValuesLayer) Delete(changes *repofiles.Changes, path ...string) {
	if l.Written().Get(path...) != nil {
		changes.Of(l.Base).Delete(l.Base, slices.Concat(l.Path, path))
	}
}

// RequireMaps refuses anything but maps on the way to the path, and at its end.
func (l ValuesLayer) RequireMaps(path ...string) error {
	n, path := l.Base, slices.Concat(l.Path, path)
	if l.Host != nil {
		path = l.Host[:len(l.Host)-1]
	}
	for i := 0; n.Kind() != yamledit.Missing && n.Kind() != yamledit.Null; i++ {
		if n.Kind() != yamledit.Map {
			name := cmp.Or(strings.Join(path[:i], "."), "the top of the values")
			return fault.New(fault.BadFile, "%s is not a map", name).In(n.Position()).WithHint("make it a map, or {} if it has no entries")
		}
		// YAML reads {{ x }} as a map whose key is a map.
		if entries := n.Entries(); len(entries) == 1 && entries[0].Key.Kind() == yamledit.Map {
			return repofiles.Template(n.Position())
		}
		if i == len(path) {
			break
		}
		n = n.Get(path[i])
	}
	return nil
}

// LayerIn returns the layer at a path below a written node of an object.
func LayerIn(base *yamledit.Node, path ...string) ValuesLayer {
	doc := base
	for doc.Parent() != nil {
		doc = doc.Parent()
	}
	at := base.Position()
	if base == doc {
		at = cmp.Or(doc.Get("kind").Position(), at)
	}
	return ValuesLayer{ID: manifest.IDOf(doc), At: at, Base: base, Path: path}
}

// InString turns a layer whose path leads to a string into one of the YAML in that string.
func (l ValuesLayer) InString() ValuesLayer {
	text := l.Written()
	if text == nil {
		l.Host, l.Path = l.Path, nil
		return l
	}
	l.Path = nil
	if l.Base, l.Err = text.Embedded(); l.Err != nil && strings.Contains(text.Text(), "{{") {
		l.Err = repofiles.Template(text.Position())
	}
	return l
}

// Embedded returns the YAML in a string that a deployer may have changed, and notes where it is none.
func (r *Release) Embedded(text *yamledit.Node) *yamledit.Node {
	root, _, err := manifest.Embedded(text)
	// The template of an ApplicationSet that was not run is no fault.
	if !strings.Contains(text.Text(), "{{") {
		r.NoteFault(err)
	}
	return root
}

// markShared finds the layers that releases of different charts have in common.
func markShared(all []Release) {
	chartOf, shared := map[*yamledit.Node]string{}, map[*yamledit.Node]bool{}
	for _, r := range all {
		for _, l := range r.Layers {
			if other, seen := chartOf[l.Base]; seen && other != r.Chart.Name {
				shared[l.Base] = true
			}
			chartOf[l.Base] = r.Chart.Name
		}
	}
	for _, r := range all {
		for i, l := range r.Layers {
			r.Layers[i].Shared = l.Base != nil && shared[l.Base]
		}
	}
}
