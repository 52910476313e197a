package nginx

import (
	"maps"
	"slices"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

func (r *reader) pinParents() []string { return append(r.servicePath(), "nodePorts") }

func (r *reader) pinPath(protocol ports.Protocol) []string {
	return append(r.pinParents(), string(protocol))
}

func (r *reader) readPortMaps() {
	for _, protocol := range ports.Protocols() {
		r.noteDuplicateParents([]string{string(protocol)}, false)
		r.noteDuplicateParents(r.pinPath(protocol), true)
		r.maps.Read(r.values.Get(string(protocol)), string(protocol), protocol)
	}
	r.in.Pins = r.readPins(r.pinParents())
}

func (r *reader) readPins(parents []string) map[ports.Key]ingress.Pin {
	pins := map[ports.Key]ingress.Pin{}
	for _, protocol := range ports.Protocols() {
		path := append(slices.Clone(parents), string(protocol))
		maps.Copy(pins, r.maps.Pins(r.values.Get(path...), strings.Join(path, "."), protocol))
	}
	return pins
}

// noteDuplicateParents notes a key that is listed twice on the way to a map, and so hides entries.
func (r *reader) noteDuplicateParents(path []string, ofPin bool) {
	path = slices.Concat(r.Own.Path, path)
	for i, key := range path {
		n := r.Own.Base.Get(path[:i+1]...)
		at := n.Key().Position()
		if n.DuplicateLine() != 0 && !slices.ContainsFunc(r.in.InvalidKeys, func(o ingress.InvalidKey) bool { return o.At == at && o.Text == key }) {
			r.in.InvalidKeys = append(r.in.InvalidKeys, ingress.InvalidKey{
				Problem: ingress.DuplicateParent, Map: strings.Join(path[:i], "."), Text: key, OfPin: ofPin, At: at,
			})
		}
	}
}
