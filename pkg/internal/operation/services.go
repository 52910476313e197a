package operation

import (
	"slices"

	"portctl/pkg/internal/expose"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
)

// ServiceOptions are those of a write with --via service.
type ServiceOptions struct {
	IP          string            `json:"ip,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Selector    map[string]string `json:"selector,omitempty"`
}

// viaService reports whether the flags ask for Services of portctl's own. Without that, it refuses their options.
func viaService(r *workspace.Repo, o ServiceOptions) (bool, error) {
	via := r.Where.Via == inventory.ViaService
	if !via && (o.IP != "" || len(o.Annotations)+len(o.Selector) > 0) {
		return false, usage("--ip, --annotation and --selector are for a Service of its own").WithHint("add --via service")
	}
	return via, nil
}

func (o ServiceOptions) query(target ports.Target, holds func(*ingress.Ingress) bool) workspace.ServiceQuery {
	return workspace.ServiceQuery{Holds: holds, ServiceRequest: ingress.ServiceRequest{
		Target: ports.Target{Namespace: target.Namespace, Service: target.Service},
		IP:     o.IP, Annotations: o.Annotations, Selector: o.Selector,
	}}
}

func onService(q workspace.ServiceQuery, verb Verb) step {
	return step{func(r *workspace.Repo) (*workspace.Workspace, error) { return r.OpenService(q) }, verb}
}

func onExisting(s workspace.OnRequest, verb Verb) step {
	return step{func(r *workspace.Repo) (*workspace.Workspace, error) { return r.OpenAgain(s.Choice) }, verb}
}

func keysOf(protocols []ports.Protocol, run ports.Range) []ports.Key {
	var keys []ports.Key
	for p := range run.All() {
		for _, protocol := range protocols {
			keys = append(keys, ports.Key{Protocol: protocol, Port: p})
		}
	}
	return keys
}

// holding returns a test for the Service that has one of the keys or, where there are none, any port to the target.
func holding(keys []ports.Key, target ports.Target) func(*ingress.Ingress) bool {
	return func(in *ingress.Ingress) bool {
		for _, m := range in.Mappings {
			if len(keys) == 0 && m.Target == target {
				return true
			}
		}
		return slices.ContainsFunc(keys, in.Has)
	}
}

// keysIn returns those of the keys that an ingress maps.
func keysIn(in *ingress.Ingress, keys []ports.Key) []ports.Key {
	return slices.DeleteFunc(slices.Clone(keys), func(k ports.Key) bool { return !in.Has(k) })
}

func (m Map) plan(r *workspace.Repo, request Request) (*plan, error) {
	if via, err := viaService(r, request.Service); !via {
		return nil, err
	}
	keys := keysOf(m.Protocols, m.Ports)
	q := request.Service.query(m.Targets[0], holding(keys, m.Targets[0]))
	q.Sources, q.File = orElse(m.Limits.Sources, ports.Anybody), m.RouteFile
	m.RouteFile = ""
	if !m.Replace {
		return &plan{steps: []step{onService(q, m)}}, nil
	}
	// The ports move from the other Services on the address, and from the target's on other addresses.
	w, err := r.OpenService(q)
	if err != nil {
		return nil, err
	}
	p, taken := &plan{}, w.AsRead.In().Taken()
	for _, s := range r.OwnServices() {
		moving := keysIn(s.In, keys)
		if len(moving) == 0 || s.Layer.Is(w.AsRead.Sides[0].Layer) {
			continue
		}
		onAddress := slices.ContainsFunc(taken, func(t ingress.Taken) bool {
			return t.By.ID == s.In.Service.ID && w.AsRead.In().Cluster == s.In.Cluster
		})
		if onAddress || s.In.Can.Request.Target == q.Target {
			p.steps = append(p.steps, onExisting(s, unmapKeys(moving)))
			if m.Limits.Sources == nil {
				q.Sources = s.In.Can.Request.Sources
				m.Limits.Sources = &q.Sources
			}
		}
	}
	p.steps = append(p.steps, onService(q, m))
	return p, nil
}

// unmapKeys removes mappings whose ports go to another Service in the same commit.
type unmapKeys []ports.Key

func (unmapKeys) validate(Guards) error { return nil }

func (keys unmapKeys) apply(c *change) error {
	for _, k := range keys {
		if err := c.mayChange(k); err != nil {
			return err
		}
	}
	for _, k := range keys {
		if err := c.unmap(k); err != nil {
			return err
		}
	}
	c.summarize("unmap what moves to another Service", 0)
	return nil
}

func (u Unmap) plan(r *workspace.Repo, request Request) (*plan, error) {
	if via, err := viaService(r, request.Service); !via {
		return nil, err
	}
	keys := keysOf(u.Protocols, u.Ports)
	holders := slices.DeleteFunc(r.OwnServices(), func(s workspace.OnRequest) bool {
		elsewhere := request.Service.IP != "" && !slices.Contains(s.In.Address().IPs.List(), request.Service.IP)
		return elsewhere || !slices.ContainsFunc(keys, s.In.Has)
	})
	// With a wrong target, the one that has the port says so.
	named := slices.DeleteFunc(slices.Clone(holders), func(s workspace.OnRequest) bool {
		return len(u.Targets) > 0 && s.In.Can.Request.Target != request.Service.query(u.Targets[0], nil).Target
	})
	if len(named) > 0 || u.IgnoreNotFound {
		holders = named
	}
	switch {
	case len(holders) == 1:
		return &plan{steps: []step{onExisting(holders[0], u)}}, nil
	case len(holders) > 1:
		return nil, r.WhichService(holders)
	case !u.IgnoreNotFound:
		return nil, fault.New(fault.NotFound, "%s is on no Service of portctl's", keys[0]).
			WithHint("see `portctl list --all`; pass --ignore-not-found if that is fine")
	}
	p := &plan{}
	for _, k := range keys {
		p.result.Ports = append(p.result.Ports, inventory.Port{Port: k.Port, Protocol: k.Protocol, Status: inventory.Freed})
	}
	return p, nil
}

func (v Reserve) plan(r *workspace.Repo, request Request) (*plan, error) {
	return onAddress(r, request, v)
}

func (v Release) plan(r *workspace.Repo, request Request) (*plan, error) {
	return onAddress(r, request, v)
}

func onAddress(r *workspace.Repo, request Request, verb Verb) (*plan, error) {
	ip := request.Service.IP
	if ip == "" && r.Where.Via != inventory.ViaService {
		return nil, nil
	}
	open := func(r *workspace.Repo) (*workspace.Workspace, error) { return r.OpenAddress(ip) }
	return &plan{steps: []step{{open, verb}}}, nil
}

// ownedServices returns the Services and addresses on which an owner has something, where a command covers those.
// One that names an ingress does not, unless it is about Services too.
func ownedServices(r *workspace.Repo, owner string, always bool) []workspace.OnRequest {
	if !always && r.Where.Via == "" && (r.Where.File != "" || r.Where.Name != "") {
		return nil
	}
	return slices.DeleteFunc(r.OwnServices(), func(s workspace.OnRequest) bool {
		rows, _ := r.PortsOf(s.Selected[0]) // it was loaded just now
		return !slices.ContainsFunc(rows, func(p inventory.Port) bool { return p.Owner == owner })
	})
}

// coversIngress reports whether a command about an owner's ports has an ingress to go to, beside its Services.
func coversIngress(r *workspace.Repo) bool { return r.Where.Via == "" && !r.HasNoIngress() }

func (u UnmapAll) plan(r *workspace.Repo, request Request) (*plan, error) { //nolint:unparam // the other verbs' plans can fail
	owned := ownedServices(r, request.Owner, false)
	if len(owned) == 0 && coversIngress(r) {
		return nil, nil
	}
	p := &plan{}
	for _, s := range owned {
		p.steps = append(p.steps, onExisting(s, u))
	}
	if coversIngress(r) {
		p.steps = append(p.steps, onIngress(u))
	}
	return p, nil
}

// wantedService is the wants that one Service is to have.
type wantedService struct {
	query workspace.ServiceQuery
	// layer is zero for one that is not written yet.
	layer ingress.Layer
	wants []expose.Want
}

func (s Sync) plan(r *workspace.Repo, request Request) (*plan, error) {
	via, err := viaService(r, request.Service)
	if err != nil {
		return nil, err
	}
	forIngress := *s.Input
	forIngress.Wants = nil
	var wanted []*wantedService
	for _, want := range s.Input.Wants {
		if !want.ViaService && !via {
			forIngress.Wants = append(forIngress.Wants, want)
		} else if wanted, err = addWanted(r, wanted, want, request.Service); err != nil {
			return nil, (&wantedPort{first: want}).blame(err)
		}
	}
	owned := ownedServices(r, request.Owner, len(wanted) > 0)
	if len(wanted)+len(owned) == 0 && (coversIngress(r) || len(forIngress.Wants) > 0) {
		return nil, nil
	}
	// What closes goes first, so that its numbers are free for the rest.
	p := &plan{result: Result{Notes: s.Input.Notes}}
	for _, service := range owned {
		p.steps = append(p.steps, s.closing(service, wanted, request.Owner, r)...)
	}
	if forIngress.Notes = nil; coversIngress(r) || len(forIngress.Wants) > 0 {
		if _, preferred, _ := r.Choices(); preferred || len(forIngress.Wants) > 0 {
			p.steps = append(p.steps, onIngress(Sync{Input: &forIngress}))
		}
	}
	for _, service := range wanted {
		p.steps = append(p.steps, onService(service.query, Sync{Input: &expose.Input{Wants: service.wants}}))
	}
	return p, nil
}

func addWanted(r *workspace.Repo, all []*wantedService, want expose.Want, o ServiceOptions) ([]*wantedService, error) {
	if want.IP != "" {
		o.IP = want.IP
	}
	q := o.query(want.Target, holding(keysOf([]ports.Protocol{want.Protocol}, ports.Single(want.Port)), want.Target))
	q.Sources, q.Exact = orElse(want.Limits.Sources, ports.Anybody), true
	c, _, err := r.FindService(q)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(all, func(s *wantedService) bool {
		alike := s.query.Target == q.Target && s.query.IP == q.IP && s.query.Sources == q.Sources
		return s.layer.Is(c.Layer) && (alike || c.Layer.File != "")
	})
	if i < 0 {
		i, all = len(all), append(all, &wantedService{query: q, layer: c.Layer})
	}
	all[i].wants = append(all[i].wants, want)
	return all, nil
}

// closing returns the step that takes from a Service what the input wants elsewhere, or all where it wants nothing there.
func (s Sync) closing(service workspace.OnRequest, wanted []*wantedService, owner string, r *workspace.Repo) []step {
	i := slices.IndexFunc(wanted, func(w *wantedService) bool { return w.layer.Is(service.Layer) })
	switch {
	case service.In.Can.Request == nil:
		return nil // sync leaves reservations alone
	case i < 0:
		return []step{onExisting(service, Sync{Input: &expose.Input{}})}
	}
	rows, _ := r.PortsOf(service.Selected[0]) // it was loaded just now
	var moving unmapKeys
	for _, p := range rows {
		names := func(w expose.Want) bool { return w.Port == p.Port && w.Protocol == p.Protocol }
		if p.Owner == owner && slices.ContainsFunc(s.Input.Wants, names) && !slices.ContainsFunc(wanted[i].wants, names) {
			moving = append(moving, p.MappingKey())
		}
	}
	if moving == nil {
		return nil
	}
	return []step{onExisting(service, moving)}
}
