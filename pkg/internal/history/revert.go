package history

import (
	"context"
	"fmt"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Revert undoes what a commit did to ports. Unlike a Verb, it may write to several ingresses.
type Revert struct {
	Commit, Subject string
	Differences     []operation.Difference
	// HadCluster reports whether a cluster was there at the commit. Later ones follow the layers that they get.
	HadCluster func(name string) bool
	// services says how to bring back those of portctl's own that there were before the commit.
	services map[serviceName]workspace.ServiceQuery
}

// Decide returns one commit that undoes all of the differences, or refuses them all. It makes one
// ordinary write for each layer, each on the files that the one before leaves.
func (v Revert) Decide(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env, g operation.Guards) (operation.Decision, error) {
	stored, err := repofiles.Open(ctx, snap)
	if err != nil {
		return operation.Decision{}, err
	}
	d := operation.Decision{Results: []operation.Result{{Ports: []inventory.Port{}}}}
	todo, err := v.undoable(g, &d.Results[0])
	if err != nil {
		return d, err
	}
	first, err := report.TakeInventory(stored, where, env)
	if err != nil {
		return d, err
	}
	if todo, err = relocate(todo, first); err != nil {
		return d, err
	}
	for now, left := first, todo; ; {
		if left, err = v.outstanding(left, now, g); err != nil {
			return d, err
		} else if len(left) == 0 {
			break
		}
		var step operation.Decision
		if step, left, err = v.step(now.Repo, left, g); err != nil {
			return d, err
		}
		d.Add(step, stored)
		if now, err = report.TakeInventory(stored.With(d.Edits...), where, env); err != nil {
			return d, err
		}
		if err := v.leavesOthers(todo, first, now); err != nil {
			return d, err
		}
	}
	if len(d.Edits) == 0 {
		return d, v.reportUnchanged(&d, first.Repo, todo)
	}
	d.Body = fmt.Sprintf("This undoes the port changes of commit %s:\n%s\n%s", v.Commit, v.Subject, d.Body)
	return d, nil
}

// step makes the write that undoes the first difference, and returns the differences that it leaves.
func (v Revert) step(r *workspace.Repo, todo []operation.Difference, g operation.Guards) (operation.Decision, []operation.Difference, error) {
	w, err := v.layerFor(r, todo)
	if err == nil {
		err = w.Writable()
	}
	if err != nil {
		return operation.Decision{}, nil, err
	}
	mine, rest := within(w, todo)
	request := operation.Request{Verb: operation.Undo{Commit: v.Commit, Differences: mine}, Guards: g}
	d, err := operation.Alone(operation.DecideOn(w, operation.Proposals{}, request))
	return d, rest, err
}

// reportUnchanged names the mappings although they are undone already, so that --wait still has them to wait for.
func (v Revert) reportUnchanged(d *operation.Decision, r *workspace.Repo, todo []operation.Difference) error {
	result := &d.Results[0]
	if len(v.Differences) == 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("%.10s changed no port", v.Commit))
	}
	if len(todo) == 0 {
		return nil
	}
	result.Notes = append(result.Notes, fmt.Sprintf("the ports are already as they were before %.10s", v.Commit))
	if isGoneService(r, todo[0].Port()) {
		return nil
	}
	w, err := usualLayer(r, todo[0].Port())
	if err != nil {
		return err
	}
	d.Source = w.Source()
	for _, diff := range todo {
		switch p := diff.Port(); {
		case p.Status != inventory.Mapped || !isOf(diff, w.AsRead.Sides[0].Reach[0]):
		case operation.Routed(diff.Before):
			result.Ports = append(result.Ports, inventory.MappedPort(w.AsRead.In(), p.MappingKey(), w.AsRead.Claims()))
		default:
			result.Ports = append(result.Ports, inventory.Port{Port: p.Port, Protocol: p.Protocol, Status: inventory.Freed, SNI: p.SNI})
		}
	}
	return nil
}

// undoable returns the differences that a write can undo. Any other stops the revert, unless that is forced.
func (v Revert) undoable(g operation.Guards, result *operation.Result) ([]operation.Difference, error) {
	var todo, pool []operation.Difference
	for _, d := range v.Differences {
		if d.Before != nil && d.After != nil && d.After.Status == inventory.Reserved {
			d.Before = nil // The number went from one reservation to another.
		}
		switch p, why := d.Port(), whyNotUndoable(d); {
		case p.Status == inventory.Opened:
			pool = append(pool, d)
		case p.Status == inventory.Reserved && d.After == nil:
			result.Notes = append(result.Notes, fmt.Sprintf("the reservation of port %d is not restored; `portctl reserve %[1]d` makes a new one", p.Port))
		case onlyInFront(d) && d.After.Access().Widening(d.Before.Access()) == "":
			result.Notes = append(result.Notes, fmt.Sprintf("left the address and the ranges of %s as they are", operation.Describe(p)))
		case why == "":
			todo = append(todo, d)
		case g.Force:
			result.Notes = append(result.Notes, fmt.Sprintf("left %s as it is: %s", operation.Describe(p), why))
		default:
			return nil, fault.New(fault.Refused, "cannot undo what %.10s did to %s: %s", v.Commit, operation.Describe(p), why).At(p.File, 0).
				WithHint("undo the whole commit with `git revert`; or undo only the rest, with --name NAME for one ingress or with --force")
		}
	}
	// Beside anything else, a change to the pool is its refill, which firewalls may have followed.
	if len(pool) == len(v.Differences) {
		return pool, nil
	}
	return todo, nil
}

func whyNotUndoable(d operation.Difference) string {
	switch p := d.Port(); {
	case onlyInFront(d):
		return "it was widened by a setting that portctl does not edit"
	case p.Status == inventory.Direct:
		return "it is a port of a Service, which portctl never edits"
	case p.Status == inventory.Mapped && !operation.Routed(d.Before) && !operation.Routed(d.After):
		return "it has no target that portctl can read"
	case operation.Routed(d.Before) && !writable(d.Before.Target):
		return fmt.Sprintf("its former target %q is not one that portctl can write", d.Before.Target)
	}
	return ""
}

func writable(target string) bool {
	_, err := ports.ReadTarget(target)
	return err == nil
}
