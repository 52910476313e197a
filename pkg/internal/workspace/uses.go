package workspace

import (
	"bytes"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// Uses is what listing a repo's ports has looked at. It tells the commonest edits, such as a new
// image for an app, from those after which the ports must be worked out again.
type Uses struct {
	repo  *Repo
	depth map[string]depth
	// words decided whether some object was looked into.
	words map[string]bool
}

// depth is how far the objects in a file were looked into.
type depth int

const (
	// noObject: no cluster has an object from the file.
	noObject depth = iota
	// byName: only their names were used, and whether they mention certain words.
	byName
	// asRelease: they are releases, whose values were searched for an ingress.
	asRelease
	fully
)

// Uses returns what has been looked at so far. Call it once the ports have been listed.
func (r *Repo) Uses() *Uses {
	u := &Uses{repo: r, depth: map[string]depth{}, words: map[string]bool{ingress.TypeLoadBalancer: true, ingress.TypeNodePort: true}}
	copies := false
	for _, site := range r.sites {
		for _, o := range site.Cluster.All() {
			use, d := o.Use(), byName
			switch {
			case use.Content && o.Kind == "HelmRelease":
				d = asRelease
			case use.Content:
				d = fully
			}
			for _, file := range use.Files {
				u.depth[file] = max(u.depth[file], d)
			}
			for _, word := range use.Words {
				u.words[word] = true
			}
			copies = copies || use.Copies && use.Content
		}
	}
	for file, d := range u.depth {
		if copies && d == asRelease {
			u.depth[file] = fully // It may be what the replacement copies from.
		}
	}
	return u
}

// MayAlterPorts reports false where an edit of a file cannot change the ports, or what Uses says. That is
// known only of an edit that keeps every key, and changes values that nothing has looked at or would.
func (u *Uses) MayAlterPorts(file string, before, after []byte) bool {
	if !repofiles.IsYAML(file) || u.repo.stateFiles[file] != nil ||
		slices.ContainsFunc(u.repo.byFile[file], func(c *ingress.Candidate) bool { return c.Rejected == nil }) {
		return true
	}
	if d := u.depth[file]; !kustomize.IsFile(file) && (d == fully || d == noObject && u.repo.Files.Parsed(file)) {
		return true
	}
	was, wasErr := yamledit.Parse(file, before)
	is, isErr := yamledit.Parse(file, after)
	if wasErr != nil || isErr != nil {
		return true
	}
	return !slices.EqualFunc(was.Docs(), is.Docs(), func(a, b *yamledit.Node) bool {
		unused := u.unusedValues(file, after, b)
		return sameBut(a, b, nil, func(path []string, x, y string) bool { return unused(path, x, y) && u.mentionAlike(x, y) })
	})
}

// mayDiffer reports whether the scalar at a path may have either text.
type mayDiffer func(path []string, a, b string) bool

// unusedValues returns which values of a document have no part in the ports.
func (u *Uses) unusedValues(file string, text []byte, doc *yamledit.Node) mayDiffer {
	under := func(path []string, keys ...string) bool {
		return len(path) >= len(keys) && slices.Equal(path[:len(keys)], keys)
	}
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	isWorkload := slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Ingress"}, doc.Get("kind").Text())
	return func(path []string, a, b string) bool {
		switch id := manifest.IDOf(doc); {
		case kustomize.IsFile(file):
			return slices.Equal(path, []string{"images", "newTag"}) || slices.Equal(path, []string{"images", "digest"})
		case id.Name == "" || doc.Get("apiVersion") == nil:
			return false
		case id.Kind == "HelmRelease":
			// A switch may turn on an ingress in an umbrella chart, and some charts' values say what Flux or Argo CD deploys.
			isSwitch := slices.ContainsFunc([]string{"true", "false"}, func(s string) bool { return strings.EqualFold(a, s) || strings.EqualFold(b, s) })
			return !isSwitch && !has("sync:") && !has("repoURL:") && !slices.ContainsFunc(kinds.Charts(), has) &&
				(under(path, "spec", "values") || under(path, "spec", "chart", "spec", "version") || under(path, "metadata", "annotations"))
		case u.depth[file] == asRelease:
			return false
		case id.Kind == "ConfigMap" || id.Kind == "Secret":
			// The search for clusters reads variables from objects that it then drops.
			return !u.repo.Files.Parsed(file) && (under(path, "data") || under(path, "stringData"))
		}
		return isWorkload && (under(path, "spec") || under(path, "metadata", "annotations") || under(path, "metadata", "labels"))
	}
}

// mentionAlike reports whether two texts hold the same of the words, and no variable or template.
func (u *Uses) mentionAlike(a, b string) bool {
	for word := range u.words {
		if strings.Contains(a, word) != strings.Contains(b, word) {
			return false
		}
	}
	return !strings.Contains(a+b, "$") && !strings.Contains(a+b, "{{")
}

// sameBut reports whether two nodes are alike but for scalars that may differ. A path has the keys, and no index of a list.
func sameBut(a, b *yamledit.Node, path []string, may mayDiffer) bool {
	switch {
	case a.Kind() != b.Kind():
		return false
	case a.Kind() == yamledit.Scalar:
		return a.Text() == b.Text() && a.IsString() == b.IsString() || len(path) > 0 && !strings.HasPrefix(path[len(path)-1], "$") && may(path, a.Text(), b.Text())
	}
	return slices.EqualFunc(a.Items(), b.Items(), func(x, y *yamledit.Node) bool { return sameBut(x, y, path, may) }) &&
		slices.EqualFunc(a.Entries(), b.Entries(), func(x, y yamledit.Entry) bool {
			return x.Key.Text() == y.Key.Text() && x.Key.DuplicateLine() == y.Key.DuplicateLine() && sameBut(x.Value, y.Value, append(path, x.Key.Text()), may)
		})
}
