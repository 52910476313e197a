package inventory

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules/loadbalancer"
)

// NewStateNames returns the names that a layer's new state file may get, in the order in which they are taken.
func (r *Inventory) NewStateNames(l ingress.Layer) []string {
	return slices.Clone(remember(&r.answers.names, l, r.findStateNames))
}

func (r *Inventory) findStateNames(l ingress.Layer) []string {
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
	names = slices.DeleteFunc(names, func(name string) bool { return r.HasStateFile(name) || r.HasStateFile(ledger.Apart(name)) })
	for i, name := range names {
		if _, _, trips := r.Deployment.TakesForManifest(name); trips || l.Kind == ingress.AddressKind {
			names[i] = ledger.Apart(name)
		}
	}
	return names
}

// State returns a state file's content, or nil where there is none. Callers must not change it.
func (r *Inventory) State(name string) (*ledger.State, error) {
	if state, ok := r.states[name]; ok {
		return state, nil
	}
	data, err := r.Read(name)
	if err != nil || !r.HasStateFile(name) {
		return nil, err
	}
	state, err := r.options.Cache.decodeState(name, data, r.options.Now)
	if err != nil {
		return nil, err
	}
	if kind := state.Settings.LoadBalancer; kind != "" && !slices.Contains(loadbalancer.Kinds(), loadbalancer.Kind(kind)) {
		return nil, fault.New(fault.BadFile, "there is no load balancer %q", kind).At(name, 0).WithHint(`correct or remove "loadBalancer"`)
	}
	r.states[name] = state
	return state, nil
}

// StateOf returns the path of a layer's state file and its content, which is new if the file is missing.
func (r *Inventory) StateOf(l ingress.Layer) (string, *ledger.State, error) {
	all := r.LayersIn(l.File)
	// Where the usual name is a folder or a link, no state can be kept.
	if _, err := r.State(l.File + ledger.Suffix); err != nil {
		return "", nil, err
	}
	var own []string
	ownerless := ""
	for _, name := range r.stateFiles[l.File] {
		switch state, err := r.State(name); {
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
	free := r.NewStateNames(l)
	if len(free) == 0 {
		return "", nil, fault.New(fault.BadFile, "every name for the state file of %s is taken", l.Object).In(l.Position).
			WithHint("move it to a file of its own")
	}
	return free[0], ledger.New(ledger.Object(l.Object)), nil
}

// HasState reports whether portctl has been used on the layer. A fault counts, so that it gets reported.
func (r *Inventory) HasState(l ingress.Layer) bool {
	if r.stateFiles[l.File] == nil {
		return false
	}
	name, _, err := r.StateOf(l)
	return err != nil || r.HasStateFile(name)
}

// HasStateFile reports whether a state file is there, and not only its placeholder.
func (r *Inventory) HasStateFile(name string) bool {
	return r.Files.Has(name) && !ledger.IsPlaceholder(r.Text(name))
}

// StateFiles returns every state file, sorted.
func (r *Inventory) StateFiles() []string {
	return slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(r.stateFiles))...)))
}

// pooled implements ingress.Site's.
func (r *Inventory) pooled(l ingress.Layer) (open, reserved []ports.Port) {
	if !r.HasState(l) {
		return nil, nil
	}
	_, state, err := r.StateOf(l)
	if err != nil {
		return nil, nil // that is for its own ingress's commands to say
	}
	return state.Open.Sorted(), state.Reserved(func(held ledger.Reservation) bool { return !held.Expired(r.options.Now) })
}

// FindState returns the first state file that has the text and matches, or "".
func (r *Inventory) FindState(text string, match func(file string, state *ledger.State) bool) string {
	if _, known := r.statesWith[text]; !known {
		r.statesWith[text] = slices.DeleteFunc(r.StateFiles(), func(name string) bool { return !bytes.Contains(r.Text(name), []byte(text)) })
	}
	for _, name := range r.statesWith[text] {
		// What is wrong with another ingress's state is for its own commands to say.
		if state, err := r.State(name); err == nil && match(ledger.IngressFile(name), state) {
			return name
		}
	}
	return ""
}

// StateFilesOf returns the state files that are named after a file.
func (r *Inventory) StateFilesOf(file string) []string { return r.stateFiles[file] }

// LedgerOf returns the state file that holds a layer's claims: its own, or that of the ingress it was migrated to.
func (r *Inventory) LedgerOf(l ingress.Layer) (string, *ledger.State, error) {
	name, state, err := r.StateOf(l)
	if err != nil || state.MovedTo == nil {
		return name, state, err
	}
	to := state.MovedTo
	return r.StateOf(ingress.Layer{Object: ingress.Object(to.Object), Position: fault.Position{File: to.File}})
}
