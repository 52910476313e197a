package inventory

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// unreadReleases returns the releases whose chart is not at hand, and whose values ask for a way in.
func (r *Inventory) unreadReleases(site *ingress.Site) []manifest.Unread {
	var all []manifest.Unread
	for _, release := range site.Cluster.AbsentCharts() {
		home := release.Home().At
		isIngress := slices.ContainsFunc(r.byFile[home.File], func(c *ingress.Candidate) bool {
			return c.Rejected == nil && (release.Keys == nil || c.ValuesPath == strings.Join(release.Keys, ".")) &&
				slices.ContainsFunc(c.Layers, func(l ingress.Layer) bool { return l.Position == home })
		})
		if isIngress {
			continue
		}
		if sign := r.signIn(release.Values); sign.Node != nil {
			at := sign.Position()
			if isPatchOf(release.Object, at.File) {
				at = home // One chart is one line, however many clusters patch it.
			}
			what, remedy := "the chart", "--fetch-charts renders it"
			if release.Keys != nil {
				what = "the dependency " + strings.Join(release.Keys, ".")
			}
			if _, named := release.Chart.Ref(); !named {
				remedy = "see what `helm template` makes of it"
			}
			u := manifest.UnreadAt(at, "%s of %s is not in the repo, and its values set %s; %s", what, release.ID, sign.text, remedy)
			u.Digest = release.Chart.Name + release.Chart.Version + sign.digest
			all = append(all, u)
		}
	}
	return all
}

func isPatchOf(o *manifest.Object, file string) bool {
	return o != nil && file != o.File() && slices.ContainsFunc(o.Layers(), func(l manifest.ObjectLayer) bool { return l.Root.Position().File == file })
}

// unreadOperators returns the objects of unknown operators that ask for a way in.
func (r *Inventory) unreadOperators(cluster *deploy.Cluster) []manifest.Unread {
	// These hold other objects or rules about them, or are read elsewhere.
	passed := slices.Concat(kinds.Objects(), workloadKinds(), []string{
		"Application", "ApplicationSet", "Kustomization", "ResourceSet", "FluxInstance", "CustomResourceDefinition",
	})
	words := []string{ingress.TypeLoadBalancer, ingress.TypeNodePort, "loadbalancer", "hostNetwork", "hostPort", "externalIPs"}
	var all []manifest.Unread
	for _, kind := range cluster.Kinds() {
		if slices.Contains(passed, kind) || strings.HasSuffix(kind, "Policy") {
			continue
		}
		for _, o := range cluster.Objects(kind) {
			if o.Group == "" || !slices.ContainsFunc(words, o.Mentions) || knowsOperator(o.ID) {
				continue
			}
			if sign := r.signIn(o.Doc().Get("spec")); sign.Node != nil {
				const reason = "%s sets %s, and portctl does not know its operator; look up its ports in the cluster"
				u := manifest.UnreadAt(sign.Position(), reason, strings.TrimSpace(o.String()), sign.text)
				u.Digest = digest(o.Doc())
				all = append(all, u)
			}
		}
	}
	return all
}

// unreadValuesFiles returns the values files that no release is known to take, and that may be applied by hand:
// those that map ports of an ingress, and in a repo that shows no deployer, all that ask for a way in.
func (r *Inventory) unreadValuesFiles() []manifest.Unread {
	named, installed := map[string]bool{}, map[string]bool{}
	for _, site := range r.sites {
		for _, release := range site.Releases {
			for _, l := range release.Layers {
				named[l.At.File] = named[l.At.File] || release.Chart.Origin != helm.Unknown
			}
			if release.Chart.Dir != "" {
				installed[release.Chart.Dir] = true
			}
		}
	}
	for _, c := range r.found {
		named[c.Home().File] = true
	}
	var all []manifest.Unread
	for _, file := range r.Files.Paths() {
		if !repofiles.IsYAML(file) || !strings.Contains(strings.ToLower(file), "values") || named[file] || r.reads(file) || deploy.IsTestData(file) {
			continue
		}
		has := r.Files.Search(file)
		if isOfDependency(file, installed) || r.Deployment.HasDeployer() && !has("tcp:") && !has("udp:") && !has("exposedPort:") {
			continue
		}
		values, err := r.Files.Values(file)
		if err != nil || values.Get("apiVersion") != nil {
			continue
		}
		if mapsPorts(values) {
			all = append(all, manifest.UnreadAt(values.Position(), "it maps ports of an ingress, and nothing in the repo names it; read it with --file"))
		} else if sign := r.signIn(values); sign.Node != nil && !r.Deployment.HasDeployer() {
			const reason = "it sets %s, and nothing in the repo says for which chart; see what `helm template` makes of it"
			u := manifest.UnreadAt(sign.Position(), reason, sign.text)
			u.Digest = sign.digest
			// The values files of one folder are for one chart.
			if last := len(all) - 1; last >= 0 && all[last].Reason == u.Reason && path.Dir(all[last].File) == path.Dir(file) {
				all[last].Digest += u.Digest
			} else {
				all = append(all, u)
			}
		}
	}
	return all
}

// isOfDependency reports whether a file is in the charts folder of one of the charts, with which it is rendered.
func isOfDependency(file string, charts map[string]bool) bool {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if path.Base(dir) == "charts" && charts[path.Dir(dir)] {
			return true
		}
	}
	return false
}

// mapsPorts reports whether values have a map of TCP or UDP ports, or entry points that are exposed.
func mapsPorts(values *yamledit.Node) bool {
	isMapping := func(e yamledit.Entry) bool { return strings.Contains(e.Value.Text(), "/") }
	isEntryPoint := func(e yamledit.Entry) bool {
		return e.Value.Get("exposedPort") != nil && !strings.HasPrefix(e.Key.Text(), "web")
	}
	return slices.ContainsFunc(slices.Concat(values.Get("tcp").Entries(), values.Get("udp").Entries()), isMapping) ||
		slices.ContainsFunc(values.Get("ports").Entries(), isEntryPoint)
}

// digest is the same for the same content, however it is written.
func digest(n *yamledit.Node) string {
	return fmt.Sprintf("%x", sha256.Sum256(appendContent(nil, n)))
}

func appendContent(to []byte, n *yamledit.Node) []byte {
	to = append(binary.AppendUvarint(to, uint64(len(n.Text()))), n.Text()...)
	entries := n.Entries()
	slices.SortStableFunc(entries, func(a, b yamledit.Entry) int { return strings.Compare(a.Key.Text(), b.Key.Text()) })
	to = binary.AppendUvarint(to, uint64(2*len(entries)+len(n.Items())))
	for _, e := range entries {
		to = appendContent(appendContent(to, e.Key), e.Value)
	}
	for _, item := range n.Items() {
		to = appendContent(to, item)
	}
	return to
}
