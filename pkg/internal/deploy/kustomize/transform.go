package kustomize

import (
	"path"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// transform applies a kustomization's settings in Kustomize's order.
func (b *builder) transform(k *kustomization) {
	for _, item := range k.items("patchesStrategicMerge") {
		if _, isFile := b.find(k, item); isFile == nil || !yamledit.Mentions(item, "\n") {
			b.patch(k, item, nil, nil, nil)
		} else {
			b.patch(k, nil, item, nil, nil)
		}
	}
	for _, item := range slices.Concat(k.items("patches"), k.extra.Patches.Items()) {
		b.patchItem(k, item)
	}
	k.setNamespace(setting(k.extra.Namespace, k.doc.Get("namespace")), false)
	k.addToNames(setting(k.extra.NamePrefix, k.doc.Get("namePrefix")), nil)
	k.addToNames(nil, setting(k.extra.NameSuffix, k.doc.Get("nameSuffix")))
	for _, item := range k.items("labels") {
		b.addMetadata(k, "labels", item.Get("pairs"), item.Get("includeSelectors").Text() == "true")
	}
	b.addMetadata(k, "labels", k.doc.Get("commonLabels"), true)
	b.addMetadata(k, "annotations", k.doc.Get("commonAnnotations"), false)
	for _, item := range k.items("patchesJson6902") {
		b.patchItem(k, item)
	}
	b.replacements(k, k.items("replacements"))
	for _, item := range k.items("transformers") {
		for _, doc := range b.transformersAt(k, item) {
			b.transformer(k, doc)
		}
	}
}

// transformer applies one that is configured as an object of its own.
func (b *builder) transformer(k *kustomization, config *yamledit.Node) {
	switch kind := config.Get("kind").Text(); kind {
	case "PatchTransformer", "PatchJson6902Transformer":
		b.patch(k, config.Get("path"), setting(config.Get("patch"), config.Get("jsonOp")), config.Get("target"), config.Get("options"))
	case "NamespaceTransformer":
		k.transformNamespace(config)
	case "ReplacementTransformer":
		b.replacements(k, config.Get("replacements").Items())
	case "LabelTransformer":
		b.addMetadata(k, "labels", config.Get("labels"), false)
	case "AnnotationsTransformer":
		b.addMetadata(k, "annotations", config.Get("annotations"), false)
	case "ImageTagTransformer", "ReplicaCountTransformer":
	default:
		problem := manifest.UnreadAt(config.Position(), "portctl does not run the transformer %s", kind)
		b.out.Unread = append(b.out.Unread, problem)
		b.reportFor(k.objects, problem)
	}
}

func setting(preferred, other *yamledit.Node) *yamledit.Node {
	if preferred.Text() != "" {
		return preferred
	}
	return other
}

func typeOf(o *manifest.Object) kyaml.TypeMeta {
	return kyaml.TypeMeta{APIVersion: path.Join(o.Group, o.Version), Kind: o.Kind}
}

// IsClusterScoped reports whether the object is of a kind of Kubernetes' own that has no namespace.
func IsClusterScoped(o *manifest.Object) bool { return openapi.IsCertainlyClusterScoped(typeOf(o)) }

func (k *kustomization) setNamespace(namespace *yamledit.Node, onlyIfUnset bool) {
	if namespace.Text() == "" {
		return
	}
	for _, o := range k.objects {
		switch {
		case onlyIfUnset:
			if o.Namespace == "" && !IsClusterScoped(o) {
				o.Rename(namespace.Text(), o.Name)
			}
		case o.Kind == "Namespace" && o.Group == "":
			o.Rename("", namespace.Text())
		case !IsClusterScoped(o):
			o.Rename(namespace.Text(), o.Name)
			o.NamespaceSet = namespace.Position()
		}
	}
	for _, chart := range k.charts {
		if !onlyIfUnset || chart.Namespace == "" {
			chart.Namespace = namespace.Text()
		}
	}
}

func (k *kustomization) addToNames(prefix, suffix *yamledit.Node) {
	if prefix.Text()+suffix.Text() == "" {
		return
	}
	for _, o := range k.objects {
		if o.Kind != "Namespace" && o.Kind != "CustomResourceDefinition" && o.Kind != "APIService" {
			o.Rename(o.Namespace, prefix.Text()+o.Name+suffix.Text())
			o.NameSet = setting(prefix, suffix).Position()
		}
	}
}

// withMetadata is all that the result of adding labels or annotations depends on.
type withMetadata struct {
	doc, pairs  *yamledit.Node
	field       string
	inSelectors bool
}

func (b *builder) addMetadata(k *kustomization, field string, pairs *yamledit.Node, inSelectors bool) {
	if len(pairs.Entries()) == 0 || !b.spend(len(k.objects)) {
		return
	}
	change := manifest.Change{
		Mentions: func(word string) bool { return yamledit.Mentions(pairs, word) },
		Apply: func(doc *yamledit.Node) (*yamledit.Node, error) {
			return manifest.Remember(b.Reader, withMetadata{doc, pairs, field, inSelectors}, func() (*yamledit.Node, error) {
				if inSelectors && doc.Get("kind").Text() == "Service" {
					doc = withPairs(doc, pairs, "spec", "selector")
				}
				return withPairs(doc, pairs, "metadata", field), nil
			})
		},
	}
	for _, o := range k.objects {
		o.Add(change)
	}
}

func (b *builder) spend(work int) bool {
	within := b.Spend(work)
	if !within {
		b.out.Unread = append(b.out.Unread, manifest.TooMuchWork())
	}
	return within && !b.tooLarge()
}
