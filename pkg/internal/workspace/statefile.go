package workspace

import (
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/rules/loadbalancer"
)

// fileOfState returns the ingress file that a state file is named after.
func fileOfState(name string) string {
	dir, base := path.Split(name)
	for _, ext := range []string{".yaml", ".yml"} {
		if stem, _, ok := strings.Cut(base, ext+"-"); ok {
			return dir + stem + ext
		}
	}
	return strings.TrimSuffix(name, ledger.Suffix)
}

// statePaths returns where an ingress's state may be, in the order in which the places are taken.
func statePaths(c ingress.Candidate) []string {
	safe := func(r rune) rune {
		if r == '-' || r == '.' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}
	paths := []string{c.File + ledger.Suffix}
	for _, name := range []string{c.Name, c.Namespace + "-" + c.Name} {
		if c.Name != "" {
			paths = append(paths, c.File+"-"+strings.Map(safe, name)+ledger.Suffix)
		}
	}
	return paths
}

// state returns a state file's content, or nil where there is none. Callers must not change it.
func (r *Repo) state(name string) (*ledger.State, error) {
	if state, ok := r.states[name]; ok {
		return state, nil
	}
	data, err := r.read(name)
	if err != nil || !r.Files.Has(name) {
		return nil, err
	}
	state, err := ledger.Decode(name, data, r.Env.Now)
	if err != nil {
		return nil, err
	}
	if kind := state.Settings.LoadBalancer; kind != "" && !slices.Contains(loadbalancer.Kinds(), loadbalancer.Kind(kind)) {
		return nil, fault.New(fault.BadFile, "there is no load balancer %q", kind).At(name, 0).WithHint(`correct or remove "loadBalancer"`)
	}
	r.states[name] = state
	return state, nil
}

// statesOf reads the state files that are named after a file, and returns their paths.
func (r *Repo) statesOf(file string) ([]string, error) {
	names := slices.Compact(slices.Sorted(slices.Values(append([]string{file + ledger.Suffix}, r.stateFiles[file]...))))
	if err := r.Files.Fetch(names...); err != nil {
		return nil, err
	}
	var found []string
	for _, name := range names {
		if state, err := r.state(name); err != nil {
			return nil, err
		} else if state != nil {
			found = append(found, name)
		}
	}
	return found, nil
}

// stateOf returns the path of an ingress's state file and its content, which is new if the file is missing.
// all are the candidates of the same file.
func (r *Repo) stateOf(c ingress.Candidate, all []ingress.Candidate) (string, *ledger.State, error) {
	all = slices.DeleteFunc(slices.Clone(all), func(o ingress.Candidate) bool { return o.Rejected != nil })
	names, err := r.statesOf(c.File)
	if err != nil {
		return "", nil, err
	}
	ownerless := ""
	for _, name := range names {
		switch state := r.states[name]; {
		case state.Legacy && name == c.File+ledger.Suffix && (len(all) == 0 || all[0].Object == c.Object),
			state.Ingress == ledger.Object(c.Object):
			return name, state, nil
		case !state.Legacy && !slices.ContainsFunc(all, func(o ingress.Candidate) bool { return ledger.Object(o.Object) == state.Ingress }):
			ownerless = name
		}
	}
	free := slices.DeleteFunc(statePaths(c), func(name string) bool { return slices.Contains(names, name) })
	switch {
	case ownerless != "" && len(all) == 1:
		// The ingress was renamed. Starting afresh would forget its reservations.
		return ownerless, r.states[ownerless], nil
	case ownerless != "":
		return "", nil, fault.New(fault.BadFile, "this state file belongs to %s, which is no longer in %s",
			ingress.Object(r.states[ownerless].Ingress), c.File).At(ownerless, 0).
			WithHint(`if that ingress was renamed, correct "ingress" in the state file; if it is gone, delete the state file`)
	case len(free) == 0:
		return "", nil, fault.New(fault.BadFile, "every name for the state file of %s is taken", c.Object).At(c.File, c.Line).
			WithHint("move it to a file of its own")
	}
	return free[0], ledger.New(ledger.Object(c.Object)), nil
}

// hasState reports whether portctl has been used on the ingress. A fault counts, so that it gets reported.
func (r *Repo) hasState(c ingress.Candidate, all []ingress.Candidate) bool {
	name, _, err := r.stateOf(c, all)
	return err != nil || r.Files.Has(name)
}

func refOf(c ingress.Candidate) ledger.Ref {
	return ledger.Ref{File: c.File, Object: ledger.Object(c.Object)}
}
