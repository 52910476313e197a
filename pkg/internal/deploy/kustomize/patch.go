package kustomize

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

// patch is one document of a patch.
type patch struct {
	// body is what is applied: written, after any variables.
	body, written *yamledit.Node
	// target is nil where the patch names its object itself.
	target    *target
	mayRename bool
}

// patched is all that the result of a patch depends on.
type patched struct {
	patch
	id      manifest.ID
	version string
	doc     *yamledit.Node
}

func (b *builder) patchItem(k *kustomization, item *yamledit.Node) {
	if item.Kind() == yamledit.Scalar {
		b.patch(k, item, nil, nil, nil)
		return
	}
	b.patch(k, item.Get("path"), item.Get("patch"), item.Get("target"), item.Get("options"))
}

// patch applies the patches in a file or a string.
func (b *builder) patch(k *kustomization, file, inline, selector, options *yamledit.Node) {
	p := patch{mayRename: options.Get("allowNameChange").Text() == "true"}
	if selector.Kind() == yamledit.Map {
		var err error
		if p.target, err = b.targetOf(selector); err != nil {
			b.out.Skip(selector.Position(), "the patch's target is no regular expression: %v", err)
			return
		}
	}
	first := len(b.out.Unread)
	var docs []*yamledit.Node
	if inline.Text() == "" && file != nil {
		docs = b.referenced(k, file)
	} else if inline != nil {
		docs, p.written = b.inlineDocuments(inline)
	}
	if p.target != nil && len(b.out.Unread) > first {
		problem := b.out.Unread[first]
		b.out.Unread = b.out.Unread[:first]
		b.reportFor(p.matches(k.objects), problem)
	}
	for _, doc := range docs {
		p := p
		p.body, p.written = doc, cmp.Or(p.written, doc)
		b.apply(k, &p)
	}
}

// inlineDocuments returns the documents in a string, and the written one where there is just one.
func (b *builder) inlineDocuments(inline *yamledit.Node) (docs []*yamledit.Node, written *yamledit.Node) {
	type embedded struct{ body, written *yamledit.Node }
	type inlinePatch struct {
		written *yamledit.Node
		text    string
	}
	one, err := manifest.Remember(b.Reader, inlinePatch{inline.Written(), inline.Text()}, func() (e embedded, err error) {
		e.body, e.written, err = manifest.Embedded(inline)
		return e, err
	})
	if err == nil {
		return []*yamledit.Node{one.body}, one.written
	}
	several, severalErr := yamledit.Parse("", []byte(inline.Text()))
	if severalErr != nil || inline.Text() == "" {
		b.out.Unread = append(b.out.Unread, manifest.UnreadFor(inline.Position().File, err))
		return nil, nil
	}
	for _, doc := range several.Docs() {
		docs = append(docs, yamledit.Trace(doc, nil, nil, inline))
	}
	return docs, nil
}

// reportFor records a problem for each of the objects that callers may ask for.
func (b *builder) reportFor(objects []*manifest.Object, problem manifest.Unread) {
	for _, o := range objects {
		if b.Wants(o.Kind) || o.Kind == "ConfigMap" {
			problem.Object = o.ID
			b.out.Unread = append(b.out.Unread, problem)
			b.patched = append(b.patched, unreadPatch{len(b.out.Unread) - 1, o})
		}
	}
}

// unreadPatch ties an entry of Unread to its object, whose ID may still change.
type unreadPatch struct {
	index  int
	object *manifest.Object
}

func (p *patch) matches(objects []*manifest.Object) []*manifest.Object {
	id := manifest.IDOf(p.body)
	var matches []*manifest.Object
	for _, o := range objects {
		if p.target != nil && p.target.matchesID(o) || p.target == nil && hadID(o, id) {
			matches = append(matches, o)
		}
	}
	return matches
}

