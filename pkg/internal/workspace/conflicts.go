package workspace

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
)

// ForceConflicts returns the further edits by which a change conflicts in git with every other that could claim the
// same port. Each ingress has one revision that all such changes replace, whichever layer they go through. Of two
// ingresses on one address, or with nodePorts of two peers, both replace that of the first. It returns none where the
// state file that the change writes anyway is enough. The seed tells the change from all others.
func (w *Workspace) ForceConflicts(d *Draft, made []repofiles.Edit, nodePorts bool, seed string) []repofiles.Edit {
	// distinct is false for a revision that changes in other clusters may replace alike, and so without a conflict.
	distinct := map[string]bool{}
	for _, s := range d.Sides {
		for i, view := range s.Views() {
			c := s.Reach[i]
			rivals := w.onSameAddress(c, view)
			if nodePorts {
				rivals = append(rivals, w.sharingNodePorts(s, c)...)
			}
			own := w.revisionFile(c)
			if len(rivals) > 0 || w.hasRivalLayers(c) {
				distinct[own] = distinct[own] || len(rivals) > 0 || len(writableLayers(c)) > 2 || len(s.Reach) > 1
			}
			for _, rival := range rivals {
				if name := w.revisionFile(rival); own == "" || w.goesFirst(name, own) {
					distinct[name] = true
				}
			}
		}
	}
	delete(distinct, "")
	for _, e := range made {
		delete(distinct, e.Path)
		if !ledger.IsStateFile(e.Path) {
			seed += fmt.Sprintf("%x", sha256.Sum256(e.New))
		}
	}
	var edits []repofiles.Edit
	for _, name := range slices.Sorted(maps.Keys(distinct)) {
		text := w.Text(name)
		from := string(text)
		if distinct[name] {
			from += seed
		}
		edits = append(edits, w.Files.Replace(name, ledger.WithRevision(text, revisionFrom(from))))
	}
	return edits
}

func revisionFrom(text string) ledger.Revision {
	sum := sha256.Sum256([]byte(text))
	return ledger.Revision(sum[:])
}

// goesFirst orders the files of two revisions. One in use comes first, so that its writes leave the other alone.
func (r *Repo) goesFirst(a, b string) bool {
	if r.HasStateFile(a) != r.HasStateFile(b) {
		return r.HasStateFile(a)
	}
	return a < b
}

// ToggleRevisions is ForceConflicts for a Service or an address. It changes the revisions of the ingresses on the
// address, or else the address's own, in a way that the opposite change takes back.
func (w *Workspace) ToggleRevisions(d *Draft) []repofiles.Edit {
	s, names := d.Sides[0], map[string]bool{}
	for i, view := range s.Views() {
		var files []string
		for _, rival := range w.onSameAddress(s.Reach[i], view) {
			files = append(files, w.revisionFile(rival))
		}
		files = slices.DeleteFunc(files, func(name string) bool { return name == "" })
		if address := view.Address().Name(); len(files) == 0 && address != "" {
			state := ledger.Apart(ingress.AddressLayer(view.Cluster, address).File + ledger.Suffix)
			files = append(files, strings.TrimSuffix(state, path.Ext(state))+".revision")
		}
		for _, name := range files {
			names[name] = true
		}
	}
	var change ledger.Revision
	for _, claim := range slices.Concat(claimsOf(w.AsRead), claimsOf(d)) {
		change = xor(change, revisionFrom(claim))
	}
	if change == (ledger.Revision{}) {
		return nil
	}
	var edits []repofiles.Edit
	for _, name := range slices.Sorted(maps.Keys(names)) {
		text := w.Text(name)
		if revision := xor(ledger.RevisionOf(text), change); revision == (ledger.Revision{}) && ledger.IsPlaceholder(text) {
			edits = append(edits, w.Files.Delete(name))
		} else {
			edits = append(edits, w.Files.Replace(name, ledger.WithRevision(text, revision)))
		}
	}
	return edits
}

func xor(a, b ledger.Revision) ledger.Revision {
	subtle.XORBytes(a[:], a[:], b[:])
	return a
}

// claimsOf names each port that a draft's Service has, and each number that is reserved on its address.
func claimsOf(d *Draft) (all []string) {
	for k := range d.In().Mappings {
		all = append(all, fmt.Sprint(k, " ", d.In().Object))
	}
	for _, state := range d.Ledgers() {
		for p := range state.Reservations {
			all = append(all, p.String())
		}
	}
	return all
}

// revisionFile returns the state file of the ingress's lowest layer that has one, or else where its definition will have it.
// A change that makes a state file counts as a claim, so it conflicts with all that were built on the earlier answer.
// It returns "" for an ingress that takes no write.
func (r *Repo) revisionFile(c *ingress.Candidate) string {
	layers := writableLayers(c)
	if c.OnRequest || len(layers) == 0 {
		return ""
	}
	i := slices.IndexFunc(layers, r.HasState)
	if i < 0 {
		i = max(0, slices.IndexFunc(layers, func(l ingress.Layer) bool { return l.Defines }))
	}
	name, _, _ := r.StateOf(layers[i]) // a damaged one takes no write
	return name
}

func writableLayers(c *ingress.Candidate) []ingress.Layer {
	return slices.DeleteFunc(slices.Clone(c.Layers), func(l ingress.Layer) bool { return l.ReadOnly != "" })
}

// hasRivalLayers reports whether writes can reach an ingress through two layers, one of which may be still to be made.
func (r *Repo) hasRivalLayers(c *ingress.Candidate) bool {
	layers := writableLayers(c)
	return len(layers) > 1 || len(layers) == 1 && c.AddLayer != nil && len(r.Reach(layers[0])) > 1
}

// beside returns the other ingresses of a cluster that match.
func (r *Repo) beside(c *ingress.Candidate, match func(*ingress.Ingress) bool) []*ingress.Candidate {
	return slices.DeleteFunc(slices.Clone(r.CandidatesOf(c.Cluster)), func(other *ingress.Candidate) bool {
		if other == c {
			return true
		}
		in, err := r.Ingress(other) // one that cannot be read takes no write either
		return err != nil || !match(in)
	})
}

func (r *Repo) onSameAddress(c *ingress.Candidate, in *ingress.Ingress) []*ingress.Candidate {
	neighbours := map[string]bool{}
	for _, protocol := range ports.Protocols() {
		for _, front := range in.Fronts(protocol) {
			for _, n := range in.Addresses().Neighbours(front) {
				neighbours[n.ID] = true
			}
		}
	}
	if len(neighbours) == 0 {
		return nil
	}
	return r.beside(c, func(other *ingress.Ingress) bool { return neighbours[other.Service.ID] })
}

// sharingNodePorts returns the ingresses through which a write could pin a node port in the cluster of c.
func (r *Repo) sharingNodePorts(s Side, c *ingress.Candidate) []*ingress.Candidate {
	all := r.beside(c, func(other *ingress.Ingress) bool {
		_, pins := other.Pinning()
		return pins && (c.Cluster.Deployer != deploy.None || other.File == s.In.File)
	})
	files := slices.Clone(s.State.Settings.Peers)
	// Another may name this one as its peer, which this one does not know of.
	for _, name := range r.StateFiles() {
		if !bytes.Contains(r.Text(name), []byte(`"peers"`)) {
			continue
		}
		if state, err := r.State(name); err == nil && slices.Contains(state.Settings.Peers, s.In.File) {
			files = append(files, ledger.IngressFile(name))
		}
	}
	for _, file := range files {
		peers, _ := r.inFile(Where{File: file}) // a peer that is lost is for the rules to report
		all = append(all, peers...)
	}
	return all
}
