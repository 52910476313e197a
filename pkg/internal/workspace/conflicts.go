package workspace

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/repofiles"
)

var revisionLine = regexp.MustCompile(`("revision":\s*")[^"\n]*"`)

// ForceConflicts returns the further edits by which a proposal conflicts in git with every change that it could
// clash with: those to the ingress's other layers, and with nodePorts those to its peers. They replace the revision in each
// of their state files, and where one has none yet, that in a file of the cluster. The seed tells the proposal from all others.
func (w *Workspace) ForceConflicts(d *Draft, made []repofiles.Edit, nodePorts bool, seed string) []repofiles.Edit {
	names := map[string]bool{}
	for _, s := range d.Sides {
		for _, c := range s.Reach {
			for _, l := range w.rivalLayers(s, c, nodePorts) {
				name, _, err := w.StateOf(l)
				if err != nil || !revisionLine.Match(w.Text(name)) {
					name = ".portctl/" + url.QueryEscape(cmp.Or(c.Cluster.Name, "default")) + ".revision"
				}
				names[name] = true
			}
		}
		// One that names this ingress as its peer has a state file, and this one may not know of it otherwise.
		for _, name := range w.StateFiles() {
			if !nodePorts || !bytes.Contains(w.Text(name), []byte(`"peers"`)) {
				continue
			}
			if state, err := w.State(name); err == nil && slices.Contains(state.Settings.Peers, s.In.File) {
				names[name] = true
			}
		}
	}
	for _, e := range made {
		if !ledger.IsStateFile(e.Path) {
			seed += fmt.Sprintf("%x", sha256.Sum256(e.New))
		}
	}
	var edits []repofiles.Edit
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if slices.ContainsFunc(made, func(e repofiles.Edit) bool { return e.Path == name }) {
			continue
		}
		text := w.Text(name)
		sum := sha256.Sum256(append([]byte(seed), text...))
		if ledger.IsStateFile(name) {
			text = revisionLine.ReplaceAll(text, fmt.Appendf(nil, `${1}%x"`, sum[:12]))
		} else {
			text = fmt.Appendf(nil, "# Written by portctl, so that two proposals which could claim one port conflict.\n%x\n", sum[:12])
		}
		edits = append(edits, w.Files.Replace(name, text))
	}
	return edits
}

// rivalLayers returns the layers, other than the side's own, through which a write could claim what one to c does.
func (w *Workspace) rivalLayers(s Side, c *ingress.Candidate, nodePorts bool) []ingress.Layer {
	layers := slices.Clone(c.Layers)
	if nodePorts {
		for _, other := range w.Candidates() {
			if other.Cluster == c.Cluster && (c.Cluster.Deployer != deploy.None || other.Home().File == c.Home().File) {
				layers = append(layers, other.Layers...)
			}
		}
		for _, file := range s.State.Settings.Peers {
			_, _ = w.inFile(Where{File: file}) // A file that nothing deploys is looked at only when it is named.
			layers = append(layers, w.LayersIn(file)...)
		}
	}
	return slices.DeleteFunc(layers, func(l ingress.Layer) bool { return l.ReadOnly != "" || l.Is(s.Layer) })
}
