package flux

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/fluxcd/pkg/envsubst"
	"gopkg.in/yaml.v3"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// MaxSubstituted is how many bytes variables may put into one object. Later ones stay as they are.
const MaxSubstituted = 1 << 20

const substituteSetting = "kustomize.toolkit.fluxcd.io/substitute"

// variables are a Kustomization's. An encrypted one has its own ${NAME} as its value.
type variables struct {
	values map[string]string
	// below are those that these are laid over, or nil.
	below *variables
	// sum tells them from all others.
	sum [sha256.Size]byte
	// holders has, for each word that was asked for, the names of the values that hold it.
	holders map[string][]string
}

func newVariables(values map[string]string, below *variables) *variables {
	var text []byte
	if below != nil {
		text = append(text, below.sum[:]...)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text = strconv.AppendQuote(strconv.AppendQuote(text, name), values[name])
	}
	return &variables{values: values, below: below, sum: sha256.Sum256(text)}
}

func (vars *variables) get(name string) (string, bool) {
	value, known := vars.values[name]
	if !known && vars.below != nil {
		return vars.below.get(name)
	}
	return value, known
}

func (f *Flux) variableSource(ks *manifest.Object, ref *yamledit.Node) *manifest.Object {
	return f.objects.FindFor(ks, ref.Get("kind").Text(), ks.Namespace, ref.Get("name").Text())
}

// variablesOf returns nil where Flux substitutes nothing.
func (f *Flux) variablesOf(ks *manifest.Object) *variables {
	settings := ks.Doc().Get("spec", "postBuild")
	active := settings.Get("substituteStrategy").Text() == "Always"
	var sources []*manifest.Object
	for _, ref := range settings.Get("substituteFrom").Items() {
		if source := f.variableSource(ks, ref); source != nil {
			sources = append(sources, source)
		} else {
			active = true // It is made in the cluster.
		}
	}
	vars := f.variablesIn(sources)
	if own := settings.Get("substitute").Entries(); len(own) > 0 {
		values := map[string]string{}
		for _, e := range own {
			values[e.Key.Text()] = e.Value.Text()
		}
		return newVariables(values, vars)
	}
	if !active && len(vars.values) == 0 {
		return nil
	}
	return vars
}

// variablesIn returns those of some ConfigMaps and Secrets. Most Kustomizations of a cluster name the same ones.
func (f *Flux) variablesIn(sources []*manifest.Object) *variables {
	var key string
	for _, source := range sources {
		key += fmt.Sprintf("%p %p ", source, source.Doc())
	}
	if f.shared[key] != nil {
		return f.shared[key]
	}
	values := map[string]string{}
	for _, source := range sources {
		for _, name := range source.Keys() {
			value, _, err := source.Text(name)
			if err != nil {
				value = "${" + name + "}"
			}
			values[name] = value
		}
	}
	f.shared[key] = newVariables(values, nil)
	return f.shared[key]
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
				return manifest.Remember(f.reader, substituted{doc, vars.sum}, func() (*yamledit.Node, error) {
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

func (vars *variables) mention(o *manifest.Object, word string) bool {
	if vars == nil {
		return false
	}
	names, known := vars.holders[word]
	if !known {
		for name, value := range vars.values {
			if strings.Contains(value, word) {
				names = append(names, name)
			}
		}
		// Looking through a few again costs less than remembering.
		if len(vars.values) > 8 {
			if vars.holders == nil {
				vars.holders = map[string][]string{}
			}
			vars.holders[word] = names
		}
	}
	return slices.ContainsFunc(names, o.Mentions) || vars.below.mention(o, word)
}

func (vars *variables) substituteScalar(n *yamledit.Node, room *int) *yamledit.Node {
	return asPrinted(n, vars.substitute(n.Text(), room))
}

// asPrinted gives the new text of a scalar the type that Flux does. It substitutes in the object printed
// anew, where a string has quotes only if it needs them, so "${PORT}" becomes a number.
func asPrinted(n *yamledit.Node, text string) *yamledit.Node {
	if text == n.Text() {
		return n
	}
	if isWord(text) {
		return yamledit.DerivedScalar(n, text, true)
	}
	if printed, err := yaml.Marshal(n.Text()); err == nil && !strings.ContainsAny(string(printed[:1]), `"'|`) {
		if value, err := manifest.ParseAt(n, text); err == nil {
			return value
		}
	}
	return yamledit.DerivedScalar(n, text, true)
}

// substitute leaves a variable that is unknown and has no default as it is.
func (vars *variables) substitute(text string, room *int) (result string) {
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
		value, known := vars.get(name)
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

// isWord reports whether a text is plainly a string, with or without quotes, which spares parsing it.
func isWord(text string) bool {
	isOther := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:@", r)
	}
	return text != "" && unicode.IsLetter(rune(text[0])) && !strings.ContainsFunc(text, isOther) && !strings.HasSuffix(text, ":") &&
		!slices.Contains([]string{"true", "false", "null"}, strings.ToLower(text))
}
