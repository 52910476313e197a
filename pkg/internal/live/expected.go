package live

import (
	"context"
	"maps"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Expected is what the repo says that one cluster should have of one ingress.
type Expected struct {
	Name string
	In   *ingress.Ingress
	ingress.Observer
	// Ports are those to look for: mapped ones, and freed ones that should be gone.
	Ports []inventory.Port
	// Promised are the node ports that are kept for open and reserved numbers, with the row of each.
	Promised map[ports.Port]inventory.Port

	// made says that this run has written the ports.
	made   bool
	layers []ingress.Layer
}

// Same reports whether the two are one ingress, perhaps at different commits.
func (e Expected) Same(o Expected) bool {
	return e.Name == o.Name && e.In.Cluster.Name == o.In.Cluster.Name
}

// Agrees reports whether the two have a key alike: with the same target and node port, or not at all.
func (e Expected) Agrees(o Expected, k ports.Key) bool {
	plain := ports.Key{Protocol: k.Protocol, Port: k.Port}
	return e.In.Has(k) == o.In.Has(k) && e.In.Mappings[k].Mapping == o.In.Mappings[k].Mapping &&
		(!e.In.Has(k) || e.In.Pins[plain].NodePort == o.In.Pins[plain].NodePort)
}

// Expect returns every ingress that the flags leave, as each cluster should have it.
func Expect(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env) ([]Expected, []manifest.Unread, error) {
	files, err := repofiles.Open(ctx, snap)
	if err != nil {
		return nil, nil, err
	}
	return expect(files, where, env, true)
}

// expect fails where there is no ingress and one is required.
func expect(files *repofiles.Files, where workspace.Where, env workspace.Env, required bool) (
	all []Expected, unread []manifest.Unread, err error,
) {
	r, err := workspace.OpenRepo(files, where, env)
	if err != nil {
		return nil, nil, err
	}
	choices, err := r.Ingresses()
	if err != nil {
		return nil, nil, err
	}
	for _, c := range choices {
		switch w, err := r.Load(c); {
		case err == nil:
			if w.AsRead.In().Can.Observer != nil {
				all = append(all, expected(w))
			}
		case fault.From(err).Kind == fault.Failed || len(choices) == 1:
			return nil, nil, err
		default:
			unread = append(unread, manifest.UnreadFor(c.Layer.File, err))
		}
	}
	if len(choices) == 0 && required {
		_, _, err = r.Choices()
	}
	return all, unread, err
}

func expected(w *workspace.Workspace) Expected {
	c, in := w.AsRead.Sides[0].Reach[0], w.AsRead.In()
	e := Expected{Name: c.FullName(), In: in, Observer: in.Can.Observer(), Promised: map[ports.Port]inventory.Port{}, layers: c.Layers}
	for _, p := range report.Rows(w) {
		if p.Status == inventory.Mapped {
			e.Ports = append(e.Ports, p)
			continue
		}
		for _, k := range p.Port.Keys() {
			if pin := in.Pins[k].NodePort; pin != 0 {
				e.Promised[pin] = p
			} else if in.IsNodePort() {
				e.Promised[p.Port] = p
			}
		}
	}
	return e
}

// ExpectAfter returns what the clusters should have once a decision has landed. Its ports are those that
// the decision changes, and those that its result names.
func ExpectAfter(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env, d operation.Decision) ([]Expected, error) {
	files, err := repofiles.Open(ctx, snap)
	if err != nil {
		return nil, err
	}
	if d.Parts != nil {
		where = d.Source.Again
	}
	before, _, err := expect(files, where, env, false)
	if err != nil {
		return nil, err
	}
	after := before
	if len(d.Edits) > 0 {
		if after, _, err = expect(files.With(d.Edits...), where, env, false); err != nil {
			return nil, err
		}
	}
	// A Service of portctl's own goes with its last port, and has to leave the cluster too.
	for _, e := range before {
		if e.In.Can.OnRequest && !slices.ContainsFunc(after, e.Same) {
			e.In, e.Ports = e.In.Clone(), nil
			clear(e.In.Mappings)
			after = append(after, e)
		}
	}
	var all []Expected
	for _, e := range after {
		was := Expected{In: &ingress.Ingress{}}
		if i := slices.IndexFunc(before, e.Same); i >= 0 {
			was = before[i]
		}
		named := slices.ContainsFunc(e.layers, func(l ingress.Layer) bool { return l.File == d.Source.File && l.FullName() == d.Source.Name })
		var result []inventory.Port
		if named && len(d.Results) > 0 {
			result = d.Results[0].Ports
		}
		e.made = len(d.Edits) > 0
		if e = e.since(was, result); named || len(e.Ports) > 0 {
			all = append(all, e)
		}
	}
	return all, nil
}

// since keeps the ports that differ from an earlier commit's or are among a result's, and adds those that are gone.
func (e Expected) since(was Expected, result []inventory.Port) Expected {
	keys := map[ports.Key]bool{}
	for _, k := range slices.Concat(ingress.Sorted(e.In.Mappings), ingress.Sorted(was.In.Mappings)) {
		if !e.Agrees(was, k) {
			keys[k] = true
		}
	}
	for _, p := range result {
		if p.Protocol != "" {
			keys[p.MappingKey()] = true
			continue
		}
		// The row of a number that is back in the pool does not say which protocol it had.
		for _, k := range p.Port.Keys() {
			keys[k] = true
		}
	}
	routed := map[ports.Key]inventory.Port{}
	for _, p := range e.Ports {
		if k := p.MappingKey(); !e.In.Mappings[k].Unrouted {
			routed[k] = p
		}
	}
	e.Ports = nil
	for _, k := range ingress.Sorted(keys) {
		p, stays := routed[k]
		if !stays {
			p = inventory.Port{Port: k.Port, Protocol: k.Protocol, SNI: k.Host, Status: inventory.Freed, Cluster: e.In.Cluster.Name, Ingress: e.Name}
		}
		e.Ports = append(e.Ports, p)
	}
	// What applied a route also has to remove it.
	routes := map[ports.Key]*manifest.Object{}
	maps.Copy(routes, was.RouteObjects)
	maps.Copy(routes, e.RouteObjects)
	e.RouteObjects = routes
	return e
}
