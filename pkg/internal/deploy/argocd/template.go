package argocd

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	sprig "github.com/go-task/slim-sprig/v3"
	"gopkg.in/yaml.v3"

	"portctl/pkg/internal/yamledit"
)

const (
	// maxRendered is how many bytes the templates of one chart or ApplicationSet may make, counting
	// what their functions return. Each round of a loop counts as stepCost bytes.
	maxRendered = 16 << 20
	stepCost    = 16
	// maxIncludes is how deep templates may include each other.
	maxIncludes = 50
)

// pureFunctions are those of Sprig that read nothing but their arguments, and change none of them.
const pureFunctions = `default empty coalesce ternary quote squote upper lower title trim trimAll trimPrefix trimSuffix
	trunc substr contains hasPrefix hasSuffix cat toString toJson int add sub list dict get hasKey keys has first last
	rest initial append prepend concat uniq without compact sortAlpha splitList split base dir ext clean dig pick omit
	kindIs typeIs regexMatch regexFind b64enc b64dec sha256sum fail`

var errTooLarge = errors.New("it makes too much text, or loops too often")

// engine renders Go templates within limits, with no access to anything but their data.
type engine struct {
	templates *template.Template
	room      int
	depth     int
}

func newEngine() *engine {
	e := &engine{room: maxRendered}
	all, functions := sprig.TxtFuncMap(), template.FuncMap{
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
		"include": e.render, "tpl": e.renderText, "normalize": normalized,
		"required": func(_ string, value any) any { return value },
		"replace":  e.replace,
		"indent":   e.indent,
		"nindent":  func(width int, text string) string { return "\n" + e.indent(width, text) },
		"toYaml": func(value any) (string, error) {
			text, err := yaml.Marshal(value)
			return strings.TrimSuffix(string(text), "\n"), err
		},
	}
	for name := range strings.FieldsSeq(pureFunctions) {
		functions[name] = all[name]
	}
	functions["join"] = func(separator string, list any) string {
		e.spend(len(separator) * len(all["toStrings"].(func(any) []string)(list)))
		return all["join"].(func(string, any) string)(separator, list)
	}
	for name, function := range functions {
		functions[name] = e.counted(function)
	}
	e.templates = template.New("").Funcs(functions)
	return e
}

// spend panics past the limit, which text/template turns into the error of the function that called it.
func (e *engine) spend(size int) {
	if e.room -= size; e.room < 0 || size < 0 {
		panic(errTooLarge)
	}
}

// counted returns the function with the size of its results counted.
func (e *engine) counted(function any) any {
	f := reflect.ValueOf(function)
	call := f.Call
	if f.Type().IsVariadic() {
		call = f.CallSlice
	}
	return reflect.MakeFunc(f.Type(), func(args []reflect.Value) []reflect.Value {
		results := call(args)
		e.count(results[0].Interface())
		return results
	}).Interface()
}

func (e *engine) count(value any) {
	e.spend(1)
	switch value := value.(type) {
	case string:
		e.spend(len(value))
	case []any:
		for _, item := range value {
			e.count(item)
		}
	case map[string]any:
		for _, item := range value {
			e.count(item)
		}
	}
}

func (e *engine) replace(old, replacement, text string) string {
	e.spend(strings.Count(text, old) * len(replacement))
	return strings.ReplaceAll(text, old, replacement)
}

func (e *engine) indent(width int, text string) string {
	e.spend(width)
	margin := strings.Repeat(" ", width)
	return margin + e.replace("\n", "\n"+margin, text)
}

// define adds a template, and those that it defines.
func (e *engine) define(name, text string) error {
	before := map[*parse.Tree]bool{}
	for _, t := range e.templates.Templates() {
		before[t.Tree] = true
	}
	_, err := e.templates.New(name).Parse(text)
	for _, t := range e.templates.Templates() {
		if t.Tree != nil && !before[t.Tree] {
			markSteps(t.Root)
		}
	}
	return err
}

// markSteps starts each block with an empty text, so that the writer can stop a loop that prints nothing.
func markSteps(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		var branch parse.BranchNode
		switch node := node.(type) {
		case *parse.IfNode:
			branch = node.BranchNode
		case *parse.RangeNode:
			branch = node.BranchNode
		case *parse.WithNode:
			branch = node.BranchNode
		}
		markSteps(branch.List)
		markSteps(branch.ElseList)
	}
	list.Nodes = append([]parse.Node{&parse.TextNode{NodeType: parse.NodeText}}, list.Nodes...)
}

func (e *engine) renderText(text string, data any) (string, error) {
	const prefix = "text "
	name := prefix + strconv.Quote(text)
	if e.templates.Lookup(name) == nil {
		if err := e.define(name, text); err != nil {
			return "", lastCause(err)
		}
	}
	return e.render(name, data)
}

func (e *engine) render(name string, data any) (string, error) {
	if e.depth++; e.depth > maxIncludes {
		return "", errTooLarge
	}
	defer func() { e.depth-- }()
	out := limitedWriter{room: &e.room}
	if err := e.templates.ExecuteTemplate(&out, name, data); err != nil {
		return "", lastCause(err)
	}
	return out.text.String(), nil
}

// lastCause drops the places from an error, since they are not the file's.
func lastCause(err error) error {
	text := err.Error()
	return errors.New(strings.TrimSpace(text[strings.LastIndex(text, ": ")+1:]))
}

type limitedWriter struct {
	text strings.Builder
	room *int
}

func (w *limitedWriter) Write(p []byte) (int, error) {
	if *w.room -= stepCost + len(p); *w.room < 0 {
		return 0, errTooLarge
	}
	return w.text.Write(p)
}

// plainValue returns a node as the data of a template.
func plainValue(n *yamledit.Node) any {
	switch n.Kind() {
	case yamledit.Map:
		entries := map[string]any{}
		for _, e := range n.Entries() {
			entries[e.Key.Text()] = plainValue(e.Value)
		}
		return entries
	case yamledit.List:
		items := make([]any, len(n.Items()))
		for i, item := range n.Items() {
			items[i] = plainValue(item)
		}
		return items
	case yamledit.Scalar:
		var value any
		if n.IsString() || yaml.Unmarshal([]byte(n.Text()), &value) != nil {
			return n.Text()
		}
		return value
	}
	return nil
}
