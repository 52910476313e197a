package rules

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/workspace"
	"portctl/pkg/internal/yamledit"
)

// The rules about how a write gets from git to a cluster.
const (
	CannotApply = "cannot-apply"
	Delayed     = "delayed"
	NoPrune     = "no-prune"
)

// Delivery asks of each object and release that a write changes what its deployer will do with the change.
func Delivery(w *workspace.Workspace, d *workspace.Draft, rendered workspace.Rendered) ingress.Report {
	c := &deliveryChecker{Report: ingress.Report{At: d.In().Position}, edited: map[string]bool{}, branches: map[string]followed{}}
	if rendered.After == nil {
		return c.Report
	}
	files := map[string]bool{}
	for _, e := range rendered.Edits {
		c.edited[e.Path] = true
		files[e.Path] = true
	}
	for _, s := range d.Sides {
		for _, candidate := range s.Reach {
			c.ingresses = append(c.ingresses, candidate)
			// A patch changes an object that is written elsewhere.
			for _, l := range candidate.Layers {
				files[l.File] = true
			}
		}
	}
	named := map[string]*deploy.Cluster{}
	for _, after := range rendered.After.Deployment.Clusters {
		named[after.Name] = after
	}
	for _, cluster := range w.Deployment.Clusters {
		c.compare(w.SiteOf(cluster), rendered.After.SiteOf(named[cluster.Name]), files)
	}
	// Files that stand in for a cluster have no name, so they go by their ingress.
	for _, in := range c.ingresses {
		if in.Cluster.Name != "" {
			continue
		}
		for _, after := range rendered.After.CandidatesIn(in.Home().File) {
			if after.Home().Is(in.Home()) {
				c.compare(w.SiteOf(in.Cluster), rendered.After.SiteOf(after.Cluster), files)
			}
		}
	}
	c.otherBranches(w.Files.Branch())
	c.Findings = distinct(c.Findings)
	c.Notes = slices.Compact(slices.Sorted(slices.Values(c.Notes)))
	return c.Report
}

// distinct returns the first finding of each identity.
func distinct(findings []Finding) []Finding {
	seen := map[string]bool{}
	return slices.DeleteFunc(findings, func(f Finding) bool {
		defer func() { seen[f.Identity] = true }()
		return seen[f.Identity]
	})
}

type deliveryChecker struct {
	ingress.Report
	edited    map[string]bool
	ingresses []*ingress.Candidate
	// before and after are the cluster that is being looked at.
	before, after *ingress.Site
	// branches are those that the changes travel on, by cluster and name.
	branches map[string]followed
}

type followed struct {
	cluster string
	manifest.Revision
}

func (c *deliveryChecker) compare(before, after *ingress.Site, files map[string]bool) {
	if before != nil && after != nil {
		c.before, c.after = before, after
		c.releases()
		c.objects(files)
	}
}

func (c *deliveryChecker) releases() {
	for _, r := range c.before.Releases {
		layers := slices.DeleteFunc(slices.Clone(r.Layers), func(l helm.ValuesLayer) bool { return !c.edited[l.At.File] })
		if r.Keys == nil && r.ChartFiles != nil {
			c.templates(r)
		}
		if len(layers) == 0 || r.Keys != nil {
			continue
		}
		i := slices.IndexFunc(c.after.Releases, func(now helm.Release) bool {
			return now.ID == r.ID && now.Name == r.Name && now.Chart.Name == r.Chart.Name && now.Keys == nil
		})
		if i < 0 || yamledit.Equal(r.Values, c.after.Releases[i].Values) {
			continue
		}
		c.travels(r.Delivery(), layers[0].At.File)
		for _, l := range layers {
			if l.Delivery != nil && c.layerChanged(l, c.after.Releases[i]) {
				c.updates(*l.Delivery, l.At.File)
			}
		}
	}
}

