package chart

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// Values is one release's values, to read into an ingress and to edit across their layers.
type Values struct {
	helm.Release
	Traits
	Pairs     Pairs
	Site      *ingress.Site
	Candidate *ingress.Candidate
	Target    ingress.Target
	// Own is the layer that takes new entries.
	Own helm.ValuesLayer
	In  *ingress.Ingress
	// Evident says that the files show which chart this is.
	Evident bool

	reached *applying
}

func (c Chart) load(site *ingress.Site, candidate *ingress.Candidate, m match, own helm.ValuesLayer, target ingress.Target) (*ingress.Ingress, error) {
	in := &ingress.Ingress{
		Object: target.Layer.Object, Position: target.Layer.Position, Cluster: site.Cluster, Fragment: m.doubt != "",
		Mappings: map[ports.Key]ingress.Mapping{}, Pins: map[ports.Key]ingress.Pin{}, Sealed: site.Files.Sealed(own.At.File),
	}
	v := &Values{Release: m.Release, Site: site, Candidate: candidate, Target: target, Own: own, In: in, Evident: m.evident}
	v.noteApply()
	if m.PreserveValues != nil {
		v.Traits.PreserveValues = Spot("spec.upgrade.preserveValues", m.PreserveValues)
	}
	for _, l := range m.Layers {
		if l.Err != nil {
			return nil, cmp.Or(in.Sealed, l.Err)
		}
	}
	if err := own.RequireMaps(); err != nil {
		return nil, cmp.Or(in.Sealed, err)
	}
	if len(m.Keys) > 0 && m.Values == nil && !m.evident {
		return nil, fault.New(fault.BadFile, "the values have no key %q", strings.Join(m.Keys, ".")).In(in.Position).
			WithHint("give --values-path the keys that lead to the chart's values, or add that key to the file")
	}
	report := ingress.Report{At: in.Position}
	for _, s := range slices.Concat(m.Unseen, m.PortPatches) {
		in.Unseen = append(in.Unseen, ingress.Spot{What: s.What, At: s.At})
		report.Add(ValuesFrom, ingress.Warning, s.At, s.What, "%s may define ports that portctl cannot see", s.What).
			WithHint("move any ports from there into this file, or keep draws off them with `portctl init --exclude PORT`")
	}
	if m.doubt != "" {
		at := cmp.Or(m.Object.Doc().Get("spec", "chartRef").Position(), m.Home().At)
		report.Add(PatchOnly, ingress.Warning, at, "", "%s %s; portctl sees only the ports and settings here", in.Object, m.doubt).
			WithHint("make sure that the chart is %s and that no other file gives it ports, or give --file the release itself", c.Name)
	}
	in.Caveats = report.Findings
	if err := c.Load(v); err != nil {
		return nil, cmp.Or(in.Sealed, err)
	}
	return in, nil
}

// Spot points a message at a node.
func Spot(what string, n *yamledit.Node) ingress.Spot {
	return ingress.Spot{What: what, At: n.Position()}
}

// Port returns the port that a value is, or else a default.
func Port(n *yamledit.Node, otherwise ports.Port) ports.Port {
	if port, ok := ports.AsPort(n.Text()); ok {
		return port
	}
	return otherwise
}

// Set queues a value. One that exists changes where it is written, if the write may go there.
func (v *Values) Set(changes *repofiles.Changes, value yamledit.Value, path ...string) {
	layer := v.Own
	for _, l := range v.editable() {
		if !v.Target.Named && !l.Frozen() && (l.Written().Get(path...) != nil || l.Written().Get(v.asWritten(path)...) != nil) {
			layer = l
		}
	}
	if written := v.asWritten(path); layer.Written().Get(written...) != nil {
		path = written
	}
	layer.Set(changes, value, path...)
}

// SetField queues a field of the map at the path, in the last layer that has that map, if the write may go there.
func (v *Values) SetField(changes *repofiles.Changes, field yamledit.Field, path ...string) {
	layer := v.Own
	for _, l := range v.editable() {
		if l.Written().Get(path...) != nil {
			layer = l
		}
	}
	layer.Set(changes, field.Value, append(slices.Clone(path), field.Key)...)
}

// Delete removes a value from each layer that has it, as far as the write may go.
func (v *Values) Delete(changes *repofiles.Changes, path ...string) {
	for _, l := range v.editable() {
		l.Delete(changes, path...)
		l.Delete(changes, v.asWritten(path)...)
	}
}

// DeleteEntries removes entries of the map at the path. Unless keep is set, a map goes with its last entry.
func (v *Values) DeleteEntries(changes *repofiles.Changes, names []string, keep bool, path ...string) {
	for _, l := range v.editable() {
		if entries := l.Written().Get(path...).Entries(); keep || len(entries) == 0 ||
			slices.ContainsFunc(entries, func(e yamledit.Entry) bool { return !slices.Contains(names, e.Key.Text()) }) {
			for _, name := range names {
				l.Delete(changes, append(slices.Clone(path), name)...)
			}
			continue
		}
		last := len(path)
		for last > 1 && len(l.Written().Get(path[:last-1]...).Entries()) == 1 {
			last--
		}
		l.Delete(changes, path[:last]...)
	}
}

// asWritten returns the path with its last key as the file has it, which may be a variable.
func (v *Values) asWritten(path []string) []string {
	last := len(path) - 1
	return append(slices.Clone(path[:last]), cmp.Or(v.Values.Get(path...).Key().Written().Text(), path[last]))
}

func (v *Values) editable() []helm.ValuesLayer {
	return slices.DeleteFunc(slices.Clone(v.Layers), func(l helm.ValuesLayer) bool { return l.Base == nil || !v.Target.MayEdit(l.At.File) })
}

// InManifest reports whether Kubernetes' tools read the node as part of an object, and not as text.
func InManifest(n *yamledit.Node) bool {
	for n = n.Written(); n.Parent() != nil; {
		n = n.Parent()
	}
	return n.Get("kind") != nil && n.Get("metadata") != nil
}
