package nginx

import (
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// Admit implements ingress.Driver. The chart can express every target.
func (*reader) Admit(ports.Key, ingress.Mapping) error { return nil }

// Write implements ingress.Driver.
func (r *reader) Write(after *ingress.Ingress, changes *repofiles.Changes) {
	d := ingress.Diff(r.in, after)
	for _, name := range d.Annotated {
		r.Set(changes, yamledit.String(after.Service.Annotations[name]), append(r.servicePath(), "annotations", name)...)
	}
	for _, k := range d.Unpinned {
		r.Delete(changes, append(r.pinPath(k.Protocol), k.Port.String())...)
	}
	for _, k := range d.Pinned {
		r.Set(changes, yamledit.Number(int(after.Pins[k].NodePort)), append(r.pinPath(k.Protocol), k.Port.String())...)
	}
	for _, k := range d.Removed {
		r.Delete(changes, string(k.Protocol), k.Port.String())
	}
	for _, k := range d.Written() {
		r.Set(changes, yamledit.String(after.Mappings[k].Text), string(k.Protocol), k.Port.String())
	}
	if after.Fix {
		r.maps.Fix(changes)
	}
}

func (r *reader) capabilities() ingress.Capabilities {
	pinning := ingress.Pinning{
		Setting: strings.Join(r.pinParents(), "."), TypeSetting: strings.Join(append(r.servicePath(), "type"), "."),
		Ahead: true,
	}
	return ingress.Capabilities{Pinning: &pinning, Fixes: r.maps.Fixes(), Observer: r.observer}
}
