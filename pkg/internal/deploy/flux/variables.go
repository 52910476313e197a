package flux

import (
	"fmt"
	"maps"
	"slices"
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
// Those with the same content are one value, and nil stands for none.
type variables struct {
	values map[string]string
	// text has all the values.
	text string
	// holders has the answers of ownHolding, where there are many values.
	holders map[string][]string
	// below are those that these are laid over.
	below *variables
}

// layOver returns below with more values.
func (f *Flux) layOver(below *variables, values map[string]string) *variables {
	if len(values) == 0 {
		return below
	}
	var content, text []byte
	for _, name := range slices.Sorted(maps.Keys(values)) {
		content = fmt.Appendf(content, "%d %d %s%s", len(name), len(values[name]), name, values[name])
		text = append(append(text, values[name]...), '\n')
	}
	type variablesOf struct {
		content string
		below   *variables
	}
	return manifest.Keep(f.reader, variablesOf{string(content), below}, func() *variables {
		vars := &variables{values: values, text: string(text), below: below}
		if len(values) > 8 {
			vars.holders = map[string][]string{}
		}
		return vars
	})
}

func (vars *variables) get(name string) (string, bool) {
	for ; vars != nil; vars = vars.below {
		if value, known := vars.values[name]; known {
			return value, true
		}
	}
	return "", false
}

func (f *Flux) variableSource(ks *manifest.Object, ref *yamledit.Node) *manifest.Object {
	return f.objects.FindFor(ks, ref.Get("kind").Text(), ks.Namespace, ref.Get("name").Text())
}

// variablesOf returns false where Flux substitutes nothing.
func (f *Flux) variablesOf(ks *manifest.Object) (vars *variables, active bool) {
	settings := ks.Doc().Get("spec", "postBuild")
	active = settings.Get("substituteStrategy").Text() == "Always"
	for _, ref := range settings.Get("substituteFrom").Items() {
		if source := f.variableSource(ks, ref); source != nil {
			vars = f.withSource(vars, source)
		} else {
			active = true // It is made in the cluster.
		}
	}
	type inline struct {
		pairs *yamledit.Node
		below *variables
	}
	if own := settings.Get("substitute").Resolved(); own != nil {
		vars = manifest.Keep(f.reader, inline{own, vars}, func() *variables { return f.layOver(vars, manifest.Pairs(own)) })
	}
	return vars, active || vars != nil
}

// sourced is a ConfigMap or a Secret over other variables. Most Kustomizations of a cluster name the same ones.
type sourced struct {
	source *manifest.Object
	doc    *yamledit.Node
	below  *variables
}

func (f *Flux) withSource(below *variables, source *manifest.Object) *variables {
	key := sourced{source, source.Doc(), below}
	if vars, known := f.shared[key]; known {
		return vars
	}
	values := map[string]string{}
	for _, name := range source.Keys() {
		value, _, err := source.Text(name)
		if err != nil {
			value = "${" + name + "}"
		}
		values[name] = value
	}
	f.shared[key] = f.layOver(below, values)
	return f.shared[key]
}

// substituted is all that the result of a substitution depends on.
type substituted struct {
	doc       *yamledit.Node
	variables *variables
}

// Substitute applies a Kustomization's postBuild to the objects that it built.
func (f *Flux) Substitute(ks *manifest.Object, objects []*manifest.Object) {
	vars, active := f.variablesOf(ks)
	if !active {
		return
	}
	change := manifest.Change{Variables: vars.holding, Apply: func(doc *yamledit.Node) (*yamledit.Node, error) {
		return manifest.Keep(f.reader, substituted{doc, vars}, func() *yamledit.Node { return vars.substituteAll(doc) }), nil
	}}
	for _, o := range objects {
		inName := strings.Contains(o.Namespace, "$") || strings.Contains(o.Name, "$")
		if !inName && !o.Mentions("$") {
			continue
		}
		if inName || o.HasFiles() {
			substitute := f.forTextsOf(o, vars)
			o.SubstituteInFiles(substitute)
			o.Rename(substitute(o.Namespace), substitute(o.Name))
		}
		o.Add(change)
	}
}

// forTextsOf returns what substitutes in the name and the files of an object.
func (f *Flux) forTextsOf(o *manifest.Object, vars *variables) func(string) string {
	content := o.SoFar()
	return func(text string) string {
		if !strings.Contains(text, "$") || isExempt(content()) {
			return text
		}
		type textWith struct {
			text string
			vars *variables
		}
		return manifest.Keep(f.reader, textWith{text, vars}, func() string { return vars.substitute(text, new(MaxSubstituted)) })
	}
}

func (vars *variables) substituteAll(doc *yamledit.Node) *yamledit.Node {
	if isExempt(doc) {
		return doc
	}
	room := MaxSubstituted
	return yamledit.ReplaceScalars(doc, func(n *yamledit.Node) *yamledit.Node { return vars.substituteScalar(n, &room) })
}

func isExempt(doc *yamledit.Node) bool {
	return doc.Get("metadata", "annotations", substituteSetting).Text() == "disabled" ||
		doc.Get("metadata", "labels", substituteSetting).Text() == "disabled"
}

// holding returns the names of those whose value holds the word.
func (vars *variables) holding(word string) (names []string) {
	for ; vars != nil; vars = vars.below {
		names = append(names, vars.ownHolding(word)...)
	}
	return names
}

func (vars *variables) ownHolding(word string) []string {
	names, known := vars.holders[word]
	if !known && strings.Contains(vars.text, word) {
		for name, value := range vars.values {
			if strings.Contains(value, word) {
				names = append(names, name)
			}
		}
	}
	if !known && vars.holders != nil {
		vars.holders[word] = names
	}
	return names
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
