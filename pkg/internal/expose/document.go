package expose

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/yamledit"
)

// document reads a document, or an item of a List. kind is the one to assume where it names none.
// It passes over only what is clearly not meant for sync, since what sync does not see, it closes.
func (in *Input) document(doc *yamledit.Node, kind string) error {
	kind = cmp.Or(doc.Get("kind").Text(), kind)
	api := doc.Get("apiVersion").Text()
	core := api == "v1" || api == ""
	isService, isList := core && kind == "Service", kind == "List" || kind == "ServiceList"
	if err := in.checkKeys(doc); err != nil {
		return err
	}
	if err := in.checkKind(doc, kind, core); err != nil {
		return err
	}
	var err error
	switch {
	case isList:
		return in.list(doc, strings.TrimSuffix(kind, "List"))
	case isService:
		err = in.service(doc)
	case kind != "":
		err = in.requireName(doc, kind)
	case doc.Get("ports") != nil:
		err = in.each(doc, "ports", in.entry)
	default:
		err = in.errorAt(doc, "this is neither a manifest nor a ports: list").
			WithHint("give sync Kubernetes manifests, or a list in the shape that `portctl list -o yaml` prints")
	}
	if err != nil {
		return err
	}
	return scan{Input: in, doc: doc, strict: isService || kind == ""}.node(doc)
}

// requireName refuses a manifest that ends before its name. Only the files of Kustomize have none.
func (in *Input) requireName(doc *yamledit.Node, kind string) error {
	named := doc.Get("metadata", "name").Text()+doc.Get("metadata", "generateName").Text() != ""
	isList := strings.HasSuffix(kind, "List") && doc.Get("items") != nil
	if named || isList || strings.HasPrefix(doc.Get("apiVersion").Text(), "kustomize.config.k8s.io/") {
		return nil
	}
	return in.errorAt(doc, "the %s has no name", kind).WithHint("set metadata.name, and check that the input is not cut short")
}

// checkEnd refuses a last document that is a Service without ports. Its annotations may be what was cut off.
func (in *Input) checkEnd(doc *yamledit.Node) error {
	spec := doc.Get("spec")
	needsNone := spec.Get("type").Text() == "ExternalName" || spec.Get("clusterIP").Text() == "None"
	if doc.Get("kind").Text() != "Service" || cmp.Or(doc.Get("apiVersion").Text(), "v1") != "v1" || needsNone {
		return nil
	}
	if list := spec.Get("ports").Items(); len(list) == 0 || list[len(list)-1].Get("port").Text() == "" {
		return in.errorAt(doc, "the input ends in a Service that lacks its ports").WithHint("check that the input is not cut short")
	}
	return nil
}

func (in *Input) checkKind(doc *yamledit.Node, kind string, core bool) error {
	if core && kind == "Status" {
		return in.errorAt(doc.Get("kind"), "this is the API server's Status, and not the manifests that were asked for").
			WithHint("check the command that produced the input")
	}
	for _, known := range []string{"Service", "List", "ServiceList"} {
		if core && kind != known && strings.EqualFold(strings.TrimSpace(kind), known) {
			return in.errorAt(doc.Get("kind"), "%q is not a kind", kind).WithHint("write kind: %s", known)
		}
	}
	hasTarget := func(item *yamledit.Node) bool { return item.Get("target") != nil }
	if list := doc.Get("ports"); kind != "" && slices.ContainsFunc(list.Items(), hasTarget) {
		return in.errorAt(list.Key(), "a ports: list stands inside a manifest of kind %q", kind).WithHint("put a line with --- between the two")
	}
	return nil
}

// list reads the items of a List, which are of itemKind unless they say otherwise.
func (in *Input) list(doc *yamledit.Node, itemKind string) error {
	if more := doc.Get("metadata", "continue"); more.Text() != "" {
		return in.errorAt(more, "this List is one page of several").WithHint("fetch the whole list, as kubectl get does")
	}
	if err := in.each(doc, "items", func(item *yamledit.Node) error { return in.document(item, itemKind) }); err != nil {
		return err
	}
	rest := scan{Input: in, doc: doc, strict: true}
	for _, e := range doc.Entries() {
		if e.Key.Text() == "items" {
			continue
		}
		if err := rest.entry(e); err != nil {
			return err
		}
	}
	return nil
}

// each reads the items of the list that doc must have under name.
func (in *Input) each(doc *yamledit.Node, name string, read func(*yamledit.Node) error) error {
	list := doc.Get(name)
	switch list.Kind() {
	case yamledit.Missing, yamledit.Null:
		return in.errorAt(cmp.Or(list.Key(), doc), "%s is missing or has no value", name).
			WithHint("check the command that produced the input; write `%s: []` if there are to be none", name)
	case yamledit.Map, yamledit.Scalar:
		return in.errorAt(list, "%s is not a list", name).WithHint("start each entry with a dash")
	}
	for _, item := range list.Items() {
		if err := read(item); err != nil {
			return err
		}
	}
	return nil
}

// checkKeys refuses a map that has a key twice, of which only the last would count.
func (in *Input) checkKeys(n *yamledit.Node) error {
	if key := repeatedKey(n); key != nil {
		return in.errorAt(key, "the key %q is there twice", key.Text()).
			WithHint("remove one; if these are two documents, put a line with --- between them")
	}
	return nil
}

// repeatedKey returns the first key of the map that repeats an earlier one, or nil.
func repeatedKey(n *yamledit.Node) *yamledit.Node {
	seen := map[string]bool{}
	for _, e := range n.Entries() {
		if e.Value.DuplicateLine() == 0 {
			continue
		}
		if seen[e.Key.Text()] {
			return e.Key
		}
		seen[e.Key.Text()] = true
	}
	return nil
}
