package flux

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fluxcd/pkg/envsubst"
	"gopkg.in/yaml.v3"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// MaxSubstituted is how many bytes variables may put into one object. Later ones stay as they are.
const MaxSubstituted = 1 << 20

const substituteSetting = "kustomize.toolkit.fluxcd.io/substitute"

// variables are a Kustomization's. An encrypted one has its own ${NAME} as its value.
type variables map[string]string

func (f *Flux) variableSource(ks *manifest.Object, ref *yamledit.Node) *manifest.Object {
	return f.objects.FindFor(ks, ref.Get("kind").Text(), ks.Namespace, ref.Get("name").Text())
}

// variablesOf returns nil where Flux substitutes nothing.
func (f *Flux) variablesOf(ks *manifest.Object) variables {
	settings := ks.Doc().Get("spec", "postBuild")
	vars, active := variables{}, settings.Get("substituteStrategy").Text() == "Always"
	for _, ref := range settings.Get("substituteFrom").Items() {
		source := f.variableSource(ks, ref)
		if source == nil {
			active = true // It is made in the cluster.
			continue
		}
		for _, key := range source.Keys() {
			value, _, err := source.Text(key)
			if err != nil {
				value = "${" + key + "}"
			}
			vars[key] = value
		}
	}
	for _, e := range settings.Get("substitute").Entries() {
		vars[e.Key.Text()] = e.Value.Text()
	}
	if !active && len(vars) == 0 {
		return nil
	}
	return vars
}

// substituted is all that the result of a substitution depends on.
type substituted struct {
	doc       *yamledit.Node
	variables [sha256.Size]byte
}

// Substitute applies a Kustomization's postBuild to the objects that it built.
func (f *Flux) Substitute(ks *manifest.Object, objects []*manifest.Object) {
	vars := f.variablesOf(ks)
	if vars == nil {
		return
	}
	sum := sync.OnceValue(func() [sha256.Size]byte { return sha256.Sum256(fmt.Appendf(nil, "%q", map[string]string(vars))) })
	for _, o := range objects {
		if !o.Mentions("$") && !strings.Contains(o.FullName(), "$") {
			continue
		}
		before := *o
		substitute := func(text string) string {
			if !strings.Contains(text, "$") || isExempt(before.Doc()) {
				return text
			}
			return vars.substitute(text, new(MaxSubstituted))
		}
		o.SubstituteInFiles(substitute)
		o.Rename(substitute(o.Namespace), substitute(o.Name))
		o.Add(manifest.Change{
			Mentions: func(word string) bool { return vars.mention(&before, word) },
			Apply: func(doc *yamledit.Node) (*yamledit.Node, error) {
				if isExempt(doc) {
					return doc, nil
				}
				return manifest.Remember(f.reader, substituted{doc, sum()}, func() (*yamledit.Node, error) {
					room := MaxSubstituted
					return yamledit.ReplaceScalars(doc, func(n *yamledit.Node) *yamledit.Node { return vars.substituteScalar(n, &room) }), nil
				})
			},
		})
	}
}

func isExempt(doc *yamledit.Node) bool {
	return doc.Get("metadata", "annotations", substituteSetting).Text() == "disabled" ||
		doc.Get("metadata", "labels", substituteSetting).Text() == "disabled"
}

func (vars variables) mention(o *manifest.Object, word string) bool {
	for name, value := range vars {
		if strings.Contains(value, word) && o.Mentions(name) {
			return true
		}
	}
	return false
}

func (vars variables) substituteScalar(n *yamledit.Node, room *int) *yamledit.Node {
	return asPrinted(n, vars.substitute(n.Text(), room))
}

// asPrinted gives the new text of a scalar the type that Flux does. It substitutes in the object printed
// anew, where a string has quotes only if it needs them, so "${PORT}" becomes a number.
func asPrinted(n *yamledit.Node, text string) *yamledit.Node {
	if text == n.Text() {
		return n
	}
	if printed, err := yaml.Marshal(n.Text()); err == nil && !strings.ContainsAny(string(printed[:1]), `"'|`) {
		if value, err := manifest.ParseAt(n, text); err == nil {
			return value
		}
	}
	return yamledit.DerivedScalar(n, text, true)
}

// substitute leaves a variable that is unknown and has no default as it is.
func (vars variables) substitute(text string, room *int) (result string) {
	if !strings.Contains(text, "$") {
		return text
	}
	defer func() {
		// The library panics on some offsets, as in ${VAR:2:-9}.
		if recover() != nil {
			result = text
		}
	}()
	result, err := envsubst.Eval(text, func(name string) (string, bool) {
		value, known := vars[name]
		if *room -= len(value); known && *room >= 0 {
			return strings.ReplaceAll(value, "\n", ""), true
		}
		hasDefault := func(operator string) bool { return strings.Contains(text, "${"+name+operator) }
		if !known && slices.ContainsFunc([]string{"=", ":=", ":-"}, hasDefault) {
			return "", false
		}
		return "${" + name + "}", true
	})
	if err != nil {
		return text
	}
	return result
}
