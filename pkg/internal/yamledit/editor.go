package yamledit

import (
	"errors"
	"slices"
)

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
	e.try(func() error {
		targets, err := e.targets(base, path)
		for _, d := range targets {
			if err := d.checkDrop(); err != nil {
				return err
			}
			d.assign(v)
		}
		return err
	})
}

// Delete removes the key at path below base, with its duplicates, if it is there. An emptied map
// becomes {}.
func (e *Editor) Delete(base *Node, path []string) {
	if len(path) == 0 || !e.exists(base, path) {
		return
	}
	e.try(func() error {
		key := path[len(path)-1]
		parent, err := e.collection(base, path[:len(path)-1], mapForm)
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
	e.try(func() error {
		targets, err := e.targets(base, path)
		for _, d := range targets {
			if d.old == nil || d.old.key.resolved().isQuoted() && d.old.key.IsString() {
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
	e.try(func() error {
		list, err := e.collection(base, path, listForm)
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

// AppendDoc adds a document at the end of the file.
func (e *Editor) AppendDoc(v Value) { e.docs = append(e.docs, newDraft(v)) }

// RemoveDoc removes one of the file's documents.
func (e *Editor) RemoveDoc(root *Node) {
	e.remove(root, root != nil && root.parent == nil && root.src == e.src)
}

func (e *Editor) remove(n *Node, valid bool) {
	e.try(func() error {
		if !valid {
			return errNoNode
		}
		d, err := e.draft(n)
		if err != nil {
			return err
		}
		return d.remove()
	})
}

func (d *draft) remove() error {
	d.removed = true
	return d.checkDrop()
}

func (e *Editor) try(edit func() error) {
	if e.err == nil {
		e.err = edit()
	}
}

// exists reports whether path leads to a value, given the edits so far.
func (e *Editor) exists(n *Node, path []string) bool {
	d := e.drafts[n]
	for _, key := range path {
		if d != nil && (d.fresh || d.byKey[key] != nil) {
			if d = d.byKey[key]; d == nil {
				return false
			}
			continue
		}
		if n = n.Get(key); n == nil || e.drafts.removes(n) {
			return false
		}
		d = e.drafts[n]
	}
	return true
}

// draft returns n's draft, once it is known that all around n may change.
func (e *Editor) draft(n *Node) (*draft, error) {
	if n == nil {
		return nil, errNoNode
	}
	if outer := n.outer(); outer != nil {
		d, err := e.draft(outer)
		if err != nil {
			return nil, err
		}
		if d.fresh || d.removed {
			return nil, errConflict
		}
		if err := checkEnter(outer); err != nil {
			return nil, err
		}
	} else if n.src != e.src {
		return nil, errNoNode
	}
	if e.drafts[n] == nil {
		if err := checkPlace(n); err != nil {
			return nil, err
		}
		e.drafts[n] = &draft{old: n}
	}
	return e.drafts[n], nil
}

// outer returns the collection or string that holds n.
func (n *Node) outer() *Node {
	if n.parent != nil {
		return n.parent
	}
	return n.src.host
}

// targets returns the drafts at path: several for a duplicate key, a new one for a missing key.
func (e *Editor) targets(base *Node, path []string) ([]*draft, error) {
	if len(path) == 0 {
		d, err := e.draft(base)
		if err != nil {
			return nil, err
		}
		if d.removed {
			return nil, errConflict
		}
		return []*draft{d}, nil
	}
	parent, err := e.collection(base, path[:len(path)-1], mapForm)
	if err != nil {
		return nil, err
	}
	return e.values(parent, path[len(path)-1])
}

// collection returns the draft of the map or list at path, and creates it if need be.
func (e *Editor) collection(base *Node, path []string, form form) (*draft, error) {
	targets, err := e.targets(base, path)
	if err != nil {
		return nil, err
	}
	d := targets[0]
	if d.old != nil && !d.fresh {
		if err := checkEnter(d.old); err != nil {
			return nil, err
		}
	}
	if d.kind() == Null {
		d.assign(Value{form: form})
	}
	return d, e.checkKind(d, form)
}

// values returns the drafts of a key's values in a map, the last one first.
func (e *Editor) values(parent *draft, key string) ([]*draft, error) {
	if d := parent.byKey[key]; d != nil {
		return []*draft{d}, nil
	}
	var last *Node
	if !parent.fresh {
		last = parent.old.own(key)
	}
	if err := parent.checkUnmerged(key, last); err != nil {
		return nil, err
	}
	if last == nil {
		return []*draft{parent.add(key, Value{})}, nil
	}
	var values []*draft
	for n := last; n != nil; n = n.twin {
		d, err := e.draft(n)
		if err != nil {
			return nil, err
		}
		values = append(values, d)
	}
	if d := values[0]; d.removed {
		// A key that is deleted and set again keeps its place.
		d.removed = false
		d.assign(Value{})
	}
	return slices.DeleteFunc(values, func(d *draft) bool { return d.removed }), nil
}
