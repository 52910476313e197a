// Package apptemplate works out what the bjw-s app-template chart makes, from its values alone. It gives Services,
// routes, raw resources, and as much of the workloads as bears on ports. Each node leads to the value that it is from.
package apptemplate

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"portctl/pkg/internal/yamledit"
)

// Release is an installation of the chart.
type Release struct {
	Name, Namespace string
	// Version is the chart's, or a range. Anything else stands for the newest.
	Version string
	Values  *yamledit.Node
	// Serves reports whether the cluster has an API, given as group/version/Kind.
	Serves func(api string) bool
}

type node = yamledit.Node

type reader struct {
	Release
	version *semver.Version
	// appName is the value of the name label, and base is what the names of objects start with.
	appName, base         string
	controllers, services []item
}

// item is an entry of a map such as service, under its identifier.
type item struct {
	id    string
	key   *node
	value *node
}

// Objects returns the documents of a release. It is false for a version of the chart that it does not know.
func Objects(release Release) ([]*node, bool) {
	r := &reader{Release: release, version: newest(release.Version)}
	if r.version.Major() < 2 || r.version.Major() > 5 {
		return nil, false
	}
	if r.Values.Kind() != yamledit.Map {
		return nil, true
	}
	if !r.since("3.0.0") {
		r.Values = withDefaultsOfVersion2(r.Values)
	}
	r.Values = yamledit.Rewrite(r.Values, r.expand)
	r.setNames()
	r.Values = yamledit.Rewrite(r.Values, r.expand)
	r.controllers, r.services = enabled(r.Values.Get("controllers")), enabled(r.Values.Get("service"))
	var docs []*node
	for _, c := range r.controllers {
		docs = append(docs, r.workload(c))
	}
	for _, s := range r.services {
		docs = append(docs, r.service(s))
	}
	routes, raw := enabled(r.Values.Get("route")), enabled(r.Values.Get("rawResources"))
	for _, route := range routes {
		docs = append(docs, r.route(route, routes))
	}
	for _, resource := range raw {
		docs = append(docs, r.rawResource(resource, raw))
	}
	return docs, true
}

// newest returns the version, or one from the upper end of a range.
func newest(text string) *semver.Version {
	if version, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v")); err == nil {
		return semver.New(version.Major(), version.Minor(), version.Patch(), "", "")
	}
	wanted, err := semver.NewConstraint(text)
	for n := uint64(599); ; n-- {
		if version := semver.New(n/100, n/10%10, n%10, "", ""); err != nil || n == 0 || wanted.Check(version) {
			return version
		}
	}
}

func (r *reader) since(version string) bool { return !r.version.LessThan(semver.MustParse(version)) }

func withDefaultsOfVersion2(values *node) *node {
	defaults, _ := yamledit.DerivedScalar(values, `
controllers: {main: {containers: {main: {}}}}
service: {main: {controller: main, primary: true, ports: {http: {primary: true}}}}
route: {main: {enabled: false}}`, true).Embedded()
	return yamledit.Overlay(yamledit.Trace(defaults, nil, nil, values), values)
}

var expression = regexp.MustCompile(`\{\{-?\s*(.*?)\s*-?\}\}`)

// expand fills in the expressions that only name something. Any other stays as it is written.
func (r *reader) expand(text string) string {
	if !strings.Contains(text, "{{") {
		return text
	}
	return expression.ReplaceAllStringFunc(text, func(whole string) string {
		name := strings.TrimPrefix(expression.FindStringSubmatch(whole)[1], "$")
		switch keys, isValue := strings.CutPrefix(name, ".Values."); {
		case name == ".Release.Name":
			return r.Name
		case name == ".Release.Namespace":
			return r.Namespace
		case strings.HasPrefix(name, `include "bjw-s.common.lib.chart.names.fullname"`):
			return cmp.Or(r.base, whole)
		case isValue:
			if value := r.Values.Get(strings.Split(keys, ".")...).Text(); value != "" && len(value) < 256 {
				return value
			}
		}
		return whole
	})
}

// enabled returns the entries of a map that are turned on, in the order of their identifiers.
func enabled(n *node) []item {
	var items []item
	for _, e := range n.Entries() {
		on := e.Value.Get("enabled")
		if e.Value == n.Get(e.Key.Text()) && e.Value.Kind() == yamledit.Map && (on.Kind() <= yamledit.Null || isSet(on)) {
			items = append(items, item{e.Key.Text(), e.Key, e.Value})
		}
	}
	slices.SortFunc(items, func(a, b item) int { return cmp.Compare(a.id, b.id) })
	return items
}

// isSet reports whether a template's `if` takes a value for true.
func isSet(n *node) bool {
	switch n.Kind() {
	case yamledit.Map, yamledit.List:
		return n.Len() > 0
	}
	return !slices.Contains([]string{"null", "false", "no", "off", "n", "0", `""`}, strings.ToLower(yamledit.Flow(n)))
}

// Makes reports whether Objects may return that kind although no value names it.
func Makes(kind string) bool {
	return slices.Contains([]string{"Service", "HTTPRoute", "Deployment", "DaemonSet", "StatefulSet", "CronJob", "Job"}, kind)
}

// fields builds a map whose keys stand for origin.
type fields struct {
	origin  *node
	entries []yamledit.Entry
}

func mapAt(origin *node) *fields { return &fields{origin: origin} }

// put adds a value if it is set, or replaces the one that the key has.
func (f *fields) put(key string, value *node) *fields {
	if isSet(value) {
		f.entries = slices.DeleteFunc(f.entries, func(e yamledit.Entry) bool { return e.Key.Text() == key })
		f.entries = append(f.entries, yamledit.Entry{Key: yamledit.DerivedScalar(value, key, true), Value: value})
	}
	return f
}

func (f *fields) text(key, text string) *fields {
	return f.put(key, yamledit.DerivedScalar(f.origin, text, true))
}

// copy adds those of the keys that are set in from.
func (f *fields) copy(from *node, keys ...string) *fields {
	for _, key := range keys {
		f.put(key, from.Get(key))
	}
	return f
}

func (f *fields) copyAll(from *node) *fields {
	for _, e := range from.Entries() {
		f.put(e.Key.Text(), e.Value)
	}
	return f
}

func (f *fields) node() *node { return yamledit.DerivedMap(f.origin, f.entries) }
