package expose

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const entryHint = "an entry looks like {port: 53, protocol: tcp, target: dns/coredns:53}, and port may be auto"

// entry reads one item of a ports: list.
func (in *Input) entry(n *yamledit.Node) error {
	fields := []string{
		"port", "protocol", "status", "target", "nodePort", "owner", "sni", "sourceRanges", "trustProxy", "via", "ip",
		// `list` prints these too, and they ask for nothing.
		"key", "secret", "expiresAt", "handWritten", "cluster", "ingress", "file", "line", "chart",
		"ips", "scope",
	}
	if err := in.checkKeys(n); err != nil {
		return err
	}
	for _, e := range n.Entries() {
		name := e.Key.Text()
		if !slices.Contains(fields, name) {
			return in.errorAt(e.Key, "the field %q is unknown", name).WithHint(entryHint)
		}
		if isCollection(e.Value) && !slices.Contains([]string{"sourceRanges", "trustProxy", "ips"}, name) {
			return in.errorAt(e.Key, "the field %q takes a single value", name).WithHint(entryHint)
		}
	}
	switch status := n.Get("status").Text(); status {
	case "open", "reserved", "freed", "direct":
		return nil
	case "", "mapped":
	default:
		return in.errorAt(n.Get("status"), "%q is not a status", status).WithHint("leave the status out")
	}
	for _, name := range []string{"port", "protocol", "target"} {
		if n.Get(name).Text() == "" {
			return in.errorAt(n, "this entry has no %s", name).WithHint(entryHint)
		}
	}
	protocols, err := ports.ParseProtocols(n.Get("protocol").Text())
	if err != nil {
		return in.locate(n.Get("protocol"), err)
	}
	want := Want{Owner: n.Get("owner").Text(), File: in.file, Line: n.Line()}
	if want.Target, err = ports.ParseTarget(n.Get("target").Text()); err != nil {
		return in.locate(n.Get("target"), err)
	}
	ip := n.Get("ip")
	if ips := n.Get("ips").Items(); ip == nil && len(ips) == 1 && n.Get("via").Text() == viaService {
		ip = ips[0]
	}
	if want.ViaService, want.IP, err = in.way(n.Get("via"), ip); err != nil {
		return err
	}
	if want.Port, err = publicPort(n.Get("port").Text()); err != nil {
		return in.locate(n.Get("port"), err)
	}
	if want.NodePort, err = publicPort(cmp.Or(n.Get("nodePort").Text(), "auto")); err != nil {
		return in.locate(n.Get("nodePort"), err)
	}
	if want.Limits, err = in.limits(n.Get("sourceRanges"), n.Get("trustProxy")); err != nil {
		return err
	}
	if host := n.Get("sni"); host != nil {
		if want.Host, err = ports.ParseHost(host.Text()); err != nil {
			return in.locate(host, err)
		}
		if slices.Contains(protocols, ports.UDP) {
			return in.errorAt(host, "UDP has no server names").WithHint("set the protocol to tcp, or remove sni")
		}
	}
	if want.Target.Proxied() && !slices.Contains(protocols, ports.TCP) {
		return in.errorAt(n.Get("target"), "UDP has no PROXY protocol").WithHint("remove the suffix")
	}
	for _, protocol := range protocols {
		w := want
		w.Protocol, w.Target = protocol, want.Target.For(protocol)
		in.Wants = append(in.Wants, w)
	}
	return nil
}

// publicPort reads a number, or auto as zero.
func publicPort(text string) (ports.Port, error) {
	if text == "auto" {
		return 0, nil
	}
	return ports.ParsePort(text)
}
