package configmap

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/nginxconf"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// portMaps are the ConfigMaps of one ingress, which hold its targets.
type portMaps struct {
	nginxconf.PortMaps
	objects nginxconf.RawMaps
	target  ingress.Target
}

func readMaps(in *ingress.Ingress, objects nginxconf.RawMaps, target ingress.Target) *portMaps {
	m := &portMaps{nginxconf.PortMaps{In: in}, objects, target}
	for _, protocol := range ports.Protocols() {
		if o := objects[protocol]; o != nil {
			// Helm and kubectl take a bare number for a key, and Kustomize does not.
			kustomized := len(o.Via) > 0 || o.AppliedBy != nil && o.AppliedBy.Kind == "Kustomization"
			m.NeedsQuotes = func(key *yamledit.Node) bool { return kustomized && chart.InManifest(key) }
			m.Read(o.Doc().Get("data"), "the ConfigMap "+o.Name, protocol)
		}
	}
	return m
}

// entry returns the key's value, or nil.
func (m *portMaps) entry(k ports.Key) *yamledit.Node {
	if o := m.objects[k.Protocol]; o != nil {
		return o.Doc().Get("data", k.Port.String())
	}
	return nil
}

// markClosed flags the entries whose ports are not open, so that mapping one again opens it.
func (m *portMaps) markClosed(isOpen func(ports.Key) bool) {
	for k, mapping := range m.In.Mappings {
		if !isOpen(k) {
			mapping.Partial = true
			m.In.Mappings[k] = mapping
		}
	}
}

// writtenKey returns the key as the file has it, which may be a variable.
func (m *portMaps) writtenKey(k ports.Key) string {
	return cmp.Or(m.entry(k).Key().Written().Text(), k.Port.String())
}

func (m *portMaps) editable(protocol ports.Protocol) []manifest.ObjectLayer {
	o := m.objects[protocol]
	return slices.DeleteFunc(o.Layers(), func(l manifest.ObjectLayer) bool {
		return !isObject(l) || o.Templated || !m.target.MayEdit(l.Root.Position().File)
	})
}

// layerFor returns the document that a key's target goes to, or nil.
func (m *portMaps) layerFor(k ports.Key) *yamledit.Node {
	var best *yamledit.Node
	bestScore := 0
	for _, l := range m.editable(k.Protocol) {
		score := 1
		switch chosen := m.target.Layer.Is(layerOf(m.objects[k.Protocol].ID, l)); {
		case chosen && m.target.Named:
			score = 5
		case l.Root.Get("data", m.writtenKey(k)) != nil:
			score = 4
		case chosen:
			score = 3
		case l.Role == manifest.Definition || len(l.Root.Get("data").Entries()) > 0:
			score = 2
		}
		if score >= bestScore {
			best, bestScore = l.Root, score
		}
	}
	return best
}

func (m *portMaps) admit(k ports.Key) error {
	o := m.objects[k.Protocol]
	switch {
	case o == nil:
		return fault.New(fault.Refused, "the controller reads no ConfigMap of %s ports that is in this repo", k.Protocol.Upper()).In(m.In.Position).
			WithHint("add a ConfigMap %s beside this one, and give the controller the flag `--%s=%s/%[1]s`",
				usualName(k.Protocol), nginxconf.ConfigMapFlag(k.Protocol), cmp.Or(first(m.objects).Namespace, nginxconf.PodNamespace))
	case m.layerFor(k) == nil:
		return fault.New(fault.Refused, "the %s is generated, or other clusters get it too", o.ID).At(o.File(), 0).
			WithHint("write it as a manifest, give this cluster a patch of it, or name its file with --file to change all that get it")
	}
	return nil
}

func (m *portMaps) write(after *ingress.Ingress, d ingress.Delta, changes *repofiles.Changes) {
	for _, k := range d.Removed {
		if m.entry(k) == nil {
			continue
		}
		for _, l := range m.editable(k.Protocol) {
			if path := []string{"data", m.writtenKey(k)}; l.Root.Get(path...) != nil {
				changes.Of(l.Root).Delete(l.Root, path)
			}
		}
	}
	for _, k := range d.Written() {
		if text := after.Mappings[k].Text; m.objects[k.Protocol] != nil && m.entry(k).Text() != text {
			if root := m.layerFor(k); root != nil {
				changes.Of(root).Set(root, []string{"data", m.writtenKey(k)}, yamledit.String(text))
			}
		}
	}
	if after.Fix {
		m.Fix(changes)
	}
}
