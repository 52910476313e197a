package yamledit

import "errors"

// Editor collects changes to a file. Each one sees those before it. The first that cannot be made
// safely becomes Apply's error.
type Editor struct {
	src    *source
	drafts drafts
	docs   []*draft // appended
	err    error
}

var (
	errNoNode   = errors.New("yamledit: the edit names no node of this file")
	errConflict = errors.New("yamledit: the edit lies inside a node that an earlier edit dropped")
)

// Edit starts a set of changes. The File itself never changes.
func (f *File) Edit() *Editor { return &Editor{src: f.src, drafts: drafts{}} }

// Set makes v the value at path below base, and creates parents that are missing or null. An
// existing value keeps its key, comment and quoting; of duplicate keys, all get the value. A new key
// of digits is quoted, and goes in numeric order if the map's numeric keys are in order.
func (e *Editor) Set(base *Node, path []string, v Value) {
	e.edit(base, func(d *draft) error { return e.set(d, path, v) })
}

// SetEmbedded is Set inside the YAML of the string at host below base. A missing string is created
// as a block string.
func (e *Editor) SetEmbedded(base *Node, host, path []string, v Value) {
	e.edit(base, func(d *draft) error {
		targets, err := e.targets(d, host)
		if err != nil {
			return err
		}
		root, err := e.embedded(targets[0])
		if err != nil {
			return err
		}
		return e.set(root, path, v)
	})
}

func (e *Editor) set(base *draft, path []string, v Value) error {
	targets, err := e.targets(base, path)
	for _, d := range targets {
		if err := d.checkDrop(); err != nil {
			return err
		}
		d.assign(v)
	}
	return err
}

// Delete removes the key at path below base, with its duplicates, if it is there. An emptied map
// becomes {}.
func (e *Editor) Delete(base *Node, path []string) {
	if len(path) == 0 || !e.exists(base, path) {
		return
	}
	e.edit(base, func(d *draft) error {
		key := path[len(path)-1]
		parent, err := e.collection(d, path[:len(path)-1], mapForm)
		if err != nil {
			return err
		}
		if err := parent.checkUnmerged(key, nil); err != nil {
			return err
		}
		values, err := e.values(parent, key)
		for _, d := range values {
			if err := d.remove(); err != nil {
				return err
			}
		}
		delete(parent.byKey, key)
		return err
	})
}

// QuoteKey puts the key at path below base in quotes, if it is there and has none.
func (e *Editor) QuoteKey(base *Node, path []string) {
	if len(path) == 0 || !e.exists(base, path) {
		return
	}
	e.edit(base, func(d *draft) error {
		targets, err := e.targets(d, path)
		for _, d := range targets {
			if d.old == nil || d.old.key.isEmpty() || d.old.key.resolved().isQuoted() && d.old.key.IsString() {
				continue
			}
			if err := checkUnused(d.old.key); err != nil {
				return err
			}
			d.quoteKey = true
		}
		return err
	})
}

// Append adds v to the list at path below base, which it creates if it is missing or null.
func (e *Editor) Append(base *Node, path []string, v Value) {
	e.edit(base, func(d *draft) error {
		list, err := e.collection(d, path, listForm)
		if err == nil {
			list.add("", v)
		}
		return err
	})
}

// RemoveItem removes an item from its list. An emptied list becomes [].
func (e *Editor) RemoveItem(item *Node) {
	e.remove(item, item != nil && item.parent.Kind() == List)
}

// AppendDoc adds a document at the end of the file. A JSON file holds only one, and refuses.
func (e *Editor) AppendDoc(v Value) {
	if e.err == nil && (e.src.json || hasJSONName(e.src.name) && len(e.src.docs) == 0) {
		e.err = e.src.errorf(0, "the file is JSON, so a YAML document cannot be added to it").
			WithHint("convert the file to YAML, or have the new document written to a YAML file")
	}
	e.docs = append(e.docs, newDraft(v))
}

// RemoveDoc removes one of the file's documents, or one that is an item of a list of documents.
func (e *Editor) RemoveDoc(root *Node) {
	e.remove(root, root != nil && root.src == e.src && root.parent.Kind() != Map)
}

func (e *Editor) remove(n *Node, valid bool) {
	if !valid {
		n = nil
	}
	if !e.drafts.removes(n) {
		e.edit(n, (*draft).remove)
	}
}

func (d *draft) remove() error {
	d.removed = true
	return d.checkDrop()
}

// edit changes n's draft, unless an earlier edit failed.
func (e *Editor) edit(n *Node, change func(*draft) error) {
	if e.err != nil {
		return
	}
	d, err := e.draft(n)
	switch {
	case err != nil:
		e.err = err
	case d.removed:
		e.err = errConflict
	default:
		e.err = change(d)
	}
}
