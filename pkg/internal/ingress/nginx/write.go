package nginx

import (
	"slices"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// Admit implements ingress.Driver. The chart can express every target.
func (*reader) Admit(ports.Key, ports.Target) error { return nil }

// Write implements ingress.Driver.
func (r *reader) Write(after *ingress.Ingress, files ingress.Files) {
	editor := files.Editor(r.in.File)
	touched := map[string]bool{}
	at := func(path ...string) []string {
		touched[strings.Join(path, ".")] = true
		return slices.Concat(r.path, path)
	}
	var fresh []setting
	set := func(v yamledit.Value, path ...string) {
		if r.embedded {
			fresh = append(fresh, setting{path, v})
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
	if len(fresh) > 0 {
		editor.Set(r.base, r.path, yamledit.Document(nest(fresh)))
	}
	for _, path := range r.unquoted {
		if after.QuoteKeys && !touched[strings.Join(path, ".")] {
			editor.QuoteKey(r.base, at(path...))
		}
	}
}

// setting is a value for a string of values that does not exist yet.
type setting struct {
	path  []string
	value yamledit.Value
}

// nest builds the maps that hold the settings, in the order given.
func nest(settings []setting) yamledit.Value {
	if len(settings[0].path) == 0 {
		return settings[0].value
	}
	var keys []string
	below := map[string][]setting{}
	for _, s := range settings {
		key := s.path[0]
		if below[key] == nil {
			keys = append(keys, key)
		}
		below[key] = append(below[key], setting{s.path[1:], s.value})
	}
	fields := make([]yamledit.Field, len(keys))
	for i, key := range keys {
		fields[i] = yamledit.Field{Key: key, Value: nest(below[key])}
	}
	return yamledit.MapOf(fields...)
}