// templates looks at the edits to the templates of a release's chart.
func (c *deliveryChecker) templates(r helm.Release) {
	for _, file := range slices.Sorted(maps.Keys(c.edited)) {
		if _, within := manifest.Within(path.Join(r.Chart.Dir, "templates"), file); within && r.Chart.Dir != "" {
			c.updates(*r.ChartFiles, file)
		}
	}
}

func (c *deliveryChecker) layerChanged(l helm.ValuesLayer, after helm.Release) bool {
	return !slices.ContainsFunc(after.Layers, func(now helm.ValuesLayer) bool {
		return now.At.File == l.At.File && now.ID == l.ID && yamledit.Equal(now.Written(), l.Written())
	})
}

func (c *deliveryChecker) objects(files map[string]bool) {
	touched := func(file string) bool { return files[file] }
	was, is := map[manifest.ID]*manifest.Object{}, map[manifest.ID]bool{}
	for _, o := range c.before.Cluster.InFiles(touched) {
		was[o.ID] = o
	}
	var closed, removed []*manifest.Object
	for _, o := range c.after.Cluster.InFiles(touched) {
		is[o.ID] = true
		switch old := was[o.ID]; {
		case old == nil:
			c.creates(o)
		case yamledit.Equal(old.Doc(), o.Doc()):
		case ingress.IsClosed(o) && !ingress.IsClosed(old):
			closed = append(closed, o)
			fallthrough
		default:
			c.updates(o.Delivery(), o.File())
		}
	}
	for _, o := range c.before.Cluster.InFiles(touched) {
		if !is[o.ID] {
			removed = append(removed, o)
			c.travels(o.Delivery(), o.File())
		}
	}
	for _, group := range byFile(closed) {
		c.leftDetached(group)
	}
	for _, group := range byFile(removed) {
		c.removes(group)
	}
}

// byFile splits objects that are in the order of their files.
func byFile(objects []*manifest.Object) (groups [][]*manifest.Object) {
	for i, o := range objects {
		if i == 0 || objects[i-1].File() != o.File() {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], o)
	}
	return groups
}

func (c *deliveryChecker) creates(o *manifest.Object) {
	d := o.Delivery()
	c.travels(d, o.File())
	var installers []*manifest.Object
	for _, r := range c.before.Releases {
		isIngress := func(in *ingress.Candidate) bool {
			return in.Cluster == c.before.Cluster && in.Home().Position == r.Home().At && strings.HasPrefix(o.Group, in.Kind)
		}
		if r.Object != nil && slices.ContainsFunc(c.ingresses, isIngress) {
			installers = append(installers, r.Object)
		}
	}
	if obstacle := c.before.Cluster.Obstacle(d, o.ID, installers...); !obstacle.IsZero() {
		c.Add(CannotApply, Error, obstacle.At, obstacle.Why, "%s cannot apply the %s from %s: %s", d.What, o.ID, o.File(), obstacle.Why).
			WithHint("%s; or name a file that something else applies with `portctl map --route-file PATH`; or pass --allow %s", obstacle.Remedy, CannotApply)
	}
}

func (c *deliveryChecker) updates(d deploy.Delivery, file string) {
	if frozen := d.Frozen; !frozen.IsZero() {
		c.Add(NoEffect, Error, frozen.At, frozen.Why, "this change to %s would not arrive: %s", file, frozen.Why).
			WithHint("%s; to write it all the same, pass --allow %s", frozen.Remedy, NoEffect)
	}
	c.travels(d, file)
}

// travels reports what holds up any change to a file.
func (c *deliveryChecker) travels(d deploy.Delivery, file string) {
	cluster := c.before.Cluster.Name
	if delayed := d.Delayed; !delayed.IsZero() {
		c.Add(Delayed, Warning, delayed.At, delayed.Why, "this change will not arrive by itself for now: %s", delayed.Why).
			WithHint("%s", delayed.Remedy)
	}
	key := cluster + " " + d.Revision.Name
	if _, seen := c.branches[key]; seen || d.Revision.Name == "" || strings.Contains(d.Revision.Name, "${") {
		return
	}
	c.branches[key] = followed{cluster, d.Revision}
	if d.Revision.Fixed {
		c.Notes = append(c.Notes, fmt.Sprintf("cluster %s takes %s from the revision %s (%s), so it gets this change only once that moves",
			cluster, file, d.Revision.Name, d.Revision.At))
	}
}

