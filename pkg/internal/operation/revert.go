package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Difference is one port of one cluster on both sides of a commit. It is nil on a side that lacks it.
type Difference struct {
	Before, After *Port
}

// port returns a side that has it.
func (d Difference) port() Port { return *cmp.Or(d.After, d.Before) }

// Revert undoes what a commit did to ports. Unlike a Verb, it may write to several ingresses.
type Revert struct {
	Commit, Subject string
	Differences     []Difference
}

// Decide returns one commit that undoes all of the differences, or refuses them all. It makes one
// ordinary write for each layer, each on the files that the one before leaves.
func (v Revert) Decide(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env, g Guards) (Decision, error) {
	stored, err := repofiles.Open(ctx, snap)
	if err != nil {
		return Decision{}, err
	}
	d := Decision{Results: []Result{{Ports: []Port{}}}}
	todo, err := v.undoable(g, &d.Results[0])
	if err != nil {
		return d, err
	}
	for len(todo) > 0 {
		now, err := TakeInventory(stored.With(d.Edits...), where, env)
		if err != nil {
			return d, err
		}
		if todo, err = v.outstanding(todo, now, g); err != nil {
			return d, err
		} else if len(todo) == 0 {
			break
		}
		w, err := layerFor(now.Repo, todo)
		if err == nil {
			err = w.Writable()
		}
		if err != nil {
			return d, err
		}
		step := undo{commit: v.Commit}
		step.differences, todo = within(w, todo)
		made, err := decide(w, []Request{{Verb: step, Guards: g}}, false)
		if err == nil {
			err = made.Results[0].Err
		}
		if err != nil {
			return d, err
		}
		d.add(made, stored)
	}
	if d.Body = fmt.Sprintf("This undoes the port changes of commit %s:\n%s\n%s", v.Commit, v.Subject, d.Body); len(d.Edits) == 0 {
		d.Results[0].Notes = append(d.Results[0].Notes, v.whyNothing())
	}
	return d, nil
}

func (v Revert) whyNothing() string {
	if len(v.Differences) == 0 {
		return fmt.Sprintf("%.10s changed no port", v.Commit)
	}
	return fmt.Sprintf("the ports are already as they were before %.10s", v.Commit)
}

// add makes a later step part of the decision.
func (d *Decision) add(step Decision, stored *repofiles.Files) {
	if len(step.Edits) == 0 {
		return
	}
	clusters := slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.Source.Clusters, step.Source.Clusters))))
	if len(d.Edits) == 0 {
		d.Source, d.Summary, d.Subject, d.verifiers = step.Source, step.Summary, step.Subject, step.verifiers
	}
	d.Source.Clusters, d.Edits, d.Body = clusters, stored.Combine(step.Edits, d.Edits), d.Body+"\n"+step.Body+"\n"
	all, r := &d.Results[0], step.Results[0]
	all.Changed, all.Ports = true, append(all.Ports, r.Ports...)
	all.Warnings, all.Notes = append(all.Warnings, r.Warnings...), append(all.Notes, r.Notes...)
}

// undoable returns the differences that a write can undo. Any other stops the revert, unless that is forced.
func (v Revert) undoable(g Guards, result *Result) ([]Difference, error) {
	var todo, pool []Difference
	for _, d := range v.Differences {
		if d.Before != nil && d.After != nil && d.After.Status == Reserved {
			d.Before = nil // The number went from one reservation to another.
		}
		switch p, why := d.port(), whyNotUndoable(d); {
		case p.Status == Opened:
			pool = append(pool, d)
		case p.Status == Reserved && d.After == nil:
			result.Notes = append(result.Notes, fmt.Sprintf("the reservation of port %d is not restored; `portctl reserve %[1]d` makes a new one", p.Port))
		case why == "":
			todo = append(todo, d)
		case g.Force:
			result.Notes = append(result.Notes, fmt.Sprintf("left %s as it is: %s", describeRow(p), why))
		default:
			return nil, fault.New(fault.Refused, "cannot undo what %.10s did to %s: %s", v.Commit, describeRow(p), why).At(p.File, 0).
				WithHint("undo the whole commit with `git revert`; or undo only the rest, with --name NAME for one ingress or with --force")
		}
	}
	// Beside anything else, a change to the pool is its refill, which firewalls may have followed.
	if len(pool) == len(v.Differences) {
		return pool, nil
	}
	return todo, nil
}

