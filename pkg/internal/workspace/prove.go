package workspace

import (
	"strings"

	"github.com/kballard/go-shellquote"

	"cmp"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
)

// NoEffectRule is the rule under which the proof refuses an edit.
const NoEffectRule = "no-effect"

// identity tells the same ingress before and after an edit.
type identity struct {
	cluster, kind, name, valuesPath string
	home                            ledger.Ref
}

func identityOf(c *ingress.Candidate) identity {
	if c.OnRequest {
		// Until it is written, nothing shows what a kustomization makes of its name.
		return identity{cluster: c.Cluster.Name, kind: c.Kind, home: refOf(c.Home())}
	}
	return identity{c.Cluster.Name, c.Kind, c.FullName(), c.ValuesPath, refOf(c.Home())}
}

// staysWithinSelection refuses a change to the mappings of a cluster that the flags left out.
func (s Side) staysWithinSelection() error {
	if len(s.Selected) == len(s.Reach) {
		return nil
	}
	for i, after := range s.Views() {
		c, d := s.Reach[i], ingress.Diff(s.views[i], after)
		repinned := slices.DeleteFunc(d.Pinned, func(k ports.Key) bool { return !after.Has(k) })
		if changed := slices.Concat(d.Written(), d.Removed, repinned); len(changed) > 0 && !slices.Contains(s.Selected, c) {
			return fault.New(fault.Refused, "this would also change %s of %s%s, which gets the same file", changed[0], c.FullName(), prefixed(" in cluster ", c.Cluster.Name)).
				In(cmp.Or(s.views[i].Mappings[changed[0]].At, s.In.Position)).
				WithHint("leave out --cluster and --name to change all that get it, or give the one that you mean a file or a patch of its own")
		}
	}
	return nil
}

// MayEdit reports whether a file reaches no cluster beyond those of a side.
func (r *Repo) MayEdit(s Side, file string) bool {
	return ingress.Target{Reach: s.Reach, Readers: r.Readers, Shared: ingress.Shared{}}.MayEdit(file)
}

// removesOwnEntries refuses to remove a mapping from a file that clusters get which the write does not reach.
func (r *Repo) removesOwnEntries(s Side) error {
	for _, k := range ingress.Diff(s.asRead, s.In).Removed {
		if at := s.asRead.Mappings[k].At; !r.MayEdit(s, at.File) {
			return fault.New(fault.Refused, "%s is written here, in a file that other clusters get too", k).In(at).
				WithHint("to remove it from all of them, leave out --cluster and give %s", shellquote.Join("--file", at.File))
		}
	}
	return nil
}

// prove requires that exactly the intended ports differ in the repo as the edits leave it.
func (w *Workspace) prove(d *Draft, edits []repofiles.Edit, after *Repo) error {
	if err := w.stillReadable(after); err != nil {
		return err
	}
	proven := map[*ingress.Candidate]bool{}
	for _, s := range d.Sides {
		if err := after.proveSide(s); err != nil {
			return err
		}
		for _, c := range s.Reach {
			proven[c] = true
		}
	}
	others := map[identity]*ingress.Candidate{}
	for _, c := range after.Candidates() {
		others[identityOf(c)] = c
	}
	for _, c := range w.Candidates() {
		touched := slices.ContainsFunc(edits, func(e repofiles.Edit) bool {
			return c.Cluster.Reads(e.Path) || slices.Contains(w.CandidatesIn(e.Path), c) || e.Created && !ledger.IsStateFile(e.Path)
		})
		if proven[c] || !touched {
			continue
		}
		if was, err := w.Ingress(c); err == nil {
			if err := after.proveUnchanged(was, c, others[identityOf(c)]); err != nil {
				return err
			}
		}
	}
	return w.hasNoSideEffect(after, edits)
}

// hasNoSideEffect refuses an edit that changes more of a cluster's objects than it states.
func (w *Workspace) hasNoSideEffect(after *Repo, edits []repofiles.Edit) error {
	var files []string
	for _, e := range edits {
		if !ledger.IsStateFile(e.Path) {
			files = append(files, e.Path)
		}
	}
	effect, found := w.Deployment.FirstSideEffect(after.Deployment, files)
	if !found {
		return nil
	}
	verb := "change"
	if effect.Old == nil {
		verb = "add"
	} else if effect.New == nil {
		verb = "remove"
	}
	what, cure := "the "+effect.Object.String(), "deploy or remove that object in a commit of its own"
	if len(effect.Path) > 0 {
		what = strings.Join(effect.Path, ".") + " of " + what
		cure = "write that so that it does not depend on the other entries, as an index into a list does"
	}
	return noEffect(effect.At(), "this would also %s %s%s", verb, what, prefixed(" in cluster ", effect.Cluster.Name)).
		WithHint("%s; if the change is meant, pass --allow %s", cure, NoEffectRule)
}

// stillReadable refuses an edit that breaks something else, such as a JSON patch of an entry that is now gone.
func (w *Workspace) stillReadable(after *Repo) error {
	known := map[string]bool{}
	for _, u := range w.Deployment.Unread() {
		known[u.File] = true
	}
	unread := after.Deployment.Unread()
	if i := slices.IndexFunc(unread, func(u manifest.Unread) bool { return !known[u.File] && !u.Doubt }); i >= 0 {
		return noEffect(fault.Position{File: unread[i].File, Line: unread[i].Line}, "after this change the cluster's files would no longer build: %s", unread[i].Reason)
	}
	return nil
}