// otherBranches warns of the clusters that follow another branch than the one that is written.
// In a checkout that is not known, and it shows only that they cannot all follow it.
func (c *deliveryChecker) otherBranches(written string) {
	var all []followed
	for _, f := range c.branches {
		if !f.Fixed {
			all = append(all, f)
		}
	}
	slices.SortFunc(all, func(a, b followed) int { return cmp.Or(cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.Name, b.Name)) })
	differ := slices.ContainsFunc(all, func(f followed) bool { return f.Name != all[0].Name })
	for _, f := range all {
		switch {
		case written != "" && f.Name != written:
			c.Add(Delayed, Warning, f.At, f.cluster+f.Name, "cluster %s follows the branch %s, and does not get a commit on %s", f.cluster, f.Name, written).
				WithHint("merge %s into %s, or write there with --branch %[2]s", written, f.Name)
		case written == "" && differ:
			c.Notes = append(c.Notes, fmt.Sprintf("cluster %s follows the branch %s (%s), and gets this change only from there", f.cluster, f.Name, f.At))
		}
	}
}

// leftDetached says why objects of one file stay in git, and how to be rid of them.
func (c *deliveryChecker) leftDetached(closed []*manifest.Object) {
	o := closed[0]
	d := o.Delivery()
	why := d.NoPrune.Why
	switch {
	case d.Prune == manifest.NeverPrunes:
	case d.KeepsLast && !c.after.Cluster.AppliesMore(d.By, ingress.IsClosed):
		why = d.What + " does not prune its last object"
	default:
		return // It is for the sake of another cluster.
	}
	c.Add(NoPrune, Warning, fault.Position{File: o.File()}, o.File(), "%s, so %s stays in git, detached, and carries no traffic", why, describeAll(closed)).
		WithHint("to remove it for good, wait until the cluster has this commit, delete it from git, and run `%s`", deleteCommand(closed))
}

// removes says what becomes of objects of one file that leave git.
func (c *deliveryChecker) removes(removed []*manifest.Object) {
	o := removed[0]
	switch d := o.Delivery(); {
	case ingress.IsClosed(o):
	case d.Prune == manifest.PrunesWithinFile && len(c.after.Cluster.InFile(o.File())) == 0:
		c.Add(NoPrune, Warning, fault.Position{File: o.File()}, o.File(), "%s, so this file stays, without %s", d.NoPrune.Why, describeAll(removed)).
			WithHint("delete the file once the cluster has this commit")
	case d.Prune == manifest.NeverPrunes:
		c.Notes = append(c.Notes, fmt.Sprintf("%s, so %s stays in the cluster, where it can take no traffic; `%s` removes it",
			d.NoPrune.Why, describeAll(removed), deleteCommand(removed)))
	case d.Prune == manifest.PruneUnknown:
		c.Notes = append(c.Notes, fmt.Sprintf("the repo does not show what prunes %s; if nothing does, run `%s`",
			describeAll(removed), deleteCommand(removed)))
	}
}

func describeAll(objects []*manifest.Object) string {
	if len(objects) == 1 {
		return "the " + objects[0].String()
	}
	return fmt.Sprintf("the %s (and %d more)", objects[0].ID, len(objects)-1)
}

func deleteCommand(objects []*manifest.Object) string {
	var commands []string
	for i, o := range objects {
		if i == 0 || objects[i-1].Namespace != o.Namespace {
			commands = append(commands, "kubectl delete -n "+cmp.Or(o.Namespace, "default"))
		}
		commands[len(commands)-1] += " " + strings.ToLower(strings.TrimSuffix(o.Kind+"."+o.Group, ".")) + "/" + o.Name
	}
	return strings.Join(commands, " && ")
}
