package yamledit

// draft is what a node is to become. It knows nothing of bytes: the splicer and the verifier each
// read it on their own.
type draft struct {
	old *Node // nil for an added node

	// fresh says that nothing of old's content remains; form and text say what takes its place.
	fresh bool
	form  form
	text  string

	key      string // of an added entry
	removed  bool
	quoteKey bool

	added []*draft // entries or items; for a Document, its root
	byKey map[string]*draft
}

func newDraft(v Value) *draft {
	d := &draft{}
	d.assign(v)
	return d
}

func (d *draft) assign(v Value) {
	d.fresh, d.form, d.text, d.added, d.byKey = true, v.form, v.text, nil, nil
	for _, f := range v.fields {
		d.add(f.Key, f.Value)
	}
}

func (d *draft) add(key string, v Value) *draft {
	kid := newDraft(v)
	d.added = append(d.added, kid)
	if d.kind() == Map {
		if d.byKey == nil {
			d.byKey = map[string]*draft{}
		}
		kid.key, d.byKey[key] = key, kid
	}
	return kid
}

func (d *draft) kind() Kind {
	switch {
	case !d.fresh:
		return d.old.Kind()
	case d.form == nullForm:
		return Null
	case d.form == mapForm:
		return Map
	case d.form == listForm:
		return List
	}
	return Scalar
}

// additions returns what was added and not deleted again.
func (d *draft) additions() []*draft {
	live := make([]*draft, 0, len(d.added))
	for _, kid := range d.added {
		if !kid.removed {
			live = append(live, kid)
		}
	}
	return live
}

// isBlock reports whether a fresh draft is a collection that takes lines of its own.
func (d *draft) isBlock() bool {
	return len(d.byKey) > 0 || d.form == listForm && len(d.added) > 0
}

// drafts holds a draft for each node that changes, and for all nodes around it.
type drafts map[*Node]*draft

func (ds drafts) removes(n *Node) bool { return ds[n] != nil && ds[n].removed }

// remaining returns the nodes that are not removed.
func (ds drafts) remaining(nodes []*Node) []*Node {
	kept := make([]*Node, 0, len(nodes))
	for _, n := range nodes {
		if !ds.removes(n) {
			kept = append(kept, n)
		}
	}
	return kept
}
