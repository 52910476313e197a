package workspace

import (
	"bytes"
	"maps"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
)

// link adds the ingresses that share the first side's numbers. Both ends of a migration must
// point at each other, so that a copied state file cannot steer a write into another environment.
func (r *Repo) link(d *Draft) error {
	first := d.Sides[0]
	if to := first.State.MovedTo; to != nil {
		home, ok, err := r.follow(*to)
		if err != nil {
			return err
		}
		if !ok || !r.Files.Has(home.StateFile) || home.State.MovedTo != nil {
			return brokenLink(first, "that has no record of them")
		}
		d.Home = 1
		d.add(home)
	}
	home := d.Sides[d.Home]
	var kept []ledger.Source
	for _, source := range home.State.Sources {
		s, ok, err := r.findSource(source.Ref, first)
		switch {
		case err != nil:
			return err
		case !ok:
			continue
		case s.State.MovedTo != nil && s.State.MovedTo.File != home.In.File:
			return fault.New(fault.BadFile, "this lists %s as sharing its ports, but that shares them with %s", s.In.File, s.State.MovedTo.File).
				At(home.StateFile, 0).WithHint(`if this Gateway was moved, correct "movedTo" in %s; if it is a copy, remove "sources" here`, s.StateFile)
		case s.ref() != first.ref():
			d.add(s)
		}
		source.Ref = s.ref()
		kept = append(kept, source)
	}
	home.State.Sources = kept
	if d.Home != 0 && d.Migrated(first) == nil {
		return brokenLink(first, "that does not list this ingress")
	}
	return nil
}

func brokenLink(s Side, why string) error {
	return fault.New(fault.BadFile, "the ports of this ingress are said to be recorded with %s, but %s", s.State.MovedTo.File, why).
		At(s.StateFile, 0).WithHint(`if the Gateway was moved, move its state file with it and correct "movedTo" here; if this is a copy, delete this file`)
}

// findSource loads an ingress that was migrated, also where it has been moved since with its state file.
func (r *Repo) findSource(ref ledger.Ref, loaded Side) (Side, bool, error) {
	if ref == loaded.ref() {
		return loaded, true, nil
	}
	if s, ok, err := r.follow(ref); ok || err != nil {
		return s, ok, err
	}
	moved, err := r.findState(true, `"movedTo"`, func(file string, state *ledger.State) bool {
		return file != ref.File && state.Ingress == ref.Object && state.MovedTo != nil && r.lists(*state.MovedTo, ref)
	})
	if err != nil || moved == "" {
		return Side{}, false, err
	}
	ref.File = fileOfState(moved)
	return r.follow(ref)
}

// lists reports whether a state file of home, among those read, has the source.
func (r *Repo) lists(home, source ledger.Ref) bool {
	return slices.ContainsFunc(r.stateFiles[home.File], func(name string) bool { return hasSource(r.states[name], source) })
}

func hasSource(state *ledger.State, ref ledger.Ref) bool {
	return state != nil && slices.ContainsFunc(state.Sources, func(s ledger.Source) bool { return s.Ref == ref })
}

// follow loads the ingress that a state file points at. It reports false where that is gone.
func (r *Repo) follow(ref ledger.Ref) (Side, bool, error) {
	if err := r.fetchIngress(ref.File); err != nil || !r.Files.Has(ref.File) {
		return Side{}, false, err
	}
	all, err := r.candidates(ref.File, "")
	if err != nil {
		return Side{}, false, err
	}
	all = slices.DeleteFunc(all, func(c ingress.Candidate) bool { return c.Rejected != nil || c.Kind != ref.Kind })
	i := slices.IndexFunc(all, func(c ingress.Candidate) bool { return refOf(c) == ref })
	if i < 0 && len(all) != 1 {
		return Side{}, false, nil
	}
	s, err := r.load(all[max(i, 0)], "")
	return s, true, err
}

// findState returns the first state file that has the text and matches, or "". It looks at those
// that are read already, or with everywhere at all of the repo.
func (r *Repo) findState(everywhere bool, text string, match func(file string, state *ledger.State) bool) (string, error) {
	names := slices.Concat(slices.Collect(maps.Values(r.stateFiles))...)
	if slices.Sort(names); everywhere {
		if err := r.Files.Fetch(names...); err != nil {
			return "", err
		}
	}
	for _, name := range names {
		if bytes.Contains(r.text(name), []byte(text)) {
			// What is wrong with another ingress's state is for its own commands to say.
			if state, err := r.state(name); err == nil && match(fileOfState(name), state) {
				return name, nil
			}
		}
	}
	return "", nil
}

// strayState refuses a write while the ingress's numbers are recorded where it would not look.
func (w *Workspace) strayState() error {
	s := w.AsRead.Sides[0]
	fresh := !w.Files.Has(s.StateFile)
	if w.AsRead.Home != 0 {
		return nil
	}
	name, err := w.findState(fresh, `"sources"`, func(_ string, state *ledger.State) bool { return hasSource(state, s.ref()) })
	if name != "" {
		return fault.New(fault.BadFile, "%s shares its ports with %s, but its own state file does not say so", s.In.Object, fileOfState(name)).
			At(name, 0).WithHint("run `portctl migrate --file %s --to %s` to link them again", s.In.File, fileOfState(name))
	}
	if err != nil || !fresh {
		return err
	}
	name, err = w.findState(true, `"ingress"`, func(file string, state *ledger.State) bool {
		return state.Ingress == s.State.Ingress && !w.Files.Has(file)
	})
	if name != "" {
		return fault.New(fault.BadFile, "this state file is for %s, and its ingress file is gone", s.In.Object).At(name, 0).
			WithHint("if the file was moved, move this one to %s; otherwise delete it", s.StateFile)
	}
	return err
}
