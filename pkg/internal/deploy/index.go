package deploy

import "portctl/pkg/internal/deploy/manifest"

// index is objects, in the order in which they came. Its zero value is empty.
type index struct {
	objects []*manifest.Object
	kinds   map[string]*ofKind
}

type ofKind struct {
	all    []*manifest.Object
	byName map[string][]*manifest.Object
}

func (x *index) ofKind(kind string) []*manifest.Object {
	if known := x.kinds[kind]; known != nil {
		return known.all
	}
	return nil
}

func (x *index) named(kind, name string) []*manifest.Object {
	if known := x.kinds[kind]; known != nil {
		return known.byName[name]
	}
	return nil
}

// same returns the one that has the ID and the file of o, or nil.
func (x *index) same(o *manifest.Object) *manifest.Object {
	return sameAmong(x.named(o.Kind, o.Name), o)
}

func sameAmong(namesakes []*manifest.Object, o *manifest.Object) *manifest.Object {
	for _, other := range namesakes {
		if isSame(other, o) {
			return other
		}
	}
	return nil
}

func isSame(a, b *manifest.Object) bool { return a.ID == b.ID && a.File() == b.File() }

func (x *index) has(o *manifest.Object) bool { return x.same(o) != nil }

// add takes in objects, and returns those that are new.
func (x *index) add(objects ...*manifest.Object) []*manifest.Object {
	if x.kinds == nil {
		x.kinds = map[string]*ofKind{}
	}
	first := len(x.objects)
	for _, o := range objects {
		kind := x.kinds[o.Kind]
		if kind == nil {
			kind = &ofKind{byName: map[string][]*manifest.Object{}}
			x.kinds[o.Kind] = kind
		}
		if namesakes := kind.byName[o.Name]; sameAmong(namesakes, o) == nil {
			x.objects = append(x.objects, o)
			kind.all = append(kind.all, o)
			kind.byName[o.Name] = append(namesakes, o)
		}
	}
	return x.objects[first:]
}
