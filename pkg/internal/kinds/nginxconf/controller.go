// Package nginxconf is how ingress-nginx is set up, whether its mappings are in values or in ConfigMaps.
package nginxconf

import (
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const (
	streamSnippet = "stream-snippet"
	outOfScope    = "out-of-scope"
)

// TrustSetting names the peers whose PROXY header the controller believes. By default that is everybody.
const TrustSetting = "proxy-real-ip-cidr"

// Controller is how the controller is set up, whether by the chart or by plain manifests.
type Controller struct {
	// Flags maps the names of its flags to their values, and Config is the data of its main ConfigMap.
	Flags, Config *yamledit.Node
	// Scope is the setting that keeps it to the namespace Watched. Watched is empty where it is not known.
	Scope   ingress.Spot
	Watched string
}

// ReadPorts notes the ports that the controller skips or already listens on, and whom it trusts.
// Call it once the mappings are read.
func (c Controller) ReadPorts(in *ingress.Ingress) {
	flags := []struct {
		name string
		port ports.Port
	}{
		{"http-port", 80}, {"https-port", 443}, {"ssl-passthrough-proxy-port", 442}, {"default-server-port", 8181},
		{"profiler-port", 10245}, {"status-port", 10246}, {"stream-port", 10247}, {"healthz-port", 10254},
	}
	for _, flag := range flags {
		n := c.Flags.Get(flag.name)
		in.Own = append(in.Own, ingress.OwnPort{Port: chart.Port(n, flag.port), What: "the controller's " + flag.name, At: n.Position()})
	}
	in.Trusts = ports.ReadSources(c.Config.Get(TrustSetting).Text())
	for _, name := range []string{"whitelist-source-range", "allowlist-source-range"} {
		if n := c.Config.Get(name); !ports.ReadSources(n.Text()).Open() {
			in.WebList = chart.Spot(name, n)
		}
	}
	at := c.Config.Get(streamSnippet).Position()
	for _, k := range c.listens() {
		in.Take(k, "a port that the stream-snippet at "+at.String()+" listens on", at)
	}
}

// listens returns what the listen directives of the stream-snippet name.
func (c Controller) listens() []ports.Key {
	text := c.Config.Get(streamSnippet).Text()
	if text == "" {
		return nil
	}
	var keys []ports.Key
	text = regexp.MustCompile(`(?m)(^|[\s;{}])#.*`).ReplaceAllString(text, "$1")
	for _, directive := range strings.FieldsFunc(text, func(r rune) bool { return r == ';' || r == '{' || r == '}' }) {
		words := strings.Fields(directive)
		if len(words) < 2 || words[0] != "listen" || strings.HasPrefix(words[1], "unix:") {
			continue
		}
		protocol, address := ports.TCP, strings.Trim(words[1], `"'`)
		if slices.Contains(words, "udp") {
			protocol = ports.UDP
		}
		if numbers, err := ports.ParseRange(address[strings.LastIndex(address, ":")+1:]); err == nil {
			for p := range numbers.All() {
				keys = append(keys, ports.Key{Protocol: protocol, Port: p})
			}
		}
	}
	slices.SortFunc(keys, ports.Key.Compare)
	return slices.Compact(keys)
}

// Rules names the rules that Check reports.
func Rules() []string { return []string{streamSnippet, outOfScope} }

// Check reports the mappings that the controller cannot serve.
func (c Controller) Check(in *ingress.Ingress, r *ingress.Report) {
	// Someone may list a snippet's port in the map only to have it on the Service, with a target that does not exist.
	twice := slices.DeleteFunc(c.listens(), func(k ports.Key) bool {
		return !in.Mappings[k].Known() || slices.ContainsFunc(in.Own, func(o ingress.OwnPort) bool { return o.Takes(k) })
	})
	if len(twice) > 0 {
		r.Add(streamSnippet, ingress.Warning, c.Config.Get(streamSnippet).Position(), "",
			"the stream-snippet listens on the mapped %s; while such a target has endpoints, nginx rejects its whole configuration", NameKeys(twice)).
			WithHint("unmap it, or take it out of the snippet")
	}
	if c.Watched != "" {
		c.reportUnwatched(in, ingress.Sorted(in.Mappings), r)
	}
}

// CheckChange reports new targets out of scope, where older ones keep Check's finding from being new.
func (c Controller) CheckChange(before, after *ingress.Ingress, d ingress.Delta, r *ingress.Report) {
	if c.Watched != "" && len(c.unwatched(before, ingress.Sorted(before.Mappings))) > 0 {
		c.reportUnwatched(after, d.Written(), r)
	}
}

func (c Controller) unwatched(in *ingress.Ingress, keys []ports.Key) []ports.Key {
	return slices.DeleteFunc(keys, func(k ports.Key) bool {
		m := in.Mappings[k]
		return !m.Known() || m.Target.Namespace == c.Watched
	})
}

func (c Controller) reportUnwatched(in *ingress.Ingress, keys []ports.Key, r *ingress.Report) {
	if keys = c.unwatched(in, keys); len(keys) > 0 {
		r.Add(outOfScope, ingress.Warning, c.Scope.At, "", "%s keeps the controller to the namespace %s, so it will not find the target of %s", c.Scope.What, c.Watched, NameKeys(keys)).
			WithHint("choose a Service in %s, or remove %s", c.Watched, c.Scope.What)
	}
}

// Watch sets the scope. An empty value, or the pod's own variable, means the controller's namespace.
func (c *Controller) Watch(setting ingress.Spot, value, own string) {
	if value == "" || value == PodNamespace {
		value = own
	}
	if !strings.ContainsAny(value, "${") {
		c.Scope, c.Watched = setting, value
	}
}

// PodNamespace is how the controller's flags name the namespace that it runs in.
const PodNamespace = "$(POD_NAMESPACE)"

// NameKeys writes keys as in "tcp 22,7000-7009 and udp 53".
func NameKeys(keys []ports.Key) string {
	var parts []string
	for _, protocol := range ports.Protocols() {
		var numbers []ports.Port
		for _, k := range keys {
			if k.Protocol == protocol {
				numbers = append(numbers, k.Port)
			}
		}
		if len(numbers) > 0 {
			parts = append(parts, string(protocol)+" "+ports.Join(numbers).String())
		}
	}
	return strings.Join(parts, " and ")
}
