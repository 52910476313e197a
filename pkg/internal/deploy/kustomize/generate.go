package kustomize

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

func (b *builder) generate(k *kustomization) {
	for _, item := range k.items("configMapGenerator") {
		b.generateObject(k, item, "ConfigMap", "data")
	}
	for _, item := range k.items("secretGenerator") {
		b.generateObject(k, item, "Secret", "stringData")
	}
	for _, item := range k.items("helmCharts") {
		k.charts = append(k.charts, &manifest.Chart{Entry: item, Namespace: item.Get("namespace").Text(), Dir: b.chartDir(k, item)})
	}
	for _, item := range k.items("generators") {
		if !strings.Contains(item.Text(), "secret") && !strings.Contains(item.Text(), "sops") {
			b.out.Skip(item.Position(), "it uses a generator plugin, which portctl does not run")
		}
	}
	for _, item := range k.items("configurations") {
		for _, doc := range b.referenced(k, item) {
			b.references = append(b.references, nameReferences(doc)...)
		}
	}
}

// generateObject makes the object of a generator's item, or lays the item over the one that is there.
func (b *builder) generateObject(k *kustomization, item *yamledit.Node, kind, field string) {
	id := manifest.ID{Kind: kind, Namespace: item.Get("namespace").Text(), Name: item.Get("name").Text()}
	behavior := item.Get("behavior").Text()
	var o *manifest.Object
	if behavior == "merge" || behavior == "replace" {
		if i := slices.IndexFunc(k.objects, func(o *manifest.Object) bool { return hadID(o, id) }); i >= 0 {
			o = k.objects[i]
		}
	}
	if o == nil {
		o = manifest.Generated(b.Reader, id, k.file)
		o.ListedBy = k.file
		k.objects = append(k.objects, o)
		b.objects++
	}
	var files []manifest.Entry
	for _, source := range item.Get("files").Items() {
		key, name, named := strings.Cut(source.Text(), "=")
		if !named {
			key, name = path.Base(key), key
		}
		file, _ := manifest.Join(k.dir, name)
		file = b.Files.Resolve(file)
		files, b.out.Files = append(files, manifest.Entry{Key: key, File: file, Item: source}), append(b.out.Files, file)
	}
	o.AddFiles(b.Reader, files)
	envs := slices.Clone(item.Get("envs").Items())
	if env := item.Get("env"); env != nil {
		envs = append(envs, env)
	}
	for _, env := range envs {
		b.out.Files = append(b.out.Files, b.Files.Resolve(path.Join(k.dir, env.Text())))
	}
	o.Add(manifest.Change{
		Layer:    manifest.ObjectLayer{Role: manifest.Generator, Root: item},
		Mentions: func(word string) bool { return len(files)+len(envs) > 0 || yamledit.Mentions(item, word) },
		Apply: func(doc *yamledit.Node) (*yamledit.Node, error) {
			data, err := b.generatedData(k.dir, item, envs, files)
			if err != nil {
				return nil, err
			}
			if doc == nil {
				doc = yamledit.Nest(item, []string{"apiVersion"}, text(item, "v1"))
				doc = yamledit.With(doc, item, []string{"kind"}, text(item, kind))
				doc = yamledit.With(doc, item, []string{"metadata", "name"}, text(item, id.Name))
			}
			if behavior == "merge" {
				data = yamledit.Overlay(doc.Get(field), data)
			}
			for _, options := range []*yamledit.Node{k.doc.Get("generatorOptions"), item.Get("options")} {
				doc = withPairs(doc, options.Get("labels"), "metadata", "labels")
				doc = withPairs(doc, options.Get("annotations"), "metadata", "annotations")
			}
			return yamledit.With(doc, item, []string{field}, data), nil
		},
	})
}

