package yamledit

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// verify reports whether result parses to the original tree with the drafts applied. It uses no
// span, and compares aliases by name, so it takes linear time. It builds no second tree of Nodes,
// and holds one document at a time.
func (e *Editor) verify(result text) bool {
	if e.src.json && !result.isJSONOrBlank() {
		return false
	}
	old, added, same := e.drafts.remaining(e.src.docs), e.docs, true
	err := decode(strings.NewReader(forParser(string(result), e.src.json)), func(got *yaml.Node) {
		switch {
		case len(old) > 0:
			same, old = same && e.drafts.same(old[0], got), old[1:]
		case len(added) > 0:
			same, added = same && matchesDraft(added[0], got), added[1:]
		default:
			same = false
		}
	})
	return err == nil && same && len(old)+len(added) == 0
}

// same reports whether got is old with its draft, if any, applied.
func (ds drafts) same(old *Node, got *yaml.Node) bool {
	d := ds[old]
	kind, _ := classify(got)
	switch {
	case old.anchor() != got.Anchor:
		return false
	case d != nil && d.fresh:
		return matchesDraft(d, got)
	case d != nil && ds[old.inner()] != nil:
		root := embeddedRoot(got)
		return root != nil && ds.same(old.inner(), root)
	case old.kind != kind || old.tag != tagOf(got) || old.readExtras().writtenTag != writtenTag(got) || old.text != got.Value:
		return false
	case d == nil:
		d = &draft{}
	}
	if old.kind == Map {
		return ds.sameEntries(old.kids, d.byKey, got.Content)
	}
	return ds.sameItems(old.kids, d.added, got.Content)
}

// embeddedRoot returns the one document in a string, or nil.
func embeddedRoot(host *yaml.Node) *yaml.Node {
	var roots []*yaml.Node
	err := decode(strings.NewReader(forParser(host.Value, false)), func(root *yaml.Node) {
		if len(roots) == 0 || tagOf(root) != nullTag {
			roots = append(roots, root)
		}
	})
	switch {
	case err != nil || host.Kind != yaml.ScalarNode || len(roots) > 1:
		return nil
	case len(roots) == 0:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	}
	return roots[0]
}

func (ds drafts) sameItems(old []*Node, added []*draft, got []*yaml.Node) bool {
	old = ds.remaining(old)
	return len(got) == len(old)+len(added) &&
		slices.EqualFunc(old, got[:len(old)], ds.same) &&
		slices.EqualFunc(added, got[len(old):], matchesDraft)
}

// sameEntries wants the old entries in their order, and each added one once, anywhere among them.
// In got, keys and values alternate.
func (ds drafts) sameEntries(old []*Node, added map[string]*draft, got []*yaml.Node) bool {
	old = ds.remaining(old)
	if len(got) != 2*(len(old)+len(added)) {
		return false
	}
	seen := map[*draft]bool{}
	for entry := range slices.Chunk(got, 2) {
		key, value := entry[0], entry[1]
		if d := added[key.Value]; d != nil && key.Kind == yaml.ScalarNode && tagOf(key) != mergeTag {
			if seen[d] || tagOf(key) != strTag || value.Anchor != "" || !matchesDraft(d, value) {
				return false
			}
			seen[d] = true
			continue
		}
		if len(old) == 0 || !ds.sameKey(old[0], key) || !ds.same(old[0], value) {
			return false
		}
		old = old[1:]
	}
	return true
}

// sameKey reports whether got is the key of the value old.
func (ds drafts) sameKey(old *Node, got *yaml.Node) bool {
	if d := ds[old]; d != nil && d.quoteKey {
		return tagOf(got) == strTag && got.Value == old.key.resolved().text && got.Anchor == old.key.anchor()
	}
	return ds.same(old.key, got)
}

// matchesDraft reports whether got is the fresh draft d.
func matchesDraft(d *draft, got *yaml.Node) bool {
	kind, style := classify(got)
	if kind != d.kind() || isTagged(got) {
		return false
	}
	switch d.form {
	case stringForm:
		return got.Value == d.text && tagOf(got) == strTag
	case bareForm:
		return got.Value == d.text && style == plain
	case numberForm:
		return got.Value == d.text && (tagOf(got) == intTag || tagOf(got) == strTag)
	case mapForm:
		return drafts(nil).sameEntries(nil, d.byKey, got.Content)
	case listForm:
		return drafts(nil).sameItems(nil, d.added, got.Content)
	case documentForm:
		root := embeddedRoot(got)
		return root != nil && matchesDraft(d.added[0], root)
	}
	return true
}
