package inventory

import (
	"cmp"
	"maps"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

// nodePortHolder is an ingress or a Service that has a node port.
type nodePortHolder struct {
	Holder
	// candidate is nil for a Service that is no ingress's.
	candidate *ingress.Candidate
	fragment  bool
}

type nodePortIndex map[ports.Port][]nodePortHolder

func (r *Inventory) indexIngress(index nodePortIndex, c *ingress.Candidate) error {
	in, err := r.Ingress(c)
	if err != nil {
		return err
	}
	add := func(p ports.Port, at fault.Position, rendered bool) {
		holder := Holder{What: in.String(), At: at, File: in.File, Rendered: rendered}
		index[p] = append(index[p], nodePortHolder{holder, c, in.Fragment})
	}
	for _, n := range in.NodePorts {
		add(n.Port, n.At, true)
	}
	for _, k := range ingress.Sorted(in.Pins) {
		add(in.Pins[k].NodePort, in.Pins[k].At, in.Has(k))
	}
	if in.IsNodePort() {
		usual, _ := r.UsualLayer(c.Layers)
		_, state, _ := r.StateOf(usual) // Ingress has read it
		for _, p := range slices.AppendSeq(state.Open.Sorted(), maps.Keys(state.Reservations)) {
			add(p, in.Position, false)
		}
	}
	return nil
}

// nodePortsOf returns who has which node port in a cluster. The cluster nil stands for all of them.
func (r *Inventory) nodePortsOf(cluster *deploy.Cluster) nodePortIndex {
	if index, known := r.nodePorts[cluster]; known {
		return index
	}
	index := nodePortIndex{}
	r.nodePorts[cluster] = index
	for _, c := range r.found {
		if cluster == nil || c.Cluster == cluster {
			_ = r.indexIngress(index, c) // what is wrong with another ingress is for its own commands to say
		}
	}
	if cluster == nil {
		return index
	}
	for _, service := range r.Services(cluster) {
		holder := nodePortHolder{Holder: Holder{What: service.String(), Rendered: true}}
		check := service.Doc().Get("spec", "healthCheckNodePort")
		healthCheck, _ := ports.AsPort(check.Text())
		for _, p := range append(ingress.ServicePorts(service.Object), ingress.ServicePort{NodePort: healthCheck, At: check.Position()}) {
			holder.At = p.At
			index[p.NodePort] = append(index[p.NodePort], holder)
		}
	}
	return index
}

// Holder is another ingress or Service that has a node port.
type Holder struct {
	What string
	At   fault.Position
	// File is an ingress's, as `init --peer` takes it. It is empty for a Service.
	File string
	// Rendered is false for a number that is only held in git.
	Rendered bool
	// Peer says that it is known to be in the same cluster. Otherwise it may be.
	Peer bool
}

// Compare orders holders by how sure a clash with them is.
func (h Holder) Compare(o Holder) int {
	weight := func(h Holder) int { return map[bool]int{true: 2}[h.Peer] + map[bool]int{true: 1}[h.Rendered] }
	return cmp.Compare(weight(h), weight(o))
}

// Neighbours is who else has node ports around an ingress.
type Neighbours struct {
	inventory *Inventory
	candidate *ingress.Candidate
	in        *ingress.Ingress
	declared  nodePortIndex
}

// NeighboursOf returns those of an ingress. peers are ingresses that are declared to be in its cluster.
// Beside an error it lacks the peer that could not be loaded, and those after it.
func (r *Inventory) NeighboursOf(c *ingress.Candidate, in *ingress.Ingress, peers []*ingress.Candidate) (Neighbours, error) {
	n := Neighbours{r, c, in, nodePortIndex{}}
	for _, peer := range peers {
		if err := r.indexIngress(n.declared, peer); err != nil {
			return n, err
		}
	}
	return n, nil
}

// Taken returns the node ports that others are known to have in the same cluster.
func (n Neighbours) Taken() []ports.Port {
	taken := slices.Collect(maps.Keys(n.declared))
	c := n.candidate
	for p, holders := range n.inventory.nodePortsOf(c.Cluster) {
		// Ingresses in one file are in one cluster, whether or not anything says so.
		if slices.ContainsFunc(holders, func(h nodePortHolder) bool {
			return h.candidate != c && (c.Cluster.Deployer != deploy.None || h.At.File == n.in.File)
		}) {
			taken = append(taken, p)
		}
	}
	return taken
}

// HolderOf returns the one whose claim on a node port is the surest to clash.
func (n Neighbours) HolderOf(p ports.Port) (Holder, bool) {
	c := n.candidate
	var found []Holder
	for _, h := range n.declared[p] {
		h.Peer = true
		found = append(found, h.Holder)
	}
	for _, h := range n.inventory.nodePortsOf(c.Cluster)[p] {
		h.Peer = c.Cluster.Deployer != deploy.None || h.candidate == nil && h.At.File == n.in.File
		if h.candidate != c && (h.Peer || h.candidate == nil) {
			found = append(found, h.Holder)
		}
	}
	// Kustomizations and loose files may well be deployed together.
	if len(found) == 0 && c.Cluster.Deployer <= deploy.Kustomize {
		found = n.inOtherClusters(p)
	}
	if len(found) == 0 {
		return Holder{}, false
	}
	return slices.MaxFunc(found, Holder.Compare), true
}

func (n Neighbours) inOtherClusters(p ports.Port) []Holder {
	var found []Holder
	for _, h := range n.inventory.nodePortsOf(nil)[p] {
		patched := h.candidate.Name == n.candidate.Name && (h.fragment || n.in.Fragment)
		if patched || h.candidate.Home().Is(n.candidate.Home()) {
			continue
		}
		found = append(found, h.Holder)
		if h.Rendered {
			break
		}
	}
	return found
}
