package yamledit

import "slices"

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
	if n == nil || n.origin != nil {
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
func (e *Editor) targets(base *draft, path []string) ([]*draft, error) {
	if len(path) == 0 {
		return []*draft{base}, nil
	}
	parent, err := e.collection(base, path[:len(path)-1], mapForm)
	if err != nil {
		return nil, err
	}
	return e.values(parent, path[len(path)-1])
}

// collection returns the draft of the map or list at path, and creates it if need be.
func (e *Editor) collection(base *draft, path []string, form form) (*draft, error) {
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
	for n := last; n != nil; n = n.twin() {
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

// embedded returns the draft of the root inside a string.
func (e *Editor) embedded(host *draft) (*draft, error) {
	if !host.fresh {
		if err := checkEnter(host.old); err != nil {
			return nil, err
		}
		root, err := host.old.Embedded()
		if err != nil {
			return nil, err
		}
		return e.draft(root)
	}
	if host.form == nullForm {
		host.assign(Document(Value{}))
	}
	if host.form != documentForm {
		return nil, errConflict
	}
	return host.added[0], nil
}
