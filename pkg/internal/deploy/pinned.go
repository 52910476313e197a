package deploy

import (
	"cmp"
	"regexp"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// fixedRevision matches a commit id or a release's tag. Argo CD does not say whether another name is a branch.
var fixedRevision = regexp.MustCompile(`^([0-9a-f]{40}|v?\d+\.\d+\.\d+)$`)

// PinnedAt returns the commit or tag from which the cluster takes a file of this repo, or nil where it follows a branch.
func (c *Cluster) PinnedAt(file string) *yamledit.Node {
	var by *manifest.Object
	if i := slices.IndexFunc(c.objects, func(o *manifest.Object) bool { return o.File() == file }); i >= 0 {
		by = c.objects[i].AppliedBy
	}
	if by != nil && by.Kind == "Kustomization" {
		ref := by.Doc().Get("spec", "sourceRef")
		id := manifest.ID{Kind: ref.Get("kind").Text(), Namespace: cmp.Or(ref.Get("namespace").Text(), by.Namespace), Name: ref.Get("name").Text()}
		if source := c.Find("GitRepository", id.Namespace, id.Name); source != nil && id.Kind == source.Kind {
			ref := source.Doc().Get("spec", "ref")
			return cmp.Or(ref.Get("commit"), ref.Get("semver"), ref.Get("tag"))
		}
		return nil
	}
	for _, app := range c.Apps {
		for _, source := range app.Sources {
			if revision := source.Node.Get("targetRevision"); source.Local && fixedRevision.MatchString(revision.Text()) && supplies(app, source, file) {
				return revision
			}
		}
	}
	return nil
}

// supplies reports whether an Application gets the file from the source: in its folder, or as values through its ref.
func supplies(app App, source AppSource, file string) bool {
	if _, within := manifest.Within(source.Dir, file); within && source.Dir != "." {
		return true
	}
	entry := "$" + source.Node.Get("ref").Text() + "/" + file
	return slices.ContainsFunc(app.Sources, func(s AppSource) bool {
		return slices.ContainsFunc(s.Node.Get("helm", "valueFiles").Items(), func(n *yamledit.Node) bool { return n.Text() == entry })
	})
}
