package workspace

import (
	"maps"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/rules/loadbalancer"
)

// newStateNames returns the names that a layer's new state file may get, in the order in which they are taken.
func (r *Repo) newStateNames(l ingress.Layer) []string {
	safe := func(r rune) rune {
		if r == '-' || r == '.' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}
	names := []string{l.File + ledger.Suffix}
	for _, name := range []string{l.Name, l.Namespace + "-" + l.Name} {
		if l.Name != "" {
			names = append(names, l.File+"-"+strings.Map(safe, name)+ledger.Suffix)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return r.Files.Has(name) || r.Files.Has(ledger.Apart(name)) })
	for i, name := range names {
		if _, _, trips := r.Deployment.TakesForManifest(name); trips {
			names[i] = ledger.Apart(name)
		}
	}
	return names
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
	state, err := r.Env.Memory.decodeState(name, data, r.Env.Now)
	if err != nil {
		return nil, err
	}
	if kind := state.Settings.LoadBalancer; kind != "" && !slices.Contains(loadbalancer.Kinds(), loadbalancer.Kind(kind)) {
		return nil, fault.New(fault.BadFile, "there is no load balancer %q", kind).At(name, 0).WithHint(`correct or remove "loadBalancer"`)
	}
	r.states[name] = state
	return state, nil
}

// stateOf returns the path of a layer's state file and its content, which is new if the file is missing.
func (r *Repo) stateOf(l ingress.Layer) (string, *ledger.State, error) {
	all := r.layersIn(l.File)
	// Where the usual name is a folder or a link, no state can be kept.
	if _, err := r.state(l.File + ledger.Suffix); err != nil {
		return "", nil, err
	}
	var own []string
	ownerless := ""
	for _, name := range r.stateFiles[l.File] {
		switch state, err := r.state(name); {
		case err != nil:
			return "", nil, err
		case state.Legacy && ledger.Beside(name) == l.File+ledger.Suffix && (len(all) == 0 || all[0].Is(l)), state.Ingress == ledger.Object(l.Object):
			own = append(own, name)
		case !state.Legacy && !slices.ContainsFunc(all, func(o ingress.Layer) bool { return ledger.Object(o.Object) == state.Ingress }):
			ownerless = name
		}
	}
	switch {
	case len(own) > 1 && ledger.Beside(own[0]) == own[1]:
		return "", nil, fault.New(fault.BadFile, "%s has a second state file, %s", l.Object, own[1]).At(own[0], 0).
			WithHint("move the owners and reservations that you need into this one, and delete the other")
	case len(own) > 0:
		return own[0], r.states[own[0]], nil
	case ownerless != "" && len(all) == 1 && (l.Kind != ingress.ValuesKind || r.states[ownerless].Ingress.Kind == l.Kind):
		// The ingress was renamed. Starting afresh would forget its reservations.
		return ownerless, r.states[ownerless], nil
	case ownerless != "":
		return "", nil, fault.New(fault.BadFile, "this state file belongs to %s, which is no longer in %s",
			ingress.Object(r.states[ownerless].Ingress), l.File).At(ownerless, 0).
			WithHint(`restore that ingress; if it was renamed, correct "ingress" in the state file; if it is gone, delete the state file`)
	}
	free := r.newStateNames(l)
	if len(free) == 0 {
		return "", nil, fault.New(fault.BadFile, "every name for the state file of %s is taken", l.Object).In(l.Position).
			WithHint("move it to a file of its own")
	}
	return free[0], ledger.New(ledger.Object(l.Object)), nil
}

// hasState reports whether portctl has been used on the layer. A fault counts, so that it gets reported.
func (r *Repo) hasState(l ingress.Layer) bool {
	if r.stateFiles[l.File] == nil {
		return false
	}
	name, _, err := r.stateOf(l)
	return err != nil || r.Files.Has(name)
}

func (r *Repo) allStateFiles() []string {
	return slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(r.stateFiles))...)))
}

// MisplacedStates reports the state files that a deployer would take for manifests, and returns the edits that move them.
func (r *Repo) MisplacedStates() ([]ingress.Finding, []repofiles.Edit) {
	var report ingress.Report
	var moves []repofiles.Edit
	for _, name := range r.allStateFiles() {
		what, at, trips := r.Deployment.TakesForManifest(name)
		if !trips || r.where.File != "" && r.where.File != ledger.IngressFile(name) {
			continue
		}
		severity, unless := ingress.Error, ""
		if strings.Contains(what, "Argo CD") {
			severity, unless = ingress.Warning, ", unless Argo CD is 3.1 or later"
		}
		report.Add(rules.StateFilePlace, severity, fault.Position{File: name}, name, "%s (%s) takes this state file for a manifest and fails%s", what, at, unless).
			WithHint("`portctl check --fix` moves it to %s", ledger.Apart(name))
		if !r.Files.Has(ledger.Apart(name)) {
			moves = append(moves, r.Files.Replace(ledger.Apart(name), r.text(name)), r.Files.Delete(name))
		}
	}
	return report.Findings, moves
}

// pooled implements ingress.Site's.
func (r *Repo) pooled(l ingress.Layer) (open, reserved []ports.Port) {
	if !r.hasState(l) {
		return nil, nil
	}
	_, state, err := r.stateOf(l)
	if err != nil {
		return nil, nil // that is for its own ingress's commands to say
	}
	return state.Open.Sorted(), state.Reserved(func(held ledger.Reservation) bool { return !held.Expired(r.Env.Now) })
}
