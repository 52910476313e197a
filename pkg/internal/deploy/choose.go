package deploy

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
)

func (d *Deployment) findClusters() {
	roots, broken := d.findRoots()
	isFallback := func(r *Root) bool { return r.Evidence == Fallback }
	installations := d.followRoots(slices.DeleteFunc(slices.Clone(roots), isFallback))
	installations = joinAwaited(installations)
	installations = joinParts(installations, func(s, other *installation) bool { return s.Dir == other.Dir })
	installations = joinParts(d.withoutStrays(installations), func(_, _ *installation) bool { return true })
	origins := d.addClusters(installations)
	if slices.ContainsFunc(d.Clusters, (*Cluster).BuildsKustomizations) {
		// Beside clusters that were found, a template is what their files were made from.
		broken = slices.DeleteFunc(broken, func(u manifest.Unread) bool { return errors.Is(u.Err, repofiles.TemplateError{}) })
	}
	d.unread = append(d.unread, broken...)
	deployed := slices.Clone(d.Clusters)
	for _, r := range roots {
		switch {
		case !isFallback(r) || slices.ContainsFunc(deployed, r.Repeats):
		case r.isSetAside():
			d.reportSetAside(r)
		default:
			c := d.newCluster(r.Dir, r.Tool)
			out, _ := r.Start(c)
			c.add(out)
			d.Clusters = append(d.Clusters, c)
			origins[c] = r
		}
	}
	nameClusters(d.Clusters, origins)
	slices.SortFunc(d.Clusters, func(a, b *Cluster) int { return cmp.Compare(a.Name, b.Name) })
}

// followRoots works out what each root leads to, and keeps those that no other leads to.
func (d *Deployment) followRoots(roots []*Root) []*installation {
	var all []*installation
	for _, r := range roots {
		if slices.ContainsFunc(all, func(s *installation) bool { return s.reads(r) || s.rulesOut(r) }) ||
			r.isSetAside() && r.Evidence == Single {
			continue
		}
		switch s := d.install(r); {
		case r.Unproven && !slices.ContainsFunc(s.clusters(), hasAppliedObjects):
		case !r.isSetAside() || s.namesItself():
			all = append(all, s)
		case slices.ContainsFunc(s.clusters(), hasAppliedObjects) || s.nested || !s.isPart() && len(s.home.objects) > 0:
			d.reportSetAside(r)
		}
	}
	all = dropWhere(all, func(s, other *installation) bool { return s.reads(other.Root) })
	return dropWhere(all, (*installation).passesOver)
}

func hasAppliedObjects(c *Cluster) bool {
	return slices.ContainsFunc(c.objects, func(o *manifest.Object) bool { return o.AppliedBy != nil })
}

// namesItself reports whether a root that is set aside has itself applied from where it is now, which a copy would not.
func (s *installation) namesItself() bool {
	return slices.ContainsFunc(s.home.folders, func(folder *manifest.Folder) bool {
		_, holdsRoot := manifest.Within(folder.Path, s.shownIn())
		return holdsRoot && IsSetAside(folder.Path+"/") && (folder.AppliedBy != nil || s.Evidence == Bootstrapped)
	})
}

// reportSetAside records the first root in each folder that is passed over for its name.
func (d *Deployment) reportSetAside(r *Root) {
	const reason = "it would start a cluster, but the name of the folder %s says that it is not deployed; if it is, rename that"
	entry := manifest.UnreadAt(fault.Position{File: r.shownIn()}, reason, setAsideFolder(r.shownIn()))
	// A helmfile is run by hand, so one among the examples is no cluster that was overlooked.
	if r.Tool != Helmfile && !IsTestData(entry.File) && !slices.ContainsFunc(d.unread, func(u manifest.Unread) bool { return u.Reason == entry.Reason }) {
		d.unread = append(d.unread, entry)
	}
}

// dropWhere drops each installation that another drops. Of two that drop each other, the first stays.
func dropWhere(all []*installation, drops func(s, other *installation) bool) []*installation {
	for i := len(all) - 1; i >= 0; i-- {
		if slices.ContainsFunc(all, func(s *installation) bool { return s != all[i] && drops(s, all[i]) }) {
			all = slices.Delete(all, i, i+1)
		}
	}
	return all
}

// shownIn returns the file that makes it a root.
func (r *Root) shownIn() string { return cmp.Or(r.Settings, r.File) }

func (r *Root) isSetAside() bool { return IsSetAside(r.shownIn()) }

// isVariantOf reports whether both roots are one thing with different settings.
func (r *Root) isVariantOf(other *Root) bool {
	return r.File != "" && r.File == other.File && r.Settings != other.Settings
}

// isPart reports whether other roots may lead to the same cluster.
func (r *Root) isPart() bool { return r.Cluster != "" || r.Evidence == Single }

// rulesOut reports whether a root is this one again, or has too little evidence beside it.
func (s *installation) rulesOut(r *Root) bool {
	return s.Tool == r.Tool && !s.isPart() && (s.Dir == r.Dir || r.Evidence == Single)
}

// isMain reports whether the installation shows that it is meant as a cluster's start.
func (s *installation) isMain() bool {
	if s.Cluster != "" {
		return s.nested
	}
	return s.Evidence <= SelfApplied
}

// withoutStrays drops the roots that merely lie around beside a better one of their tool. Applications that nothing in
// the repo applies are applied from outside, as by Terraform, but for a lone copy of one that a cluster has.
func (d *Deployment) withoutStrays(all []*installation) []*installation {
	mains := slices.DeleteFunc(slices.Clone(all), func(s *installation) bool { return !s.isMain() })
	return slices.DeleteFunc(all, func(s *installation) bool {
		rivals := slices.DeleteFunc(slices.Clone(mains), func(main *installation) bool { return main.Tool != s.Tool })
		isSibling := func(main *installation) bool { return main.Dir == s.Dir || areSiblings(main.Dir, s.Dir) }
		switch {
		case len(rivals) == 0 || s.isMain() || s.Evidence == Bootstrapped || ClusterFolder(s.File) != "":
			return false
		case s.Cluster != "":
			return len(s.followed) == 1 && slices.ContainsFunc(rivals, s.clashesWith)
		case slices.ContainsFunc(rivals, isSibling):
			return false
		}
		const reason = "nothing in the repo applies it, so what it deploys was left out; if it is deployed, add it to a cluster's folder"
		d.unread = append(d.unread, manifest.UnreadAt(fault.Position{File: s.File}, reason))
		return true
	})
}

// areSiblings reports whether two paths differ in just one folder, which is not the first.
func areSiblings(a, b string) bool {
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	if len(as) != len(bs) || len(as) > 1 && as[0] != bs[0] {
		return false
	}
	differences := 0
	for i := range as {
		if as[i] != bs[i] {
			differences++
		}
	}
	return differences == 1
}
