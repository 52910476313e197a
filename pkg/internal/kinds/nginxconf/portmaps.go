package nginxconf

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// PortMaps reads maps from ports to targets into an ingress.
type PortMaps struct {
	In *ingress.Ingress
	// NeedsQuotes reports whether a written key fails a build unless it is a string.
	NeedsQuotes func(key *yamledit.Node) bool
	// unquoted are the keys that do.
	unquoted []*yamledit.Node
}

// Read adds the mappings of one protocol. The map's name is for messages.
func (p *PortMaps) Read(n *yamledit.Node, name string, protocol ports.Protocol) {
	for _, e := range p.entries(n, name, protocol, false) {
		m := readMapping(e.value, e.at)
		if written := e.value.Key().Written().Text(); ports.IsTemplate(written) {
			m.Variable = written
		}
		p.In.Mappings[e.key] = m
	}
}

// Pins returns the node ports that a map of one protocol holds.
func (p *PortMaps) Pins(n *yamledit.Node, name string, protocol ports.Protocol) map[ports.Key]ingress.Pin {
	pins := map[ports.Key]ingress.Pin{}
	for _, e := range p.entries(n, name, protocol, true) {
		if pin, ok := readPin(e.value, e.at); ok {
			pins[e.key] = pin
		}
	}
	return pins
}

// Fixes describes what Fix does.
func (p *PortMaps) Fixes() []string {
	if len(p.unquoted) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("quote port keys: %d", len(p.unquoted))}
}

// Fix quotes the keys that need it.
func (p *PortMaps) Fix(changes *repofiles.Changes) {
	for _, key := range p.unquoted {
		changes.Of(key).QuoteKey(key.Parent(), []string{key.Text()})
	}
}

type entry struct {
	key   ports.Key
	value *yamledit.Node
	at    fault.Position
}

// entries returns a map's entries whose keys are ports, and notes every key that is odd.
func (p *PortMaps) entries(n *yamledit.Node, name string, protocol ports.Protocol, ofPin bool) []entry {
	all := n.Entries()
	out := make([]entry, 0, len(all))
	seen := make(map[ports.Port]int, len(all))
	note := func(problem ingress.KeyProblem, key *yamledit.Node) {
		p.In.InvalidKeys = append(p.In.InvalidKeys, ingress.InvalidKey{
			Problem: problem, Map: name, Text: key.Text(), OfPin: ofPin, At: key.Position(),
			Key: ports.Key{Protocol: protocol, Port: LoosePort(key.Text())},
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
		if key := e.Key.Written(); key.Kind() == yamledit.Scalar && !key.IsString() && p.NeedsQuotes(key) {
			note(ingress.UnquotedKey, e.Key)
			unquoted = append(unquoted, key)
		}
		out = append(out, entry{ports.Key{Protocol: protocol, Port: port}, e.Value, e.Key.Position()})
	}
	for _, key := range unquoted {
		// Which of two entries is meant is not ours to say.
		if seen[LoosePort(key.Text())] == 1 {
			p.unquoted = append(p.unquoted, key)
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
		m.Mapping, err = ports.ReadMapping(m.Text)
	default:
		m.Unparsed = m.Text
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

// LoosePort returns the port that a key such as "053" or "53/tcp" was meant to be, or zero.
func LoosePort(text string) ports.Port {
	digits, _, _ := strings.Cut(strings.TrimSpace(text), "/")
	port, _ := ports.AsPort(strings.TrimLeft(digits, "+0"))
	return port
}
