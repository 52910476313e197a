package expose

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const (
	sniAnnotation = "portctl/sni"
	portMapping   = "nodeport-proxy.k8s.io/port-mapping"
	sniHint       = `write one server name, or a name for each port, as in "pg=db.example.com,admin=admin.example.com"`

	// The ports that server names share unless one is named. Kubermatic's clients dial the second.
	sniPort, kubermaticSNIPort ports.Port = 443, 6443
)

// named returns the ports that have a name or a number.
func named(list []*yamledit.Node, name string) []*yamledit.Node {
	return slices.DeleteFunc(slices.Clone(list), func(port *yamledit.Node) bool {
		return name == "" || port.Get("name").Text() != name && port.Get("port").Text() != name
	})
}

// addHosts gives the server names in portctl/sni to the Service's wants, which start at first.
func (in *Input) addHosts(n *yamledit.Node, list []*yamledit.Node, first int) error {
	wants := slices.Clone(in.Wants[first:])
	served := make([]bool, len(wants))
	in.Wants = in.Wants[:first]
	for item := range strings.SplitSeq(n.Text(), ",") {
		name, text, picks := strings.Cut(strings.TrimSpace(item), "=")
		if !picks {
			name, text = "", name
		}
		host, err := ports.ParseHost(strings.TrimSpace(text))
		if err != nil {
			return in.locate(n, err)
		}
		before := len(in.Wants)
		for i, want := range wants {
			isNamed := slices.ContainsFunc(named(list, strings.TrimSpace(name)), func(port *yamledit.Node) bool { return port.Get("port").Text() == want.Target.Port })
			if want.Protocol == ports.TCP && (isNamed || !picks) {
				want.Host, want.Port, served[i] = host, cmp.Or(want.Port, sniPort), true
				in.Wants = append(in.Wants, want)
			}
		}
		if count := len(in.Wants) - before; count != 1 {
			return in.errorAt(n, "%s must give %s to one exposed TCP port, and %d match", sniAnnotation, host, count).WithHint(sniHint)
		}
	}
	for i, want := range wants {
		if !served[i] {
			in.Wants = append(in.Wants, want)
		}
	}
	return nil
}

// kubermaticHosts reads the server names of Kubermatic's SNI mode. mode is the annotation that asks for it.
func (in *Input) kubermaticHosts(doc, mode *yamledit.Node, list []*yamledit.Node) error {
	n := doc.Get("metadata", "annotations", portMapping)
	var hosts map[string]string
	if err := json.Unmarshal([]byte(n.Text()), &hosts); err != nil || len(hosts) == 0 {
		return in.errorAt(cmp.Or(n, mode), "the Service asks for SNI, which needs %s with a server name for a port", portMapping).
			WithHint(`write it as JSON in a string: '{"pg": "db.example.com"}'`)
	}
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		host, err := ports.ParseHost(hosts[name])
		if err != nil {
			return in.locate(n, err)
		}
		matching := slices.DeleteFunc(slices.Clone(list), func(port *yamledit.Node) bool {
			return port.Get("name").Text() != name || cmp.Or(port.Get("protocol").Text(), "TCP") != "TCP"
		})
		if len(matching) == 0 {
			return in.errorAt(n, "%s names %q, and the Service has no TCP port of that name", portMapping, name).WithHint("use the name of a port in spec.ports")
		}
		if err := in.exposeAll(doc, matching, Want{Port: kubermaticSNIPort, Host: host}); err != nil {
			return err
		}
	}
	return nil
}
