package workspace

import (
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
)

// CoolReverted starts the cooldown of the numbers that `git revert` has freed since the last write.
// Such a commit takes the state file back too, which then has no trace of them.
func (w *Workspace) CoolReverted(d *Draft) error {
	return w.Files.BeforeReverts(d.Sides[d.Home].StateFile, func(files *repofiles.Files, at time.Time) error {
		var earlier *Workspace
		r, err := OpenRepo(files, w.Source().Again, w.Env)
		if err == nil {
			earlier, err = r.Open(false)
		}
		if err == nil {
			d.cool(earlier.AsRead, at)
		} else if fault.From(err).Kind == fault.Failed {
			return err
		}
		return nil // A revert that repairs a file must not block the writes after it.
	})
}

// cool frees, as of a time, what an earlier draft held and this one does not. It also takes over the cooldowns that were running.
func (d *Draft) cool(before *Draft, at time.Time) {
	if at.After(d.now) {
		at = d.now
	}
	held := func(d *Draft) map[ports.Port]bool {
		numbers := map[ports.Port]bool{}
		for _, s := range d.Sides {
			for k := range s.In.Mappings {
				numbers[k.Port] = true
			}
		}
		for _, state := range d.Ledgers() {
			for p := range state.Reservations {
				numbers[p] = true
			}
		}
		return numbers
	}
	state, stillHeld := d.Ledger(), held(d)
	free := func(p ports.Port, since time.Time) {
		if !stillHeld[p] && since.After(state.Freed[p]) && d.now.Before(since.Add(state.Settings.CooldownOrDefault())) && state.Settings.CooldownOrDefault() > 0 {
			state.MarkFreed(p, since)
			d.Unpin(p)
		}
	}
	for p, since := range before.Ledger().Freed {
		free(p, since)
	}
	for p := range held(before) {
		free(p, at)
	}
}
