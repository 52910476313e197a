package repofiles

import (
	"bytes"
	"cmp"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

// Edit is one changed file.
type Edit struct {
	Path             string
	Old, New         []byte
	Created, Deleted bool
}

// Replace returns the edit that gives a file new content.
func (f *Files) Replace(name string, data []byte) Edit {
	old, _ := f.Read(name) // what cannot be read cannot be written either, and the store says so
	if !f.Has(name) && IsYAML(name) {
		data = f.likeNeighbours(name, data)
	}
	return Edit{Path: name, Old: old, New: data, Created: !f.Has(name)}
}

// Delete returns the edit that removes a file.
func (f *Files) Delete(name string) Edit {
	e := f.Replace(name, nil)
	e.Deleted = true
	return e
}

// Changes collects edits to YAML files. Each file has one editor.
type Changes struct {
	files   *Files
	editors map[string]*yamledit.Editor
	order   []string
	err     error
	// created are the files that start out with some content.
	created map[string][]byte
	deleted []string
	done    map[[2]string]bool
}

// Change starts a set of changes. The Files themselves never change.
func (f *Files) Change() *Changes {
	return &Changes{files: f, editors: map[string]*yamledit.Editor{}, created: map[string][]byte{}, done: map[[2]string]bool{}}
}

// File returns the editor of a file, which need not exist yet.
func (c *Changes) File(name string) *yamledit.Editor {
	if c.editors[name] == nil {
		parsed, err := c.files.YAML(name)
		if data, ok := c.created[name]; ok && err == nil {
			parsed, err = yamledit.Parse(name, data)
		}
		if err != nil {
			c.err = cmp.Or(c.err, err)
			parsed, _ = yamledit.Parse(name, nil)
		}
		c.editors[name], c.order = parsed.Edit(), append(c.order, name)
	}
	return c.editors[name]
}

// Create says what a file that does not exist starts with, before its first edit.
func (c *Changes) Create(name string, data []byte) { c.created[name] = data }

// Delete removes a file.
func (c *Changes) Delete(name string) {
	if c.Once(name, "delete") {
		c.deleted = append(c.deleted, name)
	}
}

// Once reports true the first time that it is asked about a thing in a place. It keeps an
// addition from being made again for each cluster that shares the file.
func (c *Changes) Once(place, thing string) bool {
	key := [2]string{place, thing}
	defer func() { c.done[key] = true }()
	return !c.done[key]
}

// Of returns the editor of the file that holds the node.
func (c *Changes) Of(n *yamledit.Node) *yamledit.Editor { return c.File(n.Position().File) }

// Edits returns the files that come out changed, in the order in which they were first touched.
func (c *Changes) Edits() ([]Edit, error) {
	if c.err != nil {
		return nil, c.err
	}
	var edits []Edit
	for _, name := range c.order {
		data, err := c.editors[name].Apply()
		if err != nil {
			return nil, err
		}
		if e := c.files.Replace(name, data); !bytes.Equal(e.Old, e.New) {
			edits = append(edits, e)
		}
	}
	for _, name := range c.deleted {
		edits = append(edits, c.files.Delete(name))
	}
	return edits, nil
}

// Sealed returns why a file must not be edited, or nil. One MAC covers all documents of a SOPS file.
func (f *Files) Sealed(name string) error {
	parsed, err := f.YAML(name)
	if err != nil {
		return nil //nolint:nilerr // reading the file reports that
	}
	for _, doc := range parsed.Docs() {
		if sops := doc.Get("sops"); sops.Get("mac") != nil || sops.Get("version") != nil {
			return fault.New(fault.BadFile, "this is a SOPS document, and any edit would break its MAC").In(sops.Position()).
				WithHint("move the secrets to a Secret of their own and keep the ingress in clear text, or edit it with sops")
		}
	}
	return nil
}

// Combine returns two rounds of edits as one against f. Where both have a file, later has its content.
func (f *Files) Combine(later, earlier []Edit) []Edit {
	var all []Edit
	for _, e := range slices.Concat(later, earlier) {
		if !slices.ContainsFunc(all, func(o Edit) bool { return o.Path == e.Path }) {
			combined := f.Replace(e.Path, e.New)
			combined.Deleted = e.Deleted
			all = append(all, combined)
		}
	}
	return all
}
