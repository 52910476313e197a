// Package gotemplate fills in the Go templates of ApplicationSets and ResourceSets. They are untrusted, so they run
// in a child process with caps on memory and time, and can read nothing but their data.
package gotemplate

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"gopkg.in/yaml.v3"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/sandbox"
	"portctl/pkg/internal/yamledit"
)

const (
	// maxText is how many bytes one call may make, and maxTotalText and maxTotalTime are for all of one Renderer.
	maxText      = 4 << 20
	maxTotalText = 32 << 20
	maxTotalTime = 3 * sandbox.MaxTime
)

// Dialect is how one tool sets its templates up.
type Dialect struct {
	Left, Right string
	// DataFunction names a function that returns the data, if there is one.
	DataFunction string
	// Strict says that a missing key is an error.
	Strict bool
}

// Renderer fills in the templates of one deployer, for one reading of a repo.
type Renderer struct {
	reader  *manifest.Reader
	dialect Dialect
	text    int
	time    time.Duration
}

// New returns a renderer that has spent nothing yet.
func New(reader *manifest.Reader, dialect Dialect) *Renderer {
	return &Renderer{reader: reader, dialect: dialect}
}

// Fill returns n with each template in it replaced by what result makes of the scalar and its rendered text.
func (r *Renderer) Fill(
	n *yamledit.Node, data map[string]any, result func(scalar *yamledit.Node, text string) *yamledit.Node,
) (*yamledit.Node, error) {
	var texts []string
	isTemplate := func(scalar *yamledit.Node) bool { return strings.Contains(scalar.Text(), r.dialect.Left) }
	yamledit.ReplaceScalars(n, func(scalar *yamledit.Node) *yamledit.Node {
		if isTemplate(scalar) {
			texts = append(texts, scalar.Text())
		}
		return scalar
	})
	if len(texts) == 0 {
		return n, nil
	}
	rendered, err := r.render(request{r.dialect, texts, data})
	if err != nil {
		return nil, err
	}
	return yamledit.ReplaceScalars(n, func(scalar *yamledit.Node) *yamledit.Node {
		if !isTemplate(scalar) {
			return scalar
		}
		return result(scalar, rendered[scalar.Text()])
	}), nil
}

// AsString is the result of Fill where templates make only strings.
func AsString(scalar *yamledit.Node, text string) *yamledit.Node {
	return yamledit.DerivedScalar(scalar, text, true)
}

type request struct {
	Dialect
	Texts []string
	Data  map[string]any
}

type reply struct {
	// Rendered has what became of each text.
	Rendered map[string]string
	Failure  string
	Time     time.Duration
}

func (r *Renderer) render(req request) (map[string]string, error) {
	if r.text > maxTotalText || r.time > maxTotalTime {
		return nil, errors.New("the repo's templates together make too much text, or run for too long")
	}
	encoded, err := json.Marshal(req)
	if err != nil {
		return nil, errors.New("its parameters are not what JSON can hold")
	}
	type key struct{ request string }
	answer, err := manifest.Remember(r.reader, key{string(encoded)}, func() (reply, error) {
		answer, err := job.Run(encoded)
		if err != nil && !errors.Is(err, sandbox.ErrNoChild) {
			return reply{Failure: err.Error(), Time: sandbox.MaxTime}, nil
		}
		return answer, err
	})
	r.time += answer.Time
	for _, text := range answer.Rendered {
		r.text += len(text)
	}
	if answer.Failure != "" {
		return nil, errors.New(answer.Failure)
	}
	return answer.Rendered, err
}

var job = sandbox.Define("template", func(encoded []byte) (reply, error) {
	start := time.Now()
	rendered, err := run(encoded)
	if err != nil {
		// The places in the error are not the file's.
		text := err.Error()
		return reply{Failure: strings.TrimSpace(text[strings.LastIndex(text, ": ")+1:]), Time: time.Since(start)}, nil
	}
	return reply{Rendered: rendered, Time: time.Since(start)}, nil
})

func run(encoded []byte) (map[string]string, error) {
	var req request
	if err := json.Unmarshal(encoded, &req); err != nil {
		return nil, err
	}
	base := template.New("").Delims(req.Left, req.Right).Funcs(sprig.HermeticTxtFuncMap()).Funcs(functions())
	if req.Strict {
		base.Option("missingkey=error")
	}
	if req.DataFunction != "" {
		base.Funcs(template.FuncMap{req.DataFunction: func() any { return req.Data }})
	}
	execute := func(text string, data any) (string, error) {
		parsed, err := base.New("text").Parse(text)
		if err != nil {
			return "", err
		}
		var out strings.Builder
		err = parsed.Execute(&out, data)
		return out.String(), err
	}
	base.Funcs(template.FuncMap{"tpl": execute})
	rendered, size := map[string]string{}, 0
	for _, text := range req.Texts {
		result, err := execute(text, req.Data)
		if err != nil {
			return nil, err
		}
		size += len(result)
		if size > maxText {
			return nil, errors.New("it makes too much text")
		}
		rendered[text] = result
	}
	return rendered, nil
}

// functions are those that Argo CD and the Flux Operator add to Sprig's.
func functions() template.FuncMap {
	toYAML := func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	fromYAML := func(text string) (value any, err error) {
		err = yaml.Unmarshal([]byte(text), &value)
		return value, err
	}
	return template.FuncMap{
		"toYaml": toYAML, "mustToYaml": toYAML, "fromYaml": fromYAML, "fromYamlArray": fromYAML,
		"normalize": Normalize, "slugify": slugify,
	}
}

var (
	notInName = regexp.MustCompile(`[^-a-z0-9.]`)
	notInSlug = regexp.MustCompile(`[^a-z0-9_]+`)
)

// Normalize returns a name as Argo CD makes it fit for an object.
func Normalize(name string) string {
	return strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-.")
}

// slugify takes the text last. Argo CD's may have a length before it.
func slugify(first any, rest ...any) string {
	all := append([]any{first}, rest...)
	text, _ := all[len(all)-1].(string)
	slug := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(text), "-"), "-_")
	if length, isSet := first.(int); isSet && length > 0 && length < len(slug) {
		return strings.TrimRight(slug[:length], "-")
	}
	return slug
}

// Value returns a node as the data of a template.
func Value(n *yamledit.Node) any {
	switch n.Kind() {
	case yamledit.Map:
		entries := map[string]any{}
		for _, e := range n.Entries() {
			entries[e.Key.Text()] = Value(e.Value)
		}
		return entries
	case yamledit.List:
		items := make([]any, len(n.Items()))
		for i, item := range n.Items() {
			items[i] = Value(item)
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