// generatedData returns a generator's entries. The value of a file is left blank: Object.Data reads it.
func (b *builder) generatedData(dir string, item *yamledit.Node, envs []*yamledit.Node, files []manifest.Entry) (*yamledit.Node, error) {
	var entries []yamledit.Entry
	add := func(origin *yamledit.Node, key, value string) {
		entries = append(entries, yamledit.Entry{Key: text(origin, key), Value: text(origin, value)})
	}
	for _, env := range envs {
		file := b.Files.Resolve(path.Join(dir, env.Text()))
		if !b.Files.Has(file) {
			return nil, fault.New(fault.BadFile, "%s names it, but it does not exist", item.Position().File).At(file, 0)
		}
		data, err := b.Files.Read(file)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
			if key, value, _ := strings.Cut(strings.TrimRight(strings.TrimLeft(line, " \t"), "\r\n"), "="); key != "" && key[0] != '#' {
				add(env, key, value)
			}
		}
	}
	for _, literal := range item.Get("literals").Items() {
		key, value, _ := strings.Cut(literal.Text(), "=")
		if n := len(value); n >= 2 && value[0] == value[n-1] && (value[0] == '"' || value[0] == '\'') {
			value = value[1 : n-1]
		}
		add(literal, key, value)
	}
	for _, file := range files {
		add(file.Item, file.Key, "")
	}
	return yamledit.DerivedMap(item, entries), nil
}

func text(origin *yamledit.Node, value string) *yamledit.Node {
	return yamledit.DerivedScalar(origin, value, true)
}

// withPairs returns doc with the pairs added to the map below the keys.
func withPairs(doc, pairs *yamledit.Node, keys ...string) *yamledit.Node {
	if len(pairs.Entries()) == 0 {
		return doc
	}
	return yamledit.With(doc, pairs, keys, yamledit.Overlay(doc.Get(keys...), pairs))
}

// nameReference says that a field of one kind holds the name of an object of another.
type nameReference struct {
	kind, referrer string
	path           []string
}

func nameReferences(configuration *yamledit.Node) []nameReference {
	var references []nameReference
	for _, item := range configuration.Get("nameReference").Items() {
		for _, spec := range item.Get("fieldSpecs").Items() {
			fields := strings.Split(strings.ReplaceAll(spec.Get("path").Text(), "[]", ""), "/")
			references = append(references, nameReference{item.Get("kind").Text(), spec.Get("kind").Text(), fields})
		}
	}
	return references
}

// followRenames makes the fields that a nameReference lists hold the final names.
func (b *builder) followRenames(objects []*manifest.Object) {
	seen := map[string]bool{}
	for _, ref := range b.references {
		key := ref.kind + " " + ref.referrer + " " + path.Join(ref.path...)
		if seen[key] {
			continue
		}
		seen[key] = true
		var renamed []manifest.Object
		for _, o := range objects {
			if o.Kind == ref.kind && len(o.Former) > 0 && o.Former[0].Name != o.Name {
				renamed = append(renamed, *o)
			}
		}
		for _, o := range objects {
			if len(renamed) > 0 && cmp.Or(ref.referrer, o.Kind) == o.Kind {
				referrer := *o
				o.Add(manifest.Change{Apply: func(doc *yamledit.Node) (*yamledit.Node, error) {
					return rewriteField(doc, ref.path, func(name string) string { return finalName(&referrer, name, renamed) }), nil
				}})
			}
		}
	}
}

// finalName returns what became of a name. Of several objects that had it, the one that passed
// through most of the referrer's kustomizations is meant.
func finalName(referrer *manifest.Object, name string, renamed []manifest.Object) string {
	final, most := name, -1
	for i := range renamed {
		o := &renamed[i]
		if !o.InNamespace(referrer.Namespace) || !slices.ContainsFunc(o.Former, func(id manifest.ID) bool { return id.Name == name }) {
			continue
		}
		shared := len(slices.DeleteFunc(slices.Clone(o.Via), func(file string) bool { return !slices.Contains(referrer.Via, file) }))
		if shared > most {
			final, most = o.Name, shared
		}
	}
	return final
}

func rewriteField(n *yamledit.Node, keys []string, change func(string) string) *yamledit.Node {
	switch {
	case n.Kind() == yamledit.List:
		items := slices.Clone(n.Items())
		for i, item := range items {
			items[i] = rewriteField(item, keys, change)
		}
		if !slices.Equal(items, n.Items()) {
			return yamledit.DerivedList(n, items)
		}
	case len(keys) == 0:
		return yamledit.Rewrite(n, change)
	case n.Get(keys[0]) != nil:
		return yamledit.With(n, n, keys[:1], rewriteField(n.Get(keys[0]), keys[1:], change))
	}
	return n
}