func whyNotUndoable(d Difference) string {
	switch p := d.port(); {
	case p.Status == Direct:
		return "it is a port of a Service, which portctl never edits"
	case p.Status == Mapped && !routed(d.Before) && !routed(d.After):
		return "it has no target that portctl can read"
	case routed(d.Before) && !writable(d.Before.Target):
		return fmt.Sprintf("its former target %q is not one that portctl can write", d.Before.Target)
	}
	return ""
}

// outstanding drops what is undone already, and refuses a port that is not as the commit left it.
func (v Revert) outstanding(todo []Difference, now *Inventory, g Guards) ([]Difference, error) {
	rows := map[Port]*Port{}
	for i, p := range now.Ports {
		rows[p.slot()] = &now.Ports[i]
	}
	var left []Difference
	for _, d := range todo {
		d, err := relocate(d, now.Repo)
		if err != nil {
			return nil, err
		}
		p := d.port()
		switch is := rows[p.slot()]; {
		case p.Status != Mapped:
			left = append(left, d) // The step checks the pool itself.
		case sameHands(is, d.Before) && !d.repins(is):
		case !sameHands(is, d.After) && !sameHands(is, d.Before) && !g.Force:
			return nil, v.changedHands(p, is)
		default:
			left = append(left, d)
		}
	}
	return left, nil
}

// slot returns a row with only what says which port it is.
func (p Port) slot() Port {
	return Port{Cluster: p.Cluster, Ingress: p.Ingress, Status: p.Status, Protocol: p.Protocol, Port: p.Port, SNI: p.SNI}
}

func routed(p *Port) bool { return p != nil && p.Target != "" }

// sameHands reports whether both have the same target and owner. A port with no route counts as not mapped.
func sameHands(a, b *Port) bool {
	if !routed(a) || !routed(b) {
		return routed(a) == routed(b)
	}
	return a.Target == b.Target && a.Owner == b.Owner
}

// repins reports whether the commit changed the node port, and the port is not back on the former.
func (d Difference) repins(is *Port) bool {
	return is != nil && routed(d.Before) && routed(d.After) && d.Before.NodePort != d.After.NodePort && is.NodePort != d.Before.NodePort
}

func (v Revert) changedHands(p Port, is *Port) error {
	err := fault.New(fault.Refused, "%s has been unmapped since %.10s", describeRow(p), v.Commit)
	if routed(is) {
		owner := ""
		if is.Owner != "" {
			owner = fmt.Sprintf(", for the owner %q", is.Owner)
		}
		err = fault.New(fault.Refused, "%s has changed hands since %.10s: it now goes to %s%s", describeRow(p), v.Commit, is.Target, owner).At(is.File, is.Line)
	}
	return err.WithHint("`portctl log %s %d` shows what came later; revert that first, or override with --force", p.Protocol, p.Port)
}

func describeRow(p Port) string {
	words := []string{cmp.Or(string(p.Protocol), "port"), p.Port.String() + forHost(p.SNI)}
	if p.Ingress != "" {
		words = append(words, "of", p.Ingress)
	}
	if p.Cluster != "" {
		words = append(words, "in cluster", p.Cluster)
	}
	return strings.Join(words, " ")
}

// candidateFor returns the ingress of a row. Namesakes are told apart by the row's file.
func candidateFor(r *workspace.Repo, p Port) *ingress.Candidate {
	all, _ := r.Ingresses() // flags that leave none leave none to find
	var named, inFile []*ingress.Candidate
	for _, choice := range all {
		c := choice.Reach[0]
		// A cluster that is gone may have been renamed.
		if c.FullName() != p.Ingress || c.Cluster.Name != p.Cluster && r.HasCluster(p.Cluster) {
			continue
		}
		if c.Cluster.Name == p.Cluster {
			named = append(named, c)
		}
		if _, ok := r.InFile(c, p.File); ok {
			inFile = append(inFile, c)
		}
	}
	for _, found := range [][]*ingress.Candidate{named, inFile} {
		if len(found) == 1 {
			return found[0]
		}
	}
	return nil
}

// relocate returns the difference under the name that its cluster has today.
func relocate(d Difference, r *workspace.Repo) (Difference, error) {
	c := candidateFor(r, d.port())
	if c == nil || !r.Loads(c.Cluster.Name, c.FullName()) {
		return d, fault.New(fault.Refused, "cannot undo the change to %s: that ingress is gone, or cannot be read", describeRow(d.port())).
			WithHint("see `portctl ingresses`; --cluster NAME or --name NAME undoes only the rest, and `git revert` brings back a removed ingress")
	}
	for _, side := range []**Port{&d.Before, &d.After} {
		if *side != nil {
			*side = new(**side)
			(*side).Cluster = c.Cluster.Name
		}
	}
	return d, nil
}
