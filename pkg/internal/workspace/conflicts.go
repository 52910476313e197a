package workspace

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
)

var revisionLine = regexp.MustCompile(`("revision":\s*")[^"\n]*"`)

var revisionDigits = regexp.MustCompile(`(?m)(?:^|"revision":\s*")([0-9a-f]{24})\b`)

const revisionSize = 12

const revisionNote = "# Written by portctl, so that two changes which could claim one port conflict.\n"

// ForceConflicts returns the further edits by which a change conflicts in git with every other that could claim the
// same port. Each ingress has one revision that all such changes replace, whichever layer they go through. A change
// also replaces those of the ingresses on its address, and with nodePorts those of its peers. It returns none where
// the state file that the change writes anyway is enough. The seed tells the change from all others.
func (w *Workspace) ForceConflicts(d *Draft, made []repofiles.Edit, nodePorts bool, seed string) []repofiles.Edit {
	names := map[string]bool{}
	for _, s := range d.Sides {
		for i, view := range s.Views() {
			c := s.Reach[i]
			rivals := w.onSameAddress(c, view)
			if nodePorts {
				rivals = append(rivals, w.sharingNodePorts(s, c)...)
			}
			if len(rivals) > 0 || w.hasRivalLayers(c) {
				for _, each := range append(rivals, c) {
					names[w.revisionFile(each)] = true
				}
			}
		}
	}
	delete(names, "")
	for _, e := range made {
		delete(names, e.Path)
		if !ledger.IsStateFile(e.Path) {
			seed += fmt.Sprintf("%x", sha256.Sum256(e.New))
		}
	}
	var edits []repofiles.Edit
	for _, name := range slices.Sorted(maps.Keys(names)) {
		text := w.Text(name)
		sum := sha256.Sum256(append([]byte(seed), text...))
		if ledger.IsStateFile(name) {
			text = revisionLine.ReplaceAll(text, fmt.Appendf(nil, `${1}%x"`, sum[:revisionSize]))
		} else {
			text = fmt.Appendf(nil, "%s%x\n", revisionNote, sum[:revisionSize])
		}
		edits = append(edits, w.Files.Replace(name, text))
	}
	return edits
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
	change := make([]byte, revisionSize)
	for _, claim := range slices.Concat(claimsOf(w.AsRead), claimsOf(d)) {
		sum := sha256.Sum256([]byte(claim))
		subtle.XORBytes(change, change, sum[:revisionSize])
	}
	var edits []repofiles.Edit
	for _, name := range slices.Sorted(maps.Keys(names)) {
		text := w.Text(name)
		revision := make([]byte, revisionSize)
		if found := revisionDigits.FindSubmatch(text); found != nil {
			_, _ = hex.Decode(revision, found[1]) // the pattern matches only digits
		}
		subtle.XORBytes(revision, revision, change)
		switch isZero := func(b []byte) bool { return len(bytes.Trim(b, "\x00")) == 0 }; {
		case isZero(change):
		case ledger.IsStateFile(name):
			edits = append(edits, w.Files.Replace(name, revisionLine.ReplaceAll(text, fmt.Appendf(nil, `${1}%x"`, revision))))
		case isZero(revision):
			edits = append(edits, w.Files.Delete(name))
		default:
			edits = append(edits, w.Files.Replace(name, fmt.Appendf(nil, "%s%x\n", revisionNote, revision)))
		}
	}
	return edits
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

// HasRevision reports whether a state file is there, and was written by portctl.
func (r *Repo) HasRevision(stateFile string) bool { return revisionLine.Match(r.Text(stateFile)) }

// revisionFile returns the state file of the ingress's lowest layer that has one, or a file that stands in until then.
// A change that makes a state file counts as a claim, so it conflicts with all that were built on the earlier answer.
// It returns "" for an ingress that takes no write.
func (r *Repo) revisionFile(c *ingress.Candidate) string {
	if c.OnRequest {
		return "" // its own changes replace the revisions of the others
	}
	layers := writableLayers(c)
	for _, l := range layers {
		if name, _, err := r.StateOf(l); err == nil && r.HasRevision(name) {
			return name
		}
	}
	switch {
	case len(layers) == 0:
		return ""
	case len(r.Reach(layers[0])) > 1:
		return ".portctl/shared.revision"
	}
	return ".portctl/" + url.QueryEscape(cmp.Or(c.Cluster.Name, "default")) + ".revision"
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
	return slices.DeleteFunc(slices.Clone(r.Candidates()), func(other *ingress.Candidate) bool {
		if other == c || other.Cluster != c.Cluster {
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
