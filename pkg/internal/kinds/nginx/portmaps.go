package nginx

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

func pinParents() []string { return []string{"controller", "service", "nodePorts"} }

func pinPath(protocol ports.Protocol) []string { return append(pinParents(), string(protocol)) }

func (r *reader) readPortMaps() {
	for _, protocol := range ports.Protocols() {
		r.noteDuplicateParents([]string{string(protocol)}, false)
		r.noteDuplicateParents(pinPath(protocol), true)
		for _, e := range r.entries([]string{string(protocol)}, protocol, false) {
			m := readMapping(e.value, e.at)
			if written := e.value.Key().Written().Text(); ports.IsTemplate(written) {
				m.Variable = written
			}
			r.in.Mappings[e.key] = m
		}
		for _, e := range r.entries(pinPath(protocol), protocol, true) {
			if pin, ok := readPin(e.value, e.at); ok {
				r.in.Pins[e.key] = pin
			}
		}
	}
}

// noteDuplicateParents notes a key that is listed twice on the way to a map, and so hides entries.
func (r *reader) noteDuplicateParents(path []string, ofPin bool) {
	path = slices.Concat(r.Own.Path, path)
	for i, key := range path {
		n := r.Own.Base.Get(path[:i+1]...)
		at := n.Key().Position()
		if n.DuplicateLine() != 0 && !slices.ContainsFunc(r.in.OddKeys, func(o ingress.OddKey) bool { return o.At == at && o.Text == key }) {
			r.in.OddKeys = append(r.in.OddKeys, ingress.OddKey{
				Problem: ingress.DuplicateParent, Map: strings.Join(path[:i], "."), Text: key, OfPin: ofPin, At: at,
			})
		}
	}
}

type entry struct {
	key   ports.Key
	value *yamledit.Node
	at    fault.Position
}

// entries returns a map's entries whose keys are ports, and notes every key that is odd.
func (r *reader) entries(path []string, protocol ports.Protocol, ofPin bool) []entry {
	all := r.values.Get(path...).Entries()
	out := make([]entry, 0, len(all))
	seen := make(map[ports.Port]int, len(all))
	note := func(problem ingress.KeyProblem, key *yamledit.Node) {
		r.in.OddKeys = append(r.in.OddKeys, ingress.OddKey{
			Problem: problem, Map: strings.Join(path, "."), Text: key.Text(), OfPin: ofPin, At: key.Position(),
			Key: ports.Key{Protocol: protocol, Port: loosePort(key.Text())},
		})
	}
	var unquoted []*yamledit.Node
	for _, e := range all {
		port, ok := ports.AsPort(e.Key.Text())
		if !ok {
			if ports.IsTemplate(e.Key.Text()) {
				note(ingress.TemplateKey, e.Key)
			} else {
				note(ingress.BadKey, e.Key)
			}
			continue
		}
		if seen[port]++; seen[port] > 1 {
			note(ingress.DuplicateKey, e.Key)
		}
		if key := e.Key.Written(); key.Kind() == yamledit.Scalar && !key.IsString() && chart.InManifest(key) {
			note(ingress.UnquotedKey, e.Key)
			unquoted = append(unquoted, key)
		}
		out = append(out, entry{ports.Key{Protocol: protocol, Port: port}, e.Value, e.Key.Position()})
	}
	for _, key := range unquoted {
		// Which of two entries is meant is not ours to say.
		if seen[loosePort(key.Text())] == 1 {
			r.unquoted = append(r.unquoted, key)
		}
	}
	return out
}

func readMapping(n *yamledit.Node, at fault.Position) ingress.Mapping {
	m := ingress.Mapping{Text: n.Text(), At: at}
	var err error
	switch {
	case n.Kind() == yamledit.Null:
		m.Text, err = "", errors.New("it is null, and the chart still renders a port for it")
	case n.Kind() != yamledit.Scalar:
		err = errors.New("it is not a string")
	case !opaque(m.Text):
		m.Target, err = ports.ReadTarget(m.Text)
	}
	if err != nil {
		m.Problem = err.Error()
	}
	return m
}

// readPin reports false for the values that the chart takes for no pin.
func readPin(n *yamledit.Node, at fault.Position) (ingress.Pin, bool) {
	if n.Kind() == yamledit.Null || n.Kind() == yamledit.Scalar && (n.Text() == "" || n.Text() == "0") {
		return ingress.Pin{}, false
	}
	pin := ingress.Pin{NodePort: chart.Port(n, 0), At: at}
	if pin.NodePort == 0 && !opaque(n.Text()) {
		pin.Malformed = strconv.Quote(n.Text())
	}
	return pin, true
}

// opaque reports a value whose real text is not in the file.
func opaque(text string) bool { return ports.IsTemplate(text) || strings.HasPrefix(text, "ENC[") }

// loosePort returns the port that a key such as "053" or "53/tcp" was meant to be, or zero.
func loosePort(text string) ports.Port {
	digits, _, _ := strings.Cut(strings.TrimSpace(text), "/")
	port, _ := ports.AsPort(strings.TrimLeft(digits, "+0"))
	return port
}
