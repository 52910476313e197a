package configmap

import (
	"cmp"
	"errors"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/nginxconf"
	"portctl/pkg/internal/ports"
)

const (
	portNotOpen      = "port-not-open"
	controllerUnseen = "controller-unseen"
)

// reportClosed reports the entries that markClosed found. lacks is a subject and a verb.
func reportClosed(in *ingress.Ingress, lacks string, r *ingress.Report) {
	closed := slices.DeleteFunc(ingress.Sorted(in.Mappings), func(k ports.Key) bool { return !in.Mappings[k].Partial || !in.Mappings[k].Known() })
	if len(closed) > 0 {
		m := in.Mappings[closed[0]]
		r.Add(portNotOpen, ingress.Warning, m.At, "", "%s %s, so no client reaches it", lacks, nginxconf.NameKeys(closed)).
			WithHint("map it again to open it, as in `portctl map %s %s`, or unmap it", closed[0], m.Text)
	}
}

func unseenCaveat(in *ingress.Ingress, id manifest.ID) []ingress.Finding {
	r := ingress.Report{At: in.Position}
	r.Add(controllerUnseen, ingress.Warning, in.Position, "", "nothing in the repo shows that a controller reads the %s", id).
		WithHint("make sure that ingress-nginx runs with `--%s-configmap=%s`; the project's own manifests lack that flag", id.Name, id.FullName())
	return r.Findings
}

// Check implements ingress.Driver.
func (p *plain) Check(in *ingress.Ingress, r *ingress.Report) {
	p.setup.Check(in, r)
	p.nodes.Check(in, r)
	reportClosed(in, "the controller's Service does not have", r)
}

// CheckChange implements ingress.Driver. It says what remains to be done where the Service is not in the repo.
func (p *plain) CheckChange(before, after *ingress.Ingress, d ingress.Delta, r *ingress.Report) {
	p.setup.CheckChange(before, after, d, r)
	if len(p.serving) > 0 && (after.Service.IsExternal() || after.OnHost.What == "") {
		pairs := chart.Pairs{
			Apply: cmp.Or(p.serving[0].object, first(p.maps)).Delivery().Apply,
			Hint:  "apply the Service on the server's side (Argo CD: ServerSideApply=true; kubectl: --server-side)",
		}
		pairs.CheckChange(after, chart.EachMapping(after, d), r)
	}
	// Admit is not asked about a target that stays the same.
	for _, k := range d.Retargeted {
		if err := p.Admit(k, after.Mappings[k]); err != nil && before.Mappings[k].Partial {
			cause := fault.From(err)
			r.Add(portNotOpen, ingress.Error, fault.Position{File: cause.File, Line: cause.Line}, k, "%v", errors.Unwrap(cause)).WithHint("%s", cause.Hint)
			break
		}
	}
	if len(p.serving) > 0 || after.OnHost.What != "" {
		return
	}
	if added := slices.DeleteFunc(slices.Clone(d.Added), p.isOpen); len(added) > 0 {
		k := added[0]
		r.Add(portNotOpen, ingress.Warning, after.Position, "", "the controller's Service is not in this repo, so %s still has to be opened on it", nginxconf.NameKeys(added)).
			WithHint("give that Service the port {name: %s, port: %d, protocol: %s}, or the pods a hostPort",
				portName(k), k.Port, k.Protocol.Upper())
	}
	if len(d.Removed) > 0 {
		r.Notes = append(r.Notes, "the controller's Service is not in this repo, so close "+nginxconf.NameKeys(d.Removed)+" on it yourself")
	}
}
