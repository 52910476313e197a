package expose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const (
	annotation = "portctl/expose"
	kubermatic = "nodeport-proxy.k8s.io/expose"
	pickHint   = `write "true", or ports by name or number with an optional public port, as in "dns=53,metrics"`
)

// service reads a Service's annotations. portctl's own beats Kubermatic's.
func (in *Input) service(doc *yamledit.Node) error {
	list := doc.Get("spec", "ports").Items()
	for _, port := range list {
		if nodePort, ok := ports.AsPort(port.Get("nodePort").Text()); ok {
			in.NodePorts = append(in.NodePorts, nodePort)
		}
	}
	annotations := doc.Get("metadata", "annotations")
	if n := annotations.Get(annotation); n != nil {
		return in.exposeNamed(doc, n, list)
	}
	for _, name := range []string{kubermatic, kubermatic + "-namespaced"} {
		if n := annotations.Get(name); n != nil && n.Text() != "" && n.Text() != "false" {
			return in.kubermatic(doc, name, n, list)
		}
	}
	return nil
}

func (in *Input) exposeNamed(doc, n *yamledit.Node, list []*yamledit.Node) error {
	picks := strings.Split(n.Text(), ",")
	switch strings.ToLower(strings.TrimSpace(n.Text())) {
	case "false":
		return nil
	case "true":
		if len(list) == 0 {
			return in.errorAt(n, "the Service has no ports to expose").WithHint("add spec.ports, or remove the annotation")
		}
		return in.exposeAll(doc, list, Want{})
	}
	for _, pick := range picks {
		name, public, hasPublic := strings.Cut(pick, "=")
		name = strings.TrimSpace(name)
		matching := slices.DeleteFunc(slices.Clone(list), func(port *yamledit.Node) bool {
			return name == "" || port.Get("name").Text() != name && port.Get("port").Text() != name
		})
		if len(matching) == 0 {
			return in.errorAt(n, "%s names %q, and the Service has no such port", annotation, name).WithHint(pickHint)
		}
		var want Want
		if hasPublic {
			var err error
			if want.Port, err = publicPort(strings.TrimSpace(public)); err != nil {
				return in.locate(n, err)
			}
		}
		if err := in.exposeAll(doc, matching, want); err != nil {
			return err
		}
	}
	return nil
}

func (in *Input) kubermatic(doc *yamledit.Node, name string, n *yamledit.Node, list []*yamledit.Node) error {
	for mode := range strings.SplitSeq(n.Text(), ",") {
		switch mode = strings.TrimSpace(mode); mode {
		case "true", "NodePort":
		case "SNI", "Tunneling":
			return in.errorAt(n, "%s asks for %s, which shares one port among Services; portctl gives each its own", name, mode).
				WithHint("set it to NodePort, or add %s: \"false\" to leave this Service to nodeport-proxy", annotation)
		default:
			return in.errorAt(n, "%s has the unknown value %q", name, mode).WithHint(`write "true" or NodePort`)
		}
	}
	for _, port := range list {
		if protocol := cmp.Or(port.Get("protocol").Text(), "TCP"); protocol != "TCP" {
			in.Notes = append(in.Notes, fmt.Sprintf("%s:%d: left out a %s port: %s covers only TCP", in.file, port.Line(), protocol, name))
			continue
		}
		nodePort, _ := ports.AsPort(port.Get("nodePort").Text())
		if err := in.exposeAll(doc, []*yamledit.Node{port}, Want{ServiceNodePort: nodePort}); err != nil {
			return err
		}
	}
	return nil
}

// exposeAll adds a want for each port. Targets go by number, which a Gateway needs too.
func (in *Input) exposeAll(doc *yamledit.Node, list []*yamledit.Node, want Want) error {
	name := doc.Get("metadata", "name").Text()
	namespace := cmp.Or(doc.Get("metadata", "namespace").Text(), in.namespace)
	if namespace == "" {
		return in.errorAt(doc, "the Service %q has no namespace", name).WithHint("pass --namespace, or set metadata.namespace")
	}
	for _, port := range list {
		number, err := ports.ParsePort(port.Get("port").Text())
		if err != nil {
			return in.locate(port, err)
		}
		if want.Protocol, err = ports.ParseProtocol(cmp.Or(port.Get("protocol").Text(), "TCP")); err != nil {
			return in.errorAt(port, "port %d is %s, and an ingress carries only TCP and UDP", number, port.Get("protocol").Text()).
				WithHint("name the other ports in %s", annotation)
		}
		if want.Target, err = ports.ParseTarget(fmt.Sprintf("%s/%s:%d", namespace, name, number)); err != nil {
			return in.locate(doc, err)
		}
		want.File, want.Line = in.file, port.Line()
		in.Wants = append(in.Wants, want)
	}
	return nil
}
