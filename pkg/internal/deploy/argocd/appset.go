package argocd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"portctl/pkg/internal/deploy/gotemplate"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// MaxApplications is how many Applications one ApplicationSet may generate.
const MaxApplications = 5000

// maxFilled is how many bytes the parameters may put into one template of the older style.
const maxFilled = 256 << 10

var variablePattern = regexp.MustCompile(`\{\{[^{}]*\}\}`)

// parameters are the data of a template, nested as a Go template sees them.
type parameters map[string]any

// flat returns them under the dotted names of the older template style.
func (p parameters) flat() map[string]string {
	flat := map[string]string{}
	var add func(name string, value any)
	add = func(name string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, inner := range value {
				add(strings.TrimPrefix(name+"."+key, "."), inner)
			}
		case []any:
			for i, inner := range value {
				add(fmt.Sprint(name, ".", i), inner)
			}
		default:
			flat[name] = fmt.Sprint(value)
		}
	}
	add("", map[string]any(p))
	for name, value := range maps.Clone(flat) {
		if prefix, index, found := strings.Cut(name, "path.segments."); found {
			flat[prefix+"path["+index+"]"] = value
		} else if strings.HasSuffix(name, "path.path") {
			flat[strings.TrimSuffix(name, ".path")] = value
		}
	}
	return flat
}

// appSet is an ApplicationSet whose Applications are being generated.
type appSet struct {
	*ArgoCD
	object  *manifest.Object
	secrets []*manifest.Object
	out     *manifest.Output
	// isGo says that its templates are Go's, and not of the older style.
	isGo bool
}

// Generate returns the Applications of an ApplicationSet. secrets may describe clusters.
func (a *ArgoCD) Generate(o *manifest.Object, secrets []*manifest.Object) *manifest.Output {
	spec := o.Doc().Get("spec")
	s := &appSet{ArgoCD: a, object: o, secrets: secrets, out: &manifest.Output{}, isGo: spec.Get("goTemplate").Text() == "true"}
	a.learn(generatorEvidence(spec.Get("generators")))
	for _, generator := range spec.Get("generators").Items() {
		for _, p := range s.generate(generator) {
			err := s.addApplication(spec, generator, p)
			if err != nil {
				s.skip(spec, "has a template that cannot be filled in: %v", err)
				break
			}
		}
	}
	return s.out
}

func (s *appSet) skip(at *yamledit.Node, format string, args ...any) {
	s.out.Skip(at.Position(), "the ApplicationSet %s %s", s.object.FullName(), fmt.Sprintf(format, args...))
}

func (s *appSet) addApplication(spec, generator *yamledit.Node, p parameters) error {
	template := spec.Get("template")
	for _, e := range generator.Entries() {
		template = yamledit.Overlay(template, withoutEmpty(e.Value.Get("template")))
	}
	if template.Kind() != yamledit.Map {
		return errors.New("it is no map")
	}
	if len(s.out.Objects) >= MaxApplications || !s.reader.Spend(1) {
		return fmt.Errorf("it makes more than %d Applications", len(s.out.Objects))
	}
	doc, err := s.fill(template, p)
	if err != nil {
		return err
	}
	if patch := spec.Get("templatePatch"); patch.Text() != "" {
		if patch, err = s.fill(patch, p); err == nil {
			patch, err = manifest.ParseAt(patch, patch.Text())
		}
		if err != nil {
			return err
		}
		if patch.Kind() == yamledit.Map {
			doc = yamledit.Overlay(doc, patch)
		}
	}
	set := func(value string, keys ...string) {
		doc = yamledit.With(doc, template, keys, yamledit.DerivedScalar(template, value, true))
	}
	set("argoproj.io/v1alpha1", "apiVersion")
	set("Application", "kind")
	app := s.object.Makes(doc, s.object.Layers()[0].Root)
	app.Namespace = cmp.Or(s.object.Namespace, app.Namespace)
	s.out.Objects = append(s.out.Objects, app)
	return nil
}

// fill puts the parameters into every string below n.
func (s *appSet) fill(n *yamledit.Node, p parameters) (filled *yamledit.Node, err error) {
	if s.isGo {
		return s.templates.Fill(n, p, gotemplate.AsString)
	}
	flat, room := p.flat(), maxFilled
	filled = yamledit.Rewrite(n, func(text string) string {
		if err != nil || !strings.Contains(text, "{{") {
			return text
		}
		return variablePattern.ReplaceAllStringFunc(text, func(variable string) string {
			value, known := flat[strings.Trim(variable, "{} \t")]
			if room -= len(value); room < 0 {
				err = errors.New("it makes too much text")
			}
			if !known || err != nil {
				return variable
			}
			return value
		})
	})
	return filled, err
}
