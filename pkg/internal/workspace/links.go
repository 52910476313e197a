package workspace

import (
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
		if !ok || !r.HasStateFile(home.StateFile) || home.State.MovedTo != nil {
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
				At(home.StateFile, 0).WithHint(`if this ingress was moved, correct "movedTo" in %s; if it is a copy, remove "sources" here`, s.StateFile)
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
		At(s.StateFile, 0).WithHint(`if that ingress was moved, move its state file with it and correct "movedTo" here; if this is a copy, delete this file`)
}

// findSource loads an ingress that was migrated, also where it has been moved since with its state file.
func (r *Repo) findSource(ref ledger.Ref, loaded Side) (Side, bool, error) {
	if ref == loaded.ref() {
		return loaded, true, nil
	}
	if s, ok, err := r.follow(ref); ok || err != nil {
		return s, ok, err
	}
	moved := r.FindState(`"movedTo"`, func(file string, state *ledger.State) bool {
		return file != ref.File && state.Ingress == ref.Object && state.MovedTo != nil && r.lists(*state.MovedTo, ref)
	})
	if moved == "" {
		return Side{}, false, nil
	}
	ref.File = ledger.IngressFile(moved)
	return r.follow(ref)
}

// lists reports whether a state file of home has the source.
func (r *Repo) lists(home, source ledger.Ref) bool {
	return slices.ContainsFunc(r.StateFilesOf(home.File), func(name string) bool {
		state, _ := r.State(name) // a damaged one lists nothing
		return hasSource(state, source)
	})
}

func hasSource(state *ledger.State, ref ledger.Ref) bool {
	return state != nil && slices.ContainsFunc(state.Sources, func(s ledger.Source) bool { return s.Ref == ref })
}

// StrayState refuses a write while the ingress's numbers are recorded where it would not look.
func (w *Workspace) StrayState() error {
	s := w.AsRead.Sides[0]
	fresh := !w.HasStateFile(s.StateFile)
	if w.AsRead.Home != 0 || s.In.Can.OnRequest {
		return nil
	}
	name := w.FindState(`"sources"`, func(_ string, state *ledger.State) bool { return hasSource(state, s.ref()) })
	if name != "" {
		return fault.New(fault.BadFile, "%s shares its ports with %s, but its own state file does not say so", s.In.Object, ledger.IngressFile(name)).
			At(name, 0).WithHint("run `portctl migrate --file %s --to %s` to link them again", s.In.File, ledger.IngressFile(name))
	}
	if !fresh {
		return nil
	}
	name = w.FindState(`"ingress"`, func(file string, state *ledger.State) bool {
		return state.Ingress == s.State.Ingress && !w.Files.Has(file)
	})
	if name != "" {
		return fault.New(fault.BadFile, "this state file is for %s, and its ingress file is gone", s.In.Object).At(name, 0).
			WithHint("if the file was moved, move this one to %s; otherwise delete it", s.StateFile)
	}
	return nil
}

// follow loads the ingress that a state file points at. It reports false where that is gone.
func (r *Repo) follow(ref ledger.Ref) (Side, bool, error) {
	if _, err := r.Read(ref.File); err != nil || !r.Files.Has(ref.File) {
		return Side{}, false, err
	}
	if _, err := r.Files.YAML(ref.File); err != nil {
		return Side{}, false, err
	}
	r.Inventory = r.Including(ref.File)
	all := slices.DeleteFunc(r.LayersIn(ref.File), func(l ingress.Layer) bool { return l.Kind != ref.Kind })
	i := slices.IndexFunc(all, func(l ingress.Layer) bool { return refOf(l) == ref })
	if i < 0 && len(all) != 1 {
		return Side{}, false, nil
	}
	s, err := r.loadSide(r.choiceOf(all[max(i, 0)], Where{}))
	return s, true, err
}
