package nginx

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/nginxconf"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// reader turns one release's values into an ingress, and is its driver.
type reader struct {
	*chart.Values
	in                 *ingress.Ingress
	values, controller *yamledit.Node
	// rke2 says that the chart is RKE2's build, which has other defaults.
	rke2 bool
	// internalOnly says that the internal Service is the only one, and so stands for the ingress's Service.
	internalOnly bool
	maps         nginxconf.PortMaps
	setup        nginxconf.Controller
	nodes        chart.Nodes
	misplaced    []ingress.Spot
}

func load(v *chart.Values) error {
	r := &reader{Values: v, in: v.In, values: v.Values, controller: v.Values.Get("controller"), rke2: strings.Contains(v.Chart.Name, "rke2-"+chartName)}
	r.in.Driver, r.maps = r, nginxconf.PortMaps{In: v.In, NeedsQuotes: chart.InManifest}
	r.internalOnly = !r.hasExternal() && r.hasInternal() && r.internalType() == ingress.TypeLoadBalancer
	if !v.Evident && r.isF5() {
		return chart.Another(r.in.Object, "nginx-ingress").In(r.values.Position())
	}
	for _, protocol := range ports.Protocols() {
		for _, path := range [][]string{{string(protocol)}, r.pinPath(protocol)} {
			if err := v.Own.RequireMaps(path...); err != nil {
				return err
			}
		}
	}
	r.readPortMaps()
	r.readService()
	r.readController()
	r.readOwnPorts()
	r.readOverrides()
	r.readDeployment()
	r.readMisplaced()
	r.nodes = chart.ReadNodes(v.Site, r.in)
	r.JoinReach()
	if helm.IsTrue(r.controller.Get("hostNetwork")) && !r.in.Service.IsExternal() {
		r.Pairs.Apply = manifest.ServerSide // no list of ports is in the way of a packet
	}
	r.in.Can = r.capabilities()
	return nil
}

// isF5 recognises the values of F5's chart, which also start with `controller`.
func (r *reader) isF5() bool {
	return slices.ContainsFunc([]string{"nginxplus", "enableCustomResources", "globalConfiguration", "appprotect"},
		func(key string) bool { return r.controller.Get(key) != nil })
}

func (r *reader) readController() {
	r.setup = nginxconf.Controller{Flags: r.controller.Get("extraArgs"), Config: r.controller.Get("config")}
	own := cmp.Or(r.values.Get("namespaceOverride").Text(), r.Namespace)
	// The chart puts extraArgs last, so they win.
	if flag := r.setup.Flags.Get("watch-namespace"); flag.Text() != "" {
		r.setup.Watch(chart.Spot("controller.extraArgs.watch-namespace", flag), flag.Text(), own)
	} else if scope := r.controller.Get("scope"); helm.IsTrue(scope.Get("enabled")) {
		r.setup.Watch(chart.Spot("controller.scope", scope.Get("enabled")), scope.Get("namespace").Text(), own)
	}
	r.setup.ReadPorts(r.in)
}

func (r *reader) readDeployment() {
	if n := r.controller.Get("hostNetwork"); helm.IsTrue(n) {
		r.in.OnHost = chart.Spot("controller.hostNetwork", n)
	} else if r.hostPorts() {
		r.in.OnHost = chart.Spot("controller.hostPort", r.controller.Get("hostPort", "enabled"))
	}
	if n := r.controller.Get("updateStrategy", "type"); n.Text() == "Recreate" {
		r.Recreate = chart.Spot("controller.updateStrategy.type", n)
	}
	strategy := r.controller.Get("updateStrategy")
	isDaemonSet := r.controller.Get("kind").Text() == "DaemonSet" || r.rke2 && r.controller.Get("kind") == nil
	if isDaemonSet && r.in.OnHost.What != "" && chart.WaitsForOwnPorts(strategy, "0") {
		r.StuckRollout = chart.Spot("controller.updateStrategy", strategy)
	}
}

// readMisplaced notes port maps where the chart does not look.
func (r *reader) readMisplaced() {
	note := func(what string, n *yamledit.Node) {
		entries := n.Entries()
		if i := slices.IndexFunc(entries, func(e yamledit.Entry) bool { return nginxconf.LoosePort(e.Key.Text()) != 0 }); i >= 0 {
			r.misplaced = append(r.misplaced, chart.Spot(what, entries[i].Key))
		}
	}
	for _, protocol := range ports.Protocols() {
		name := string(protocol)
		note("controller."+name, r.controller.Get(name))
		note("controller.service."+name, r.controller.Get("service", name))
		note(name+" in helm.values, which valuesObject replaces,", r.Ignored.Get(name))
		if path := r.Own.Path; len(path) > 0 && r.Own.Host == nil {
			note(name+" outside the chart's values", r.Own.Base.Get(path[:len(path)-1]...).Get(name))
		}
	}
}

func (r *reader) hostPorts() bool {
	return helm.Enabled(r.controller.Get("hostPort", "enabled"), r.rke2)
}
