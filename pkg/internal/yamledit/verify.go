package yamledit

import "slices"

// verify reports whether result parses to the original tree with the drafts applied. It uses no
// span, and compares aliases by name, so it takes linear time.
func (e *Editor) verify(result text) bool {
	got := &source{name: e.src.name}
	return got.parse(string(result)) == nil && e.drafts.sameItems(e.src.docs, e.docs, got.docs)
}

// same reports whether got is old with its draft, if any, applied.
func (ds drafts) same(old, got *Node) bool {
	d := ds[old]
	switch {
	case old.anchor != got.anchor:
		return false
	case d != nil && d.fresh:
		return ds.matchesDraft(d, got)
	case d != nil && ds[old.inner] != nil:
		root, err := got.Embedded()
		return err == nil && got.target == nil && ds.same(old.inner, root)
	case old.kind != got.kind || old.tag != got.tag || old.text != got.text:
		return false
	case d == nil:
		d = &draft{}
	}
	if old.kind == Map {
		return ds.sameEntries(old.kids, d.byKey, got.kids)
	}
	return ds.sameItems(old.kids, d.added, got.kids)
}

func (ds drafts) sameItems(old []*Node, added []*draft, got []*Node) bool {
	old = ds.remaining(old)
	return len(got) == len(old)+len(added) &&
		slices.EqualFunc(old, got[:len(old)], ds.same) &&
		slices.EqualFunc(added, got[len(old):], ds.matchesDraft)
}

// sameEntries wants the old entries in their order, and each added one once, anywhere among them.
func (ds drafts) sameEntries(old []*Node, added map[string]*draft, got []*Node) bool {
	old = ds.remaining(old)
	if len(got) != len(old)+len(added) {
		return false
	}
	for _, value := range got {
		if name, ok := value.name(); ok && added[name] != nil {
			if value.duplicated || !value.key.IsString() || value.anchor != "" || !ds.matchesDraft(added[name], value) {
				return false
			}
			continue
		}
		if len(old) == 0 || !ds.sameKey(old[0], value) || !ds.same(old[0], value) {
			return false
		}
		old = old[1:]
	}
	return true
}

func (ds drafts) sameKey(old, got *Node) bool {
	if d := ds[old]; d != nil && d.quoteKey {
		return got.key.tag == strTag && got.key.text == old.key.resolved().text && got.key.anchor == old.key.anchor
	}
	return ds.same(old.key, got.key)
}

// matchesDraft reports whether got is the fresh draft d.
func (ds drafts) matchesDraft(d *draft, got *Node) bool {
	if got.kind != d.kind() || got.tagged {
		return false
	}
	switch d.form {
	case stringForm:
		return got.text == d.text && got.tag == strTag
	case bareForm:
		return got.text == d.text && got.style == plain
	case numberForm:
		return got.text == d.text && (got.tag == intTag || got.tag == strTag)
	case mapForm:
		return ds.sameEntries(nil, d.byKey, got.kids)
	case listForm:
		return ds.sameItems(nil, d.added, got.kids)
	case documentForm:
		root, err := got.Embedded()
		return err == nil && ds.matchesDraft(d.added[0], root)
	}
	return true
}
