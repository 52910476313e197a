package workspace

import (
	"maps"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/rules/loadbalancer"
)

// Subject is what the rules see of one side, without the node ports around it.
func (w *Workspace) Subject(d *Draft, s Side) rules.Subject {
	home := d.Sides[d.Home]
	var sharing []*ingress.Ingress
	for _, other := range d.Sides {
		if other.In != s.In {
			sharing = append(sharing, other.In)
		}
	}
	return rules.Subject{
		In: s.In, Sharing: sharing, State: home.State, StateFile: home.StateFile, StateText: w.text(home.StateFile),
		Mapped: d.Mapped, Pooling: d.Pooling(s), Now: w.Env.Now,
		LoadBalancer: loadbalancer.Kind(s.State.Settings.LoadBalancer),
	}
}

// Subjects is Subject for each cluster that gets the side, in the order of its Reach.
func (w *Workspace) Subjects(d *Draft, s Side) []rules.Subject {
	subject := w.Subject(d, s)
	var all []rules.Subject
	for _, subject.In = range s.Views() {
		all = append(all, subject)
	}
	return all
}

// nodePortHolder is an ingress or a Service that has a node port.
type nodePortHolder struct {
	rules.Holder
	// candidate is nil for a Service that is no ingress's.
	candidate *ingress.Candidate
	fragment  bool
}

type nodePortIndex map[ports.Port][]nodePortHolder

func (r *Repo) indexIngress(index nodePortIndex, c *ingress.Candidate) error {
	s, err := r.view(c)
	if err != nil {
		return err
	}
	add := func(p ports.Port, at fault.Position, rendered bool) {
		index[p] = append(index[p], nodePortHolder{rules.Holder{What: s.In.String(), At: at, File: s.In.File, Rendered: rendered}, c, s.In.Fragment})
	}
	for _, n := range s.In.NodePorts {
		add(n.Port, n.At, true)
	}
	for _, k := range ingress.Sorted(s.In.Pins) {
		add(s.In.Pins[k].NodePort, s.In.Pins[k].At, s.In.Has(k))
	}
	if s.In.IsNodePort() {
		for _, p := range slices.AppendSeq(s.State.Open.Sorted(), maps.Keys(s.State.Reservations)) {
			add(p, s.In.Position, false)
		}
	}
	return nil
}

// nodePortsOf returns who has which node port in a cluster. The cluster nil stands for all of them.
func (r *Repo) nodePortsOf(cluster *deploy.Cluster) nodePortIndex {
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
	for _, service := range r.directServices(cluster, "odePort") {
		holder := nodePortHolder{Holder: rules.Holder{What: service.String(), Rendered: true}}
		check := service.Doc().Get("spec", "healthCheckNodePort")
		healthCheck, _ := ports.AsPort(check.Text())
		for _, p := range append(ingress.ServicePorts(service), ingress.ServicePort{NodePort: healthCheck, At: check.Position()}) {
			holder.At = p.At
			index[p.NodePort] = append(index[p.NodePort], holder)
		}
	}
	return index
}

// declaredPeers returns the node ports of the ingresses that `init --peer` named.
func (w *Workspace) declaredPeers(s Side) (nodePortIndex, error) {
	index := nodePortIndex{}
	for _, file := range s.State.Settings.Peers {
		found, err := w.inFile(Where{File: file})
		for i := 0; i < len(found) && err == nil; i++ {
			if !slices.Contains(s.Reach, found[i]) {
				err = w.indexIngress(index, found[i])
			}
		}
		if err != nil {
			return nil, fault.New(fault.BadFile, "cannot read the node ports of a peer: %w", err).
				WithHint("fix that file, or set the peers anew with `portctl init --peer FILE`; --peer '' clears them")
		}
	}
	return index, nil
}

// TakenNodePorts returns those that others have in any cluster that gets the side.
func (w *Workspace) TakenNodePorts(s Side) ([]ports.Port, error) {
	declared, err := w.declaredPeers(s)
	taken := slices.Collect(maps.Keys(declared))
	for _, c := range s.Reach {
		for p, holders := range w.nodePortsOf(c.Cluster) {
			// Ingresses in one file are in one cluster, whether or not anything says so.
			if slices.ContainsFunc(holders, func(h nodePortHolder) bool {
				return h.candidate != c && (c.Cluster.Deployer != deploy.None || h.At.File == s.In.File)
			}) {
				taken = append(taken, p)
			}
		}
	}
	return taken, err
}

// Others returns the Others of the side's i-th subject. Beside an error it lacks the peers that `init` named.
func (w *Workspace) Others(s Side, i int) (func(ports.Port) (rules.Holder, bool), error) {
	declared, err := w.declaredPeers(s)
	c := s.Reach[i]
	// Kustomizations and loose files may well be deployed together.
	unsure := func(c *ingress.Candidate) bool { return c.Cluster.Deployer <= deploy.Kustomize }
	return func(p ports.Port) (rules.Holder, bool) {
		var found []rules.Holder
		for _, h := range declared[p] {
			h.Peer = true
			found = append(found, h.Holder)
		}
		for _, h := range w.nodePortsOf(c.Cluster)[p] {
			if h.Peer = c.Cluster.Deployer != deploy.None || h.candidate == nil && h.At.File == s.In.File; h.candidate != c && (h.Peer || h.candidate == nil) {
				found = append(found, h.Holder)
			}
		}
		if len(found) == 0 && unsure(c) {
			for _, h := range w.nodePortsOf(nil)[p] {
				patched := h.candidate.Name == c.Name && (h.fragment || s.In.Fragment)
				if !patched && !h.candidate.Home().Is(c.Home()) && (len(found) == 0 || h.Rendered) {
					if found = append(found, h.Holder); h.Rendered {
						break
					}
				}
			}
		}
		if len(found) == 0 {
			return rules.Holder{}, false
		}
		return slices.MaxFunc(found, rules.Holder.Compare), true
	}, err
}
