package apptemplate

import (
	"cmp"
	"slices"
	"strings"
)

func (r *reader) setNames() {
	global := r.Values.Get("global")
	r.appName = shorten(cmp.Or(global.Get("nameOverride").Text(), r.Name))
	r.base = r.Name
	if !strings.Contains(r.Name, r.appName) {
		r.base += "-" + r.appName
	}
	r.base = shorten(cmp.Or(global.Get("fullnameOverride").Text(), r.Values.Get("fullnameOverride").Text(), r.base))
}

func shorten(name string) string { return strings.TrimSuffix(name[:min(len(name), 63)], "-") }

// name returns that of an item among the enabled ones of its sort. Before version 4 each sort has its own rule for
// which item is named after the release alone, and bare is its outcome.
func (r *reader) name(it item, among []item, bare bool) string {
	if r.since("4.0.0") {
		return r.nameSince4(it, among)
	}
	override := it.value.Get("nameOverride").Text()
	suffix := cmp.Or(override, it.id)
	if override == "" && bare || suffix == r.base && r.since("3.0.2") {
		return r.base
	}
	return r.base + "-" + suffix
}

func (r *reader) nameSince4(it item, among []item) string {
	if forced := it.value.Get("forceRename").Text(); forced != "" {
		return strings.ToLower(forced)
	}
	name := r.base
	if prefix := it.value.Get("prefix").Text(); prefix != "" && prefix != name {
		name = prefix + "-" + name
	}
	always := r.since("4.1.0") && isSet(r.Values.Get("global", "alwaysAppendIdentifierToResourceName"))
	if (len(among) > 1 || always) && (name != it.id || !r.since("4.1.0")) && !strings.HasSuffix(name, "-"+it.id) {
		name += "-" + it.id
	}
	if suffix := it.value.Get("suffix").Text(); suffix != "" && !strings.HasSuffix(name, "-"+suffix) {
		name += "-" + suffix
	}
	return strings.ToLower(name)
}

func (r *reader) serviceName(s item) string {
	return r.name(s, r.services, isSet(s.value.Get("primary")) || len(r.services) == 1 && r.since("3.0.0"))
}

func (r *reader) controllerName(c item) string {
	if r.since("3.0.0") {
		return r.name(c, r.controllers, len(r.controllers) == 1)
	}
	return r.name(c, r.controllers, c.id == "main")
}

func (r *reader) routeName(route item, routes []item) string {
	if r.since("3.7.3") {
		return r.name(route, routes, isSet(route.value.Get("primary")) || len(routes) == 1)
	}
	explicit := slices.DeleteFunc(slices.Clone(routes), func(it item) bool { return it.value.Get("enabled") == nil })
	return r.name(route, routes, primary(explicit).id == route.id)
}

// primary returns the last item that is marked so, else the first.
func primary(items []item) (found item) {
	for i, it := range items {
		if i == 0 || isSet(it.value.Get("primary")) {
			found = it
		}
	}
	return found
}
