package live

import (
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

func (v view) routed(k ports.Key) ingress.Verdict {
	m, routes := v.In.Mappings[k], v.routes[k]
	var best ingress.LiveRoute
	for _, r := range routes {
		if (!m.Known() || r.Leads(m.Target)) && (best.State != ingress.OK || v.leftover(k, best)) {
			best = r
		}
	}
	if rivals := v.rivals(k); len(rivals) > 0 {
		return v.contested(k, rivals[0])
	}
	switch {
	case best.State != "":
		return best.Verdict
	case len(routes) > 0:
		return ingress.Waiting.Because("%s sends it to %s, and not to %s", routes[0].What, routes[0].Target, m.Target).
			WithHint("if the commit is applied, something has changed the route since")
	case v.routesHidden != nil:
		return hidden(v.routesHidden)
	case m.Text == "":
		return ingress.Unknown.Because("neither the repo nor the cluster shows a route for it")
	}
	return ingress.Waiting.Because("the cluster has no route for %s", k).
		WithHint("make sure that the file with its route is deployed; see `portctl check`")
}

// leftover reports whether a route has a key for which the repo has another.
func (v view) leftover(k ports.Key, r ingress.LiveRoute) bool {
	isIt := func(o *manifest.Object) bool {
		return ports.IsTemplate(o.FullName()) || o.Name == r.ID.Name && (o.Namespace == "" || o.Namespace == r.ID.Namespace)
	}
	own := v.RouteObjects[k]
	return own != nil && !isIt(own) && !slices.ContainsFunc(v.In.Cluster.Objects(r.ID.Kind), isIt)
}

// rivals returns the routes that may get a mapping's connections in place of its own. No controller says which wins.
func (v view) rivals(k ports.Key) (found []ingress.LiveRoute) {
	own, m := v.RouteObjects[k], v.In.Mappings[k]
	if own == nil {
		return nil
	}
	for _, r := range v.routes[k] {
		isOwn := r.ID.Name == own.Name && r.ID.InNamespace(own.Namespace)
		elsewhere := m.Known() && !r.Leads(m.Target) && !r.Conditional && !isOwn && len(v.routes[k]) > 1
		if !r.Refused && (elsewhere || v.leftover(k, r)) {
			found = append(found, r)
		}
	}
	if k.Host != "" {
		return found
	}
	// A route for a server name takes its connections from one for all.
	for _, named := range v.unwritten() {
		if named.Host != "" && plain(named) == k && !v.routes[named][0].Refused {
			found = append(found, v.routes[named][0])
		}
	}
	return found
}

func (v view) contested(k ports.Key, rival ingress.LiveRoute) ingress.Verdict {
	verdict := ingress.Waiting.Because("%s has the port too, and may take its connections to %s", rival.What, rival.Target)
	if !v.leftover(k, rival) {
		return verdict.WithHint("keep one of the two routes; see `portctl check`")
	}
	verdict.Message += "; the repo lacks that route"
	return verdict.WithHint("if no deployer is about to prune it, delete it: %s", deleteCommand(rival.ID))
}

func (v view) unrouted(k ports.Key) ingress.Verdict {
	routes := v.routes[k]
	switch {
	case len(routes) > 0 && routes[0].ID.Name != "":
		return ingress.Waiting.Because("%s still has it", routes[0].What).
			WithHint("if the commit is applied, its deployer does not prune; delete it: %s", deleteCommand(routes[0].ID))
	case len(routes) > 0:
		return ingress.Waiting.Because("%s still has it", routes[0].What).
			WithHint("if the commit is applied, something else writes that entry; see `portctl status`")
	case v.routesHidden != nil:
		return hidden(v.routesHidden)
	}
	return ingress.OK.Because("the cluster has no route for it")
}

func deleteCommand(id manifest.ID) string {
	return "`kubectl -n " + id.Namespace + " delete " + strings.ToLower(id.Kind) + "." + id.Group + " " + id.Name + "`"
}
