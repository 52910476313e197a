package configmap

import (
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/nginxconf"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
)

// release is the driver for a chart that is pointed at ConfigMaps. Its tcp and udp values still open the ports.
type release struct {
	maps *portMaps
	// values is the ingress as the values alone describe it.
	values *ingress.Ingress
	// mayOpen says that the write may go to the values.
	mayOpen bool
}

func releaseCandidate(site *ingress.Site, r nginxconf.Release) *ingress.Candidate {
	c := newCandidate(site, r.Maps)
	c.Evident, c.Guess, c.ValuesPath = r.Evident, r.Guess, r.ValuesPath
	// The release's layers come last and one still defines it, so that a state file which it has stays in use.
	for _, l := range r.Layers {
		l.HasPorts = false
		c.Layers = append(c.Layers, l)
	}
	c.Load = func(target ingress.Target) (*ingress.Ingress, error) {
		own, mayOpen := valuesTarget(r.Candidate, target)
		values, err := r.Load(own)
		if err != nil {
			return nil, err
		}
		in := values.Clone()
		in.Object, in.Position = target.Layer.Object, target.Layer.Position
		for k, m := range in.Mappings {
			if r.Maps[k.Protocol] != nil {
				in.Mappings[k] = ingress.Mapping{At: m.At}
			}
		}
		d := &release{readMaps(in, r.Maps, target), values, mayOpen}
		d.maps.markClosed(func(k ports.Key) bool { return values.Has(k) || strings.HasSuffix(in.OnHost.What, hostNetwork) })
		in.Driver = d
		in.Can.Fixes = slices.Concat(d.maps.Fixes(), values.Can.Fixes)
		in.Can.Observer, in.Can.NoTrustEdit = d.observer, !mayOpen
		return in, nil
	}
	return c
}

// valuesTarget returns where the release's values change, and whether the write may go there.
func valuesTarget(c *ingress.Candidate, target ingress.Target) (ingress.Target, bool) {
	if slices.ContainsFunc(c.Layers, target.Layer.Is) {
		return target, true
	}
	own, found := target, false
	own.Layer, own.Named = c.Home(), false
	for _, l := range c.Layers {
		if l.ReadOnly == "" && target.MayEdit(l.File) && (!found || l.HasPorts || l.Defines && !own.Layer.HasPorts) {
			own.Layer, found = l, true
		}
	}
	return own, found
}

// Admit implements ingress.Driver.
func (r *release) Admit(k ports.Key, _ ingress.Mapping) error {
	raw := r.maps.objects[k.Protocol] != nil
	if !r.mayOpen && (!raw || !r.values.Has(k)) {
		return fault.New(fault.Refused, "the values that would open %s cannot be edited, or other clusters get them too", k).In(r.values.Position).
			WithHint("give this cluster values of its own, or name that file with --file to change all that get it")
	}
	if raw {
		return r.maps.admit(k)
	}
	return nil
}

// Write implements ingress.Driver.
func (r *release) Write(after *ingress.Ingress, changes *repofiles.Changes) {
	d := ingress.Diff(r.maps.In, after)
	r.maps.write(after, d, changes)
	values := after.Clone()
	values.Mappings = r.values.Clone().Mappings
	for _, k := range d.Removed {
		delete(values.Mappings, k)
	}
	for _, k := range d.Written() {
		// The controller does not read this copy of the target. It follows along only where it was a true one.
		if r.maps.objects[k.Protocol] == nil || !r.values.Has(k) || r.mayOpen && r.values.Mappings[k].Text == r.maps.entry(k).Text() {
			values.Mappings[k] = after.Mappings[k]
		}
	}
	r.values.Driver.Write(values, changes)
}

// Check implements ingress.Driver.
func (r *release) Check(in *ingress.Ingress, report *ingress.Report) {
	r.values.Driver.Check(in, report)
	reportClosed(in, "the release's values do not list", report)
}

// CheckChange implements ingress.Driver.
func (r *release) CheckChange(before, after *ingress.Ingress, d ingress.Delta, report *ingress.Report) {
	r.values.Driver.CheckChange(before, after, d, report)
}
