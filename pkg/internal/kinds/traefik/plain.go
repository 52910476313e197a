package traefik

import (
	"cmp"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

var (
	addressSetting = regexp.MustCompile(`(?i)^(?:--|TRAEFIK_)entrypoints[._](.+)[._]address$`)
	addressValue   = regexp.MustCompile(`(?i)^(.*):(\d+)(?:/(tcp|udp))?$`)
)

// listens returns the entry points of a Traefik that plain manifests install: those of its arguments, of its
// environment, and of a YAML file in a ConfigMap that the pod mounts.
func listens(cluster *deploy.Cluster, namespace string, pod *yamledit.Node) []ingress.Listener {
	var all []ingress.Listener
	add := func(name, address string, at *yamledit.Node) {
		match := addressValue.FindStringSubmatch(address)
		if match == nil {
			// A variable hides the number.
			all = append(all, ingress.Listener{ServicePort: ingress.ServicePort{Name: name, At: at.Position()}})
			return
		}
		if ip, _ := netip.ParseAddr(strings.Trim(match[1], "[]")); ip.IsLoopback() || match[1] == "localhost" {
			return
		}
		p := ingress.ServicePort{Name: name, At: at.Position()}
		p.Protocol = ports.Protocol(strings.ToLower(cmp.Or(match[3], "tcp")))
		p.Port, _ = ports.AsPort(match[2])
		all = append(all, ingress.Listener{ServicePort: p, Routes: plainRoutes(cluster, p)})
	}
	addSetting := func(setting, address string, at *yamledit.Node) {
		if match := addressSetting.FindStringSubmatch(setting); match != nil {
			add(match[1], address, at)
		}
	}
	containers := slices.DeleteFunc(slices.Clone(pod.Get("containers").Items()), func(c *yamledit.Node) bool {
		return !strings.Contains(path.Base(c.Get("image").Text()), chartName)
	})
	if len(containers) == 0 {
		return nil
	}
	for _, c := range containers {
		arguments := slices.Concat(c.Get("command").Items(), c.Get("args").Items())
		for i, argument := range arguments {
			setting, address, joined := strings.Cut(argument.Text(), "=")
			if !joined && i+1 < len(arguments) {
				address = arguments[i+1].Text()
			}
			addSetting(setting, address, argument)
		}
		for _, variable := range c.Get("env").Items() {
			addSetting(variable.Get("name").Text(), variable.Get("value").Text(), variable)
		}
	}
	for _, volume := range pod.Get("volumes").Items() {
		o := cluster.Find("ConfigMap", namespace, volume.Get("configMap", "name").Text())
		if o == nil {
			continue
		}
		for _, file := range []string{"traefik.yaml", "traefik.yml"} {
			config, _, _ := o.Data(file) // a file that is not there has no entry points
			for _, e := range cmp.Or(config.Get("entryPoints"), config.Get("entrypoints")).Entries() {
				add(e.Key.Text(), e.Value.Get("address").Text(), e.Key)
			}
		}
	}
	return all
}

// plainRoutes returns where the routes that name an entry point send its traffic.
func plainRoutes(cluster *deploy.Cluster, entryPoint ingress.ServicePort) []ingress.ListenerRoute {
	var all []ingress.ListenerRoute
	for _, o := range cluster.Objects(routeKind(entryPoint.Protocol)) {
		spec := o.Doc().Get("spec")
		names := func(n *yamledit.Node) bool { return strings.EqualFold(n.Text(), entryPoint.Name) }
		if !slices.ContainsFunc(spec.Get("entryPoints").Items(), names) {
			continue
		}
		for _, item := range spec.Get("routes").Items() {
			rule := readRule(item)
			if rule.catchAll {
				rule.hosts = []string{""}
			}
			for _, service := range item.Get("services").Items() {
				target := ports.Target{
					Namespace: cmp.Or(service.Get("namespace").Text(), o.Namespace, "default"),
					Service:   service.Get("name").Text(), Port: service.Get("port").Text(),
				}
				for _, host := range rule.hosts {
					all = append(all, ingress.ListenerRoute{Host: host, Target: target, At: service.Position()})
				}
			}
		}
	}
	return all
}