func (b *builder) apply(k *kustomization, p *patch) {
	matches, at := p.matches(k.objects), p.written.Position()
	switch id := manifest.IDOf(p.body); {
	case p.body.Kind() == yamledit.Null || !b.spend(1+len(matches)):
		return
	case p.body.Get("sops") != nil:
		b.reportFor(matches, manifest.UnreadAt(at, "the patch is encrypted"))
		return
	case p.target == nil && id.Kind == "":
		b.out.Skip(at, "the patch has no target, and names no object")
		return
	case p.target == nil && len(matches) == 0 && b.Wants(id.Kind) && !k.partial:
		b.out.Skip(at, "the patch is for the %s, which is not among the resources", id)
		return
	case p.body.Get("$patch").Text() == "delete":
		k.objects = slices.DeleteFunc(k.objects, func(o *manifest.Object) bool { return slices.Contains(matches, o) && p.target.selects(o) })
		return
	}
	layer := manifest.ObjectLayer{Role: manifest.MergePatch, Root: p.written}
	if p.body.Kind() == yamledit.List {
		layer.Role = manifest.JSONPatch
	}
	renames, mentions := p.renames(), b.MentionsIn(p.body)
	for _, o := range matches {
		isRenamed := renames && p.target.selects(new(*o))
		id, version := o.ID, o.Version
		o.Add(manifest.Change{
			Layer:    layer,
			Mentions: mentions,
			Apply: func(doc *yamledit.Node) (*yamledit.Node, error) {
				return manifest.Remember(b.Reader, patched{*p, id, version, doc}, func() (*yamledit.Node, error) {
					return p.applyTo(b.Reader, &manifest.Object{ID: id, Version: version}, doc)
				})
			},
		})
		if isRenamed {
			takeID(o, at)
		}
	}
}

// selects reports whether the object has the target's labels, for what cannot wait until it is asked for.
func (t *target) selects(o *manifest.Object) bool {
	if !t.hasSelectors() {
		return true
	}
	if o.Doc() == nil {
		return false
	}
	matches, _ := t.matchesContent(o.Doc())
	return matches
}

func (p *patch) renames() bool {
	return p.mayRename || slices.ContainsFunc(p.body.Items(), func(op *yamledit.Node) bool {
		return slices.Contains([]string{"/metadata", "/metadata/name", "/metadata/namespace"}, op.Get("path").Text())
	})
}

// takeID gives the object the name and namespace that a change at some place has put into its content.
func takeID(o *manifest.Object, at fault.Position) {
	if doc := o.Doc(); doc != nil {
		id := manifest.IDOf(doc)
		if id.Namespace != o.Namespace {
			o.NamespaceSet = at
		}
		o.Rename(id.Namespace, id.Name)
	}
}

func (p *patch) applyTo(r *manifest.Reader, o *manifest.Object, doc *yamledit.Node) (*yamledit.Node, error) {
	matches, err := p.target.matchesContent(doc)
	switch {
	case err != nil:
	case !matches:
		return nil, nil
	case p.body.Kind() == yamledit.List:
		doc, err = applyOperations(r, withID(doc, o.ID), p.body)
	default:
		doc, err = merge(r, o, withID(doc, o.ID), p.mergeBody(r))
	}
	if err != nil {
		return nil, failed("patch", o, p.written, err)
	}
	return doc, nil
}

// mergeBody returns the patch without what only names its object.
func (p *patch) mergeBody(r *manifest.Reader) *yamledit.Node {
	type bodyOf patch
	return manifest.Keep(r, bodyOf(*p), p.withoutName)
}

func (p *patch) withoutName() *yamledit.Node {
	body := without(p.body, "apiVersion", "kind")
	metadata := body.Get("metadata")
	if metadata.Kind() != yamledit.Map {
		return body
	}
	if metadata = without(metadata, "namespace"); !p.mayRename {
		metadata = without(metadata, "name")
	}
	if len(metadata.Entries()) == 0 {
		return without(body, "metadata")
	}
	return yamledit.With(body, body, []string{"metadata"}, metadata)
}

func without(n *yamledit.Node, keys ...string) *yamledit.Node {
	return yamledit.DerivedMap(n, slices.DeleteFunc(n.Entries(), func(e yamledit.Entry) bool { return slices.Contains(keys, e.Key.Text()) }))
}

// withID returns doc with the name and namespace that the object has by now.
func withID(doc *yamledit.Node, id manifest.ID) *yamledit.Node {
	for _, field := range [][2]string{{"name", id.Name}, {"namespace", id.Namespace}} {
		if old := doc.Get("metadata", field[0]); old.Text() != field[1] {
			doc = yamledit.With(doc, doc, []string{"metadata", field[0]}, text(cmp.Or(old, doc), field[1]))
		}
	}
	return doc
}

func failed(what string, o *manifest.Object, at *yamledit.Node, err error) error {
	reason, _, _ := strings.Cut(err.Error(), "\n")
	if o.Kind == "Secret" {
		reason = "it does not fit" // The library's errors quote values.
	}
	return fault.New(fault.BadFile, "the %s cannot be applied to the %s: %s", what, o.ID, reason).In(at.Position())
}
