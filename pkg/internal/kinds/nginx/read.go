package nginx

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// reader turns one release's values into an ingress.
type reader struct {
	home
	chart.Traits
	in                 *ingress.Ingress
	values, controller *yamledit.Node
	// unquoted are the paths, from the values, of the port keys that need quotes.
	unquoted [][]string
}

func (h home) load(files ingress.Files, name, valuesPath string) (*ingress.Ingress, error) {
	r := &reader{home: h, Traits: h.traits, in: &ingress.Ingress{
		Object: h.object, Position: fault.Position{File: name, Line: h.line}, Unseen: h.unseen, Fragment: h.patchOnly.What != "",
		Mappings: map[ports.Key]ingress.Mapping{}, Pins: map[ports.Key]ingress.Pin{},
		Sealed: files.Sealed(name),
	}}
	r.in.Driver, r.misplaced, r.Overrides = r, slices.Clone(h.misplaced), slices.Clone(h.traits.Overrides)
	if err := r.locate(valuesPath); err != nil {
		return nil, err
	}
	if err := r.checkShape(); err != nil {
		return nil, cmp.Or(r.in.Sealed, err)
	}
	r.controller = r.values.Get("controller")
	r.readPortMaps()
	r.readService()
	r.readOwnPorts()
	r.readConfigMapFlags()
	r.readTraits()
	for _, o := range r.Overrides {
		r.in.Avoid = append(r.in.Avoid, o.Key.Port)
	}
	if s := h.patchOnly; s.What != "" {
		report := ingress.Report{At: r.in.Position}
		report.Add(chart.PatchOnly, ingress.Warning, s.At, "", "%s %s; portctl sees only the ports and settings here", h.object, s.What).
			WithHint("make sure that the chart is ingress-nginx and that no other file gives it ports, or give --file the release itself")
		r.in.Caveats = report.Findings
	}
	return r.in, nil
}

// locate finds the values, and leaves base and path where edits to them start.
func (r *reader) locate(valuesPath string) error {
	if err := r.requireMaps(r.base, r.path[:max(0, len(r.path)-1)]); err != nil {
		return err
	}
	if text := r.base.Get(r.path...); r.embedded && text != nil {
		root, err := text.Embedded()
		if err != nil && strings.Contains(text.Text(), "{{") {
			return repofiles.Template(text.Position())
		}
		if err != nil {
			return cmp.Or(r.in.Sealed, err)
		}
		r.base, r.path, r.embedded = root, nil, false
	}
	var below []string
	if valuesPath != "" {
		below = strings.Split(valuesPath, ".")
	} else if r.umbrella && r.base.Get(r.path...).Get(chartName) != nil {
		below = []string{chartName}
	}
	r.path = slices.Concat(r.path, below)
	r.values = r.base.Get(r.path...)
	if valuesPath != "" && r.values == nil {
		return fault.New(fault.BadFile, "the values have no key %q", valuesPath).At(r.in.File, r.line).
			WithHint("give --values-path the keys that lead to ingress-nginx's values, or add that key to the file")
	}
	if !r.evident && isF5(r.values) {
		return fault.From(anotherChart(r.object, "nginx-ingress")).At(r.in.File, r.values.Line())
	}
	return nil
}

// checkShape requires maps wherever portctl reads or writes entries.
func (r *reader) checkShape() error {
	for _, protocol := range ports.Protocols() {
		for _, path := range [][]string{{string(protocol)}, pinPath(protocol)} {
			if err := r.requireMaps(r.base, slices.Concat(r.path, path)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) requireMaps(n *yamledit.Node, path []string) error {
	for i := 0; n.Kind() != yamledit.Missing && n.Kind() != yamledit.Null; i++ {
		if n.Kind() != yamledit.Map {
			name := cmp.Or(strings.Join(path[:i], "."), "the top of the values")
			return fault.New(fault.BadFile, "%s is not a map", name).At(r.in.File, n.Line()).
				WithHint(`make it a map, or {} if it has no entries; a port map looks like tcp: {"53": dns/coredns:53}`)
		}
		// YAML reads {{ x }} as a map whose key is a map.
		if entries := n.Entries(); len(entries) == 1 && entries[0].Key.Kind() == yamledit.Map {
			return repofiles.Template(n.Position())
		}
		if i == len(path) {
			break
		}
		n = n.Get(path[i])
	}
	return nil
}

func (r *reader) readTraits() {
	if n := r.controller.Get("hostNetwork"); isTrue(n) {
		r.in.OnHost = spot("controller.hostNetwork", n)
	} else if r.hostPorts() {
		r.in.OnHost = spot("controller.hostPort", r.controller.Get("hostPort", "enabled"))
	}
	if n := r.controller.Get("updateStrategy", "type"); n.Text() == "Recreate" {
		r.Recreate = spot("controller.updateStrategy.type", n)
	}
	for _, parent := range [][]string{{"controller"}, {"controller", "service"}} {
		for _, protocol := range ports.Protocols() {
			r.noteMisplaced(strings.Join(parent, ".")+"."+string(protocol), r.values.Get(parent...).Get(string(protocol)))
		}
	}
	if len(r.path) > 0 {
		for _, protocol := range ports.Protocols() {
			r.noteMisplaced(string(protocol)+" outside the chart's values", r.base.Get(r.path[:len(r.path)-1]...).Get(string(protocol)))
		}
	}
}

func (h *home) noteMisplaced(what string, n *yamledit.Node) {
	for _, e := range n.Entries() {
		if loosePort(e.Key.Text()) != 0 {
			h.misplaced = append(h.misplaced, spot(what, e.Key))
			return
		}
	}
}

func (r *reader) hostPorts() bool {
	return enabled(r.controller.Get("hostPort", "enabled"), r.rke2)
}

func spot(what string, n *yamledit.Node) ingress.Spot {
	return ingress.Spot{What: what, At: n.Position()}
}

func isTrue(n *yamledit.Node) bool { return enabled(n, false) }

// enabled reads a switch as Helm does, with YAML 1.1's words.
func enabled(n *yamledit.Node, otherwise bool) bool {
	switch strings.ToLower(n.Text()) {
	case "true", "yes", "on", "y":
		return true
	case "false", "no", "off", "n":
		return false
	}
	return otherwise
}
