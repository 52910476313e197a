package gatewayapi

import (
	"slices"
	"strings"

	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// appendPath is the end of the listeners, in a JSON patch. A merge patch would replace the whole list.
const appendPath = "/spec/listeners/-"

// EmptyPatch is a JSON patch that portctl can add listeners to. Kustomize takes none without an operation.
func EmptyPatch() yamledit.Value {
	text := yamledit.TextField
	return yamledit.ListOf(yamledit.MapOf(text("op", "test"), text("path", "/kind"), text("value", "Gateway")))
}

// IsEmptyPatch reports whether a patch is one of those, without listeners.
func IsEmptyPatch(patch *yamledit.Node) bool { return takesListeners(patch) && len(patch.Items()) == 1 }

func takesListeners(patch *yamledit.Node) bool {
	operations := patch.Items()
	return len(operations) > 0 && operations[0].Get("op").Text() == "test" && operations[0].Get("path").Text() == "/kind"
}

// addListener appends a listener to the layer that takes new ones.
func (g *gateway) addListener(listener yamledit.Value, changes *repofiles.Changes) {
	if takesListeners(g.own) {
		changes.Of(g.own).Append(g.own, nil, addOperation(appendPath, listener))
	} else {
		changes.Of(g.own).Append(g.own, []string{"spec", "listeners"}, listener)
	}
}

func addOperation(path string, value yamledit.Value) yamledit.Value {
	text := yamledit.TextField
	return yamledit.MapOf(text("op", "add"), text("path", path), yamledit.Field{Key: "value", Value: value})
}

// removeListener removes one from its list, or its operation from a patch of portctl's.
func (g *gateway) removeListener(l listener, changes *repofiles.Changes) {
	item := l.Written()
	if operation := item.Parent(); operation.Get("path").Text() == appendPath && takesListeners(operation.Parent()) {
		item = operation
	}
	if item.Parent().Kind() == yamledit.List && g.Target.MayEdit(item.Position().File) {
		changes.Of(item).RemoveItem(item)
	}
}

// annotate sets annotations of the Gateway's Service.
func (g *gateway) annotate(names []string, values map[string]string, changes *repofiles.Changes) {
	keys := []string{"spec", "infrastructure", "annotations"}
	if !takesListeners(g.own) {
		for _, name := range names {
			changes.Of(g.own).Set(g.own, append(slices.Clone(keys), name), yamledit.String(values[name]))
		}
		return
	}
	add := func(path string, value yamledit.Value) {
		if changes.Once(g.in.Position.String(), path) {
			changes.Of(g.own).Append(g.own, nil, addOperation(path, value))
		}
	}
	for _, name := range names {
		for i := range keys {
			if g.object.Doc().Get(keys[:i+1]...).Kind() != yamledit.Map {
				add("/"+strings.Join(keys[:i+1], "/"), yamledit.MapOf())
			}
		}
		add("/"+strings.Join(keys, "/")+"/"+strings.ReplaceAll(name, "/", "~1"), yamledit.String(values[name]))
	}
}
