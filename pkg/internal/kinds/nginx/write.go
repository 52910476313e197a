package nginx

import (
	"fmt"
	"slices"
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
	editor := changes.File(r.in.File)
	touched := map[string]bool{}
	at := func(path ...string) []string {
		touched[strings.Join(path, ".")] = true
		return slices.Concat(r.path, path)
	}
	set := func(v yamledit.Value, path ...string) {
		if r.embedded {
			editor.SetEmbedded(r.base, r.path, path, v)
		} else {
			editor.Set(r.base, at(path...), v)
		}
	}
	d := ingress.Diff(r.in, after)
	for _, name := range d.Annotated {
		set(yamledit.String(after.Service.Annotations[name]), "controller", "service", "annotations", name)
	}
	for _, k := range d.Unpinned {
		editor.Delete(r.base, at(append(pinPath(k.Protocol), k.Port.String())...))
	}
	for _, k := range d.Pinned {
		set(yamledit.Number(int(after.Pins[k].NodePort)), append(pinPath(k.Protocol), k.Port.String())...)
	}
	for _, k := range d.Removed {
		editor.Delete(r.base, at(string(k.Protocol), k.Port.String()))
	}
	for _, k := range d.Written() {
		set(yamledit.String(after.Mappings[k].Text), string(k.Protocol), k.Port.String())
	}
	for _, path := range r.unquoted {
		if after.Fix && !touched[strings.Join(path, ".")] {
			editor.QuoteKey(r.base, at(path...))
		}
	}
}

// Pinning implements ingress.Pinner.
func (*reader) Pinning() ingress.Pinning {
	return ingress.Pinning{Setting: strings.Join(pinParents(), "."), TypeSetting: "controller.service.type", Ahead: true}
}

// Fixes implements ingress.Fixer.
func (r *reader) Fixes() []string {
	if len(r.unquoted) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("quote port keys: %d", len(r.unquoted))}
}
