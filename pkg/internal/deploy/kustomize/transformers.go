package kustomize

import (
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// transformersAt returns the configurations that an item of transformers stands for:
// itself, the documents of a file, or what a folder builds.
func (b *builder) transformersAt(k *kustomization, item *yamledit.Node) []*yamledit.Node {
	if inline, _ := item.Embedded(); inline.Kind() == yamledit.Map {
		return []*yamledit.Node{inline}
	}
	dir, problem := b.find(k, item)
	if problem != nil || b.Files.Has(dir) {
		return b.referenced(k, item)
	}
	var built resources
	b.include(dir, item.Position(), &built)
	var configs []*yamledit.Node
	for _, o := range built.objects {
		config := o.Doc()
		if config == nil {
			b.out.Unread = append(b.out.Unread, manifest.UnreadFor(o.File(), o.Err()))
			continue
		}
		if o.Namespace != "" {
			config = yamledit.With(config, config, []string{"metadata", "namespace"}, text(config, o.Namespace))
		}
		configs = append(configs, config)
	}
	return configs
}

// transformNamespace applies a NamespaceTransformer. Its fieldSpecs may name further fields that
// get the namespace, such as the targetNamespace of Flux's Kustomizations.
func (k *kustomization) transformNamespace(config *yamledit.Node) {
	namespace, onlyIfUnset := config.Get("metadata", "namespace"), config.Get("unsetOnly").Text() == "true"
	k.setNamespace(namespace, onlyIfUnset)
	for _, field := range config.Get("fieldSpecs").Items() {
		keys := strings.Split(strings.Trim(field.Get("path").Text(), "/"), "/")
		if keys[0] != "spec" || namespace.Text() == "" {
			continue
		}
		change := manifest.Change{
			Mentions: func(word string) bool { return yamledit.Mentions(config, word) },
			Apply: func(doc *yamledit.Node) (*yamledit.Node, error) {
				old := doc.Get(keys...)
				if old == nil && field.Get("create").Text() != "true" || old.Text() != "" && onlyIfUnset || crossesList(doc, keys) {
					return nil, nil
				}
				return yamledit.With(doc, namespace, keys, namespace), nil
			},
		}
		for _, o := range k.objects {
			is := func(name, value string) bool { return slices.Contains([]string{"", value}, field.Get(name).Text()) }
			if is("kind", o.Kind) && is("group", o.Group) && is("version", o.Version) {
				o.Add(change)
			}
		}
	}
}

func crossesList(doc *yamledit.Node, keys []string) bool {
	for i := range keys {
		if doc.Get(keys[:i+1]...).Kind() == yamledit.List {
			return true
		}
	}
	return false
}