func noEffect(at fault.Position, format string, args ...any) *fault.Error {
	return fault.New(fault.Refused, format+" [%s]", append(args, NoEffectRule)...).In(at).
		WithHint("make the change in that file, with --file or by hand; if portctl misjudges how the repo is deployed, pass --allow %s", NoEffectRule)
}

// proveSide requires that each cluster gets the side as the draft has it.
func (r *Repo) proveSide(s Side) error {

	reach := map[identity]*ingress.Candidate{}
	for _, c := range slices.Backward(r.Again(s.Choice).Reach) {
		reach[identityOf(c)] = c
	}
	for i, want := range s.Views() {
		c := s.Reach[i]
		now := reach[identityOf(c)]
		switch {
		case now == nil && c.OnRequest && len(want.Mappings) == 0:
			continue
		case now == nil && c.OnRequest:
			return noEffect(want.Position, "%s would not arrive as a LoadBalancer%s", want.Object, prefixed(" in cluster ", c.Cluster.Name)).
				WithHint("name a file that is deployed to its namespace with --route-file PATH; "+
					"if portctl misjudges that, pass --allow %s", NoEffectRule)
		case now == nil:
			return noEffect(want.Position, "after this change %s would no longer be found", want.Object)
		}
		got, err := r.LoadViews(s.Layer, []*ingress.Candidate{now}, false, s.State)
		if err != nil {
			return err
		}
		if err := compare(want, got[0], c); err != nil {
			return err
		}
	}
	return nil
}

func compare(want, got *ingress.Ingress, c *ingress.Candidate) error {
	where := prefixed(" in cluster ", c.Cluster.Name)
	// What is missing altogether was replaced by a layer above, or put where nothing deploys it.
	top := c.Layers[len(c.Layers)-1].Position
	for _, k := range ingress.Sorted(want.Mappings) {
		switch m, wanted := got.Mappings[k], want.Mappings[k]; {
		case wanted.Unrouted:
		case !got.Has(k):
			return noEffect(top, "this would leave %s unmapped%s", k, where)
		case m.Text == "" && wanted.Text != "":
			return noEffect(cmp.Or(wanted.Route, want.Position), "the route for %s would not reach the ingress%s: nothing deploys its file, or it lands in another namespace", k, where).
				WithHint("name a file that is deployed to the namespace %s with `portctl map --route-file PATH`; if portctl misjudges that, pass --allow %s", wanted.Namespace(), NoEffectRule)
		case m.Sources != wanted.Sources:
			return noEffect(cmp.Or(m.Route, m.At), "the list of %s would admit %s%s, and not %s", k, m.Sources, where, wanted.Sources)
		case m.Mapping != wanted.Mapping:
			return noEffect(cmp.Or(m.Route, m.At), "this would send %s to %s%s, and not to %s", k, m.Describe(), where, wanted.Describe())
		case c.OnRequest && m.Partial && !wanted.Partial:
			return noEffect(want.Position, "%s would miss the pods of %s%s, as a kustomization or a patch changes its selector or its port",
				k, wanted.Describe(), where).WithHint("name a file that those leave alone with --route-file PATH")
		case got.Pins[k].NodePort != want.Pins[k].NodePort:
			return noEffect(cmp.Or(got.Pins[k].At, top), "this would keep %s from getting its node port%s", k, where)
		}
	}
	if got.Trusts != want.Trusts && !want.Can.TrustsByPort && !want.Trusts.Open() {
		return noEffect(top, "this would not make %s trust %s alone%s", want.Object, want.Trusts, where)
	}
	for _, odd := range got.InvalidKeys {
		known := slices.ContainsFunc(want.InvalidKeys, func(o ingress.InvalidKey) bool { return o.Problem == odd.Problem && o.Key == odd.Key })
		if odd.Problem == ingress.DuplicateKey && !known {
			return noEffect(cmp.Or(want.Mappings[odd.Key].At, odd.At), "this would list %s twice%s, as portctl cannot remove the entry that is here", odd.Key, where)
		}
	}
	for _, k := range ingress.Sorted(got.Mappings) {
		if m := got.Mappings[k]; !want.Has(k) && !m.Unrouted {
			return noEffect(m.At, "this would still map %s to %s%s", k, m.Describe(), where)
		}
	}
	return nil
}

func (r *Repo) proveUnchanged(was *ingress.Ingress, before, after *ingress.Candidate) error {
	name := before.FullName() + prefixed(" in cluster ", before.Cluster.Name)
	if after == nil {
		return noEffect(was.Position, "this change would also remove the ingress %s", name)
	}
	now, err := r.Ingress(after)
	if err != nil {
		return err
	}
	d := ingress.Diff(was, now)
	// A port without a route may be lent to the ingress that was written, and given back.
	changed := slices.DeleteFunc(slices.Concat(d.Written(), d.Removed), func(k ports.Key) bool {
		return was.Mappings[k].Unrouted && !now.Has(k) || now.Mappings[k].Unrouted && !was.Has(k)
	})
	if len(changed) > 0 {
		return noEffect(was.Position, "this change would also alter %s of another ingress, %s", changed[0], name)
	}
	return nil
}
