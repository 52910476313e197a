package expose

import (
	"cmp"
	"fmt"
	"strings"

	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const (
	annotation = "portctl/expose"
	kubermatic = "nodeport-proxy.k8s.io/expose"
	placeHint  = `write portctl/expose: "true", with a space after the colon, under metadata.annotations of a Service of apiVersion v1`
	pickHint   = `write "true", or ports by name or number with an optional public port, as in "dns=53,metrics"`
)

func isAnnotation(key string) bool {
	return key == annotation || key == sniAnnotation || key == rangesAnnotation || key == viaAnnotation || key == ipAnnotation ||
		key == kubermatic || key == kubermatic+"-namespaced"
}

func isCollection(n *yamledit.Node) bool {
	return n.Kind() == yamledit.Map || n.Kind() == yamledit.List
}

// checkShape refuses a Service in which the annotations or the ports cannot be found.
func (in *Input) checkShape(doc *yamledit.Node) error {
	for _, part := range []struct {
		path  string
		kind  yamledit.Kind
		shape string
	}{
		{"metadata", yamledit.Map, "map"}, {"metadata.annotations", yamledit.Map, "map"},
		{"spec", yamledit.Map, "map"}, {"spec.ports", yamledit.List, "list"},
	} {
		n := doc.Get(strings.Split(part.path, ".")...)
		if k := n.Kind(); k != yamledit.Missing && k != yamledit.Null && k != part.kind {
			return in.errorAt(n, "the Service's %s is not a %s", part.path, part.shape).
				WithHint("a map has lines of `key: value`, with a space after the colon; only a list's items start with a dash")
		}
	}
	return in.requireName(doc, "Service")
}

// service reads a Service's annotations. portctl's own beats Kubermatic's.
func (in *Input) service(doc *yamledit.Node) error {
	if err := in.checkShape(doc); err != nil {
		return err
	}
	list := doc.Get("spec", "ports").Items()
	for _, port := range list {
		if nodePort, ok := ports.AsPort(port.Get("nodePort").Text()); ok {
			in.NodePorts = append(in.NodePorts, nodePort)
		}
	}
	annotations := doc.Get("metadata", "annotations")
	for _, e := range annotations.Entries() {
		if !isAnnotation(e.Key.Text()) {
			continue
		}
		if isCollection(e.Value) {
			return in.errorAt(e.Key, "%s takes a string", e.Key.Text()).WithHint(pickHint)
		}
		in.understood[e.Value] = true
		for _, shared := range sharedAnnotations(doc, e) {
			in.shared[shared] = true
		}
	}
	n, hosts := annotations.Get(annotation), annotations.Get(sniAnnotation)
	if n == nil && hosts != nil {
		return in.errorAt(hosts, "%s needs %s beside it", sniAnnotation, annotation).WithHint(pickHint)
	}
	if n != nil {
		first := len(in.Wants)
		if err := in.exposeNamed(doc, n, list); err != nil || hosts == nil || len(in.Wants) == first {
			return err
		}
		return in.addHosts(hosts, list, first)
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
			return in.noPortsError(n)
		}
		return in.exposeAll(doc, list, Want{})
	}
	for _, pick := range picks {
		name, public, hasPublic := strings.Cut(pick, "=")
		name = strings.TrimSpace(name)
		matching := named(list, name)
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
	ownPorts := false
	for mode := range strings.SplitSeq(n.Text(), ",") {
		switch mode = strings.TrimSpace(mode); mode {
		case "true", "NodePort":
			ownPorts = true
		case "SNI":
			if err := in.kubermaticHosts(doc, n, list); err != nil {
				return err
			}
		case "Tunneling":
			return in.errorAt(n, "%s asks for %s, which no ingress that portctl edits can do", name, mode).
				WithHint("set it to NodePort or SNI, or add %s: \"false\" to leave this Service to nodeport-proxy", annotation)
		default:
			return in.errorAt(n, "%s has the unknown value %q", name, mode).WithHint(`write "true", NodePort or SNI`)
		}
	}
	if !ownPorts {
		return nil
	}
	if len(list) == 0 {
		return in.noPortsError(n)
	}
	for _, port := range list {
		if protocol := cmp.Or(port.Get("protocol").Text(), "TCP"); protocol != "TCP" {
			if protocol != "UDP" && protocol != "SCTP" {
				return in.errorAt(port, "%q is not a protocol", protocol).WithHint("write TCP or UDP, in capitals")
			}
			in.note(port, "left out a %s port: %s covers only TCP", protocol, name)
			continue
		}
		nodePort, _ := ports.AsPort(port.Get("nodePort").Text())
		if err := in.exposeAll(doc, []*yamledit.Node{port}, Want{ServiceNodePort: nodePort}); err != nil {
			return err
		}
	}
	return nil
}

func (in *Input) noPortsError(at *yamledit.Node) error {
	return in.errorAt(at, "the Service has no ports to expose").WithHint("add spec.ports, or remove the annotation")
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
		annotations := doc.Get("metadata", "annotations")
		if want.ViaService, want.IP, err = in.way(annotations.Get(viaAnnotation), annotations.Get(ipAnnotation)); err != nil {
			return err
		}
		if want.Limits, err = in.limits(annotations.Get(rangesAnnotation), nil); err != nil {
			return err
		}
		want.File, want.Line = in.file, port.Line()
		in.Wants = append(in.Wants, want)
	}
	return nil
}
