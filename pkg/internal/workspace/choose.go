package workspace

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/kinds/nginx"
	"portctl/pkg/internal/yamledit"
)

// candidates returns all that might be an ingress in one file. This is the only place that knows the kinds.
func (r *Repo) candidates(name, valuesPath string) ([]ingress.Candidate, error) {
	if _, err := r.read(name); err != nil {
		return nil, err
	}
	if !r.Files.Has(name) {
		return nil, fault.New(fault.Usage, "there is no file %s", name).
			WithHint("give --file the path from the repo's root, or write an ingress there with `portctl init --create`")
	}
	if _, err := r.Files.Values(name); err != nil {
		return nil, err
	}
	file, _ := r.Files.YAML(name) // parsed just now
	states, err := r.statesOf(name)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, state := range states {
		paths = append(paths, r.states[state].Settings.ValuesPath)
	}
	if valuesPath != "" || len(paths) == 0 {
		paths = append(paths, valuesPath)
	}
	var all []ingress.Candidate
	for _, path := range paths {
		for _, c := range find(name, file, path) {
			i := slices.IndexFunc(all, func(o ingress.Candidate) bool { return o.Object == c.Object && o.Line == c.Line })
			if i < 0 {
				all = append(all, c)
			} else if all[i].Rejected != nil {
				all[i] = c
			}
		}
	}
	return all, nil
}

func find(name string, file *yamledit.File, valuesPath string) (all []ingress.Candidate) {
	for _, kind := range kinds.All() {
		all = append(all, kind.Find(name, file, valuesPath)...)
	}
	return all
}

// means reports whether --name and --values-path allow the candidate.
func (w Where) means(c ingress.Candidate) bool {
	return (w.Name == "" || w.Name == c.Name || w.Name == c.FullName()) &&
		(w.ValuesPath == "" || c.Kind != ingress.ValuesKind || nginx.SamePath(w.ValuesPath, c.ValuesPath))
}

// ingressesIn returns the ingresses that --file and --name mean. There is at least one.
func (r *Repo) ingressesIn(where Where) ([]ingress.Candidate, error) {
	all, err := r.candidates(where.File, where.ValuesPath)
	if err != nil {
		return nil, err
	}
	named := slices.DeleteFunc(slices.Clone(all), func(c ingress.Candidate) bool { return !where.means(c) })
	found := slices.DeleteFunc(slices.Clone(named), func(c ingress.Candidate) bool { return c.Rejected != nil })
	if sure := slices.DeleteFunc(slices.Clone(found), func(c ingress.Candidate) bool {
		return !c.Evident && !c.Successor && c.Kind != ingress.ValuesKind
	}); len(sure) > 0 {
		found = sure
	}
	switch {
	case len(found) > 0:
		return found, nil
	case len(named) > 0:
		return nil, cmp.Or(r.Files.Sealed(where.File), named[0].Rejected)
	case len(all) > 0:
		return nil, fault.New(fault.Usage, "there is no ingress called %q", where.Name).At(where.File, 0).
			WithDetails(describe(all)...).WithHint("give --name one of these")
	}
	return nil, cmp.Or(r.Files.Sealed(where.File), error(fault.New(fault.BadFile, "there is no ingress in this file").
		At(where.File, 1).
		WithHint("portctl edits ingress-nginx (HelmRelease, values file, Argo CD Application, HelmChart) or a Gateway")))
}

// only refuses to choose among several ingresses of one file. nameFlag is for the hint.
func only(found []ingress.Candidate, nameFlag string) (ingress.Candidate, error) {
	if len(found) > 1 {
		return ingress.Candidate{}, fault.New(fault.Usage, "found %d ingresses", len(found)).At(found[0].File, 0).
			WithDetails(describe(found)...).WithHint("say which with %s NAME or %[1]s NAMESPACE/NAME", nameFlag)
	}
	return found[0], nil
}

// find returns the ingress that a command is about.
func (r *Repo) find(where Where) (ingress.Candidate, error) {
	if where.File == "" {
		return r.discover(where, false)
	}
	if err := r.prefetch(where.File); err != nil {
		return ingress.Candidate{}, err
	}
	found, err := r.ingressesIn(where)
	if err != nil {
		return ingress.Candidate{}, err
	}
	return only(found, "--name")
}
