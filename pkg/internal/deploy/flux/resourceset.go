package flux

import (
	"errors"
	"fmt"
	"hash/adler32"
	"maps"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/gotemplate"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

const (
	operatorGroup = "fluxcd.controlplane.io"
	inputProvider = "ResourceSetInputProvider"
	// maxInputs is how many sets of inputs one ResourceSet may have.
	maxInputs = 5000
)

func isResourceSet(o *manifest.Object) bool {
	return o.Kind == "ResourceSet" && o.Group == operatorGroup
}

func resourceSetDialect() gotemplate.Dialect {
	return gotemplate.Dialect{Left: "<<", Right: ">>", DataFunction: "inputs", Strict: true}
}

// inputs are the data of one round of a ResourceSet's templates.
type inputs = map[string]any

// expand returns the objects of a ResourceSet. Of duplicates the first wins.
func (d *Deployer) expand(in *deploy.Cluster, set *manifest.Object) *manifest.Output {
	out, spec := &manifest.Output{}, set.Doc().Get("spec")
	var templates []*yamledit.Node
	for _, step := range append([]*yamledit.Node{spec}, spec.Get("steps").Items()...) {
		templates = append(templates, step.Get("resources").Items()...)
		if text := step.Get("resourcesTemplate"); text.Text() != "" {
			templates = append(templates, text)
		}
	}
	seen, all := map[manifest.ID]bool{}, inputsOf(in, set, out)
	for _, template := range templates {
		for _, data := range all {
			objects, err := d.fill(set, template, data)
			if err != nil {
				out.Skip(template.Position(), "the ResourceSet %s has a template that cannot be filled in: %v", set.FullName(), err)
				break
			}
			for _, o := range objects {
				if !seen[o.ID] && o.Doc().Get("metadata", "annotations", operatorGroup+"/reconcile").Text() != "disabled" {
					seen[o.ID] = true
					out.Objects = append(out.Objects, o)
				}
			}
		}
	}
	return out
}

// fill returns the objects of one item of resources, or of a resourcesTemplate.
func (d *Deployer) fill(set *manifest.Object, template *yamledit.Node, data inputs) ([]*manifest.Object, error) {
	result := asPrinted
	if template.Kind() == yamledit.Scalar {
		result = gotemplate.AsString
	}
	filled, err := d.templates.Fill(template, data, result)
	if err != nil {
		return nil, err
	}
	var objects []*manifest.Object
	if template.Kind() == yamledit.Map {
		objects = append(objects, set.Makes(filled, template.Written()))
	} else {
		parsed, err := yamledit.Parse("", []byte(filled.Text()))
		if err != nil {
			return nil, errors.New("the result is no YAML")
		}
		for _, head := range repofiles.HeadsOf(parsed.Docs(), nil) {
			doc := yamledit.Placed(head.Root, func(*yamledit.Node) fault.Position { return template.Position() })
			o := set.Makes(doc, doc)
			o.Templated = true
			objects = append(objects, o)
		}
	}
	if !d.reader.Spend(1 + len(objects)) {
		return nil, errors.New("the repo has too many objects")
	}
	for _, o := range objects {
		if o.Namespace == "" && !kustomize.IsClusterScoped(o) {
			o.Namespace = set.Namespace
		}
	}
	return objects, nil
}

// provided are the inputs that one object gives.
type provided struct {
	by   *manifest.Object
	sets []*yamledit.Node
}

// inputsOf returns those that are in git, and records the providers whose inputs are not.
func inputsOf(in *deploy.Cluster, set *manifest.Object, out *manifest.Output) []inputs {
	spec := set.Doc().Get("spec")
	if len(spec.Get("inputs").Items())+len(spec.Get("inputsFrom").Items()) == 0 {
		return []inputs{nil}
	}
	sources := []provided{{set, spec.Get("inputs").Items()}}
	for _, ref := range spec.Get("inputsFrom").Items() {
		providers := slices.DeleteFunc(slices.Clone(in.Objects(inputProvider)), func(o *manifest.Object) bool {
			if selector := ref.Get("selector"); selector != nil {
				return !o.InNamespace(set.Namespace) || !manifest.Selects(selector, manifest.Pairs(o.Doc().Get("metadata", "labels")))
			}
			return !o.InNamespace(set.Namespace) || o.Name != ref.Get("name").Text()
		})
		complete := len(providers) > 0
		for _, o := range providers {
			if settings := o.Doc().Get("spec"); settings.Get("type").Text() == "Static" {
				sources = append(sources, provided{o, []*yamledit.Node{settings.Get("defaultValues")}})
			} else {
				complete = false
			}
		}
		if !complete {
			out.Skip(ref.Position(), "the ResourceSet %s takes inputs that are not in git", set.FullName())
		}
	}
	var all []inputs
	for _, source := range sources {
		if spec.Get("inputStrategy", "name").Text() == "Permute" {
			all = permute(all, source)
		} else {
			all = append(all, source.inputs()...)
		}
		if len(all) > maxInputs {
			out.Skip(spec.Position(), "the ResourceSet %s has more than %d sets of inputs", set.FullName(), maxInputs)
			return nil
		}
	}
	return all
}

// inputs returns the sets, with the fields that the operator adds. The id only stands in for the operator's.
func (p provided) inputs() []inputs {
	var all []inputs
	for i, set := range p.sets {
		data := inputs{"id": standInID(p.by.ID, i)}
		written, _ := gotemplate.Value(set).(map[string]any)
		maps.Copy(data, written)
		data["provider"] = map[string]any{
			"apiVersion": operatorGroup + "/" + p.by.Version, "kind": p.by.Kind, "name": p.by.Name, "namespace": p.by.Namespace,
		}
		all = append(all, data)
	}
	return all
}

func standInID(of any, i int) string { return fmt.Sprint(adler32.Checksum(fmt.Append(nil, of, i))) }

// permute returns each of the sets so far with each of a source's, which go below its name. It stops past maxInputs.
func permute(sofar []inputs, source provided) []inputs {
	if len(source.sets) == 0 {
		return sofar
	}
	if sofar == nil {
		sofar = []inputs{{}}
	}
	key, own := strings.NewReplacer("-", "_", ".", "_").Replace(source.by.Name), source.inputs()
	var all []inputs
	for i := range min(len(sofar)*len(own), maxInputs+1) {
		data := maps.Clone(sofar[i/len(own)])
		data[key] = own[i%len(own)]
		data["id"] = standInID(key, i)
		all = append(all, data)
	}
	return all
}
