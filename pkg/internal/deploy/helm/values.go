package helm

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// maxIndex is the highest index of a list that a setting may have.
const maxIndex = 1000

// Add lays values over the release's. They are the layer's, after any variables.
func (r *Release) Add(l ValuesLayer, values *yamledit.Node) {
	r.Layers = append(r.Layers, l)
	r.Overlay(values)
}

// Overlay lays values over the release's that are in no layer of their own.
func (r *Release) Overlay(values *yamledit.Node) {
	if values != nil {
		r.sources = append(r.sources, source{values: values})
	}
}

// source is values that a release gets: a map, or one value at a path.
type source struct {
	values *yamledit.Node
	// isDefaults marks a chart's values.yaml, which Helm reads by itself.
	isDefaults bool
	// path and origin are a setting's.
	path   []string
	origin *yamledit.Node
}

// merged are a release's values, and those of them that the deployer hands to Helm.
type merged struct{ all, given *yamledit.Node }

// merge works out the release's values. The same sources give the same nodes, which keys all that is made of them.
func (r *Release) merge(reader *manifest.Reader) {
	type step struct {
		merged
		values, origin *yamledit.Node
		isDefaults     bool
		setting        string
	}
	var m merged
	for _, s := range r.sources {
		key := step{m, s.values, s.origin, s.isDefaults, ""}
		switch {
		case s.origin != nil:
			// The deployer types a setting's value anew each time.
			key.values, key.setting = s.values.Written(), strings.Join(s.path, "\x00")+"\x00"+yamledit.Flow(s.values)
		case m.all == nil:
			m = m.with(s)
			continue
		}
		m = manifest.Keep(reader, key, func() merged { return m.with(s) })
	}
	r.Values, r.given = m.all, m.given
}

func (m merged) with(s source) merged {
	values := s.values
	if s.origin != nil {
		// An item is set within the list that was given, and that list replaces the chart's own.
		values = withSetting(m.given, s.origin, s.path, values, false)
	}
	switch {
	case values.Kind() != yamledit.Map:
		return merged{cmp.Or(m.all, values), m.given}
	case s.isDefaults:
		return merged{all: yamledit.Overlay(m.all, values)}
	case m.all == m.given:
		given := yamledit.Overlay(m.given, values)
		return merged{given, given}
	}
	return merged{yamledit.Overlay(m.all, values), yamledit.Overlay(m.given, values)}
}

// CannotSee records a source of values that cannot be read.
func (r *Release) CannotSee(what string, at fault.Position) {
	r.Unseen = append(r.Unseen, Unseen{what, at})
}

// NoteFault records why values that are written down do not parse. The error may be nil.
func (r *Release) NoteFault(err error) {
	if err != nil {
		r.faults = append(r.faults, err)
	}
}

// AddFile adds a values file, and reports whether it could be read. One that is added again wins again.
func (r *Release) AddFile(files *repofiles.Files, name, what string, at fault.Position) bool {
	root, err := readValues(files, name)
	r.NoteFault(err)
	switch {
	case root == nil:
		r.CannotSee(what, at)
	case slices.ContainsFunc(r.Layers, func(l ValuesLayer) bool { return l.Base == root }):
		r.Overlay(root)
	default:
		r.Add(ValuesLayer{At: root.Position(), Base: root}, root)
	}
	return root != nil
}

var (
	// A dot separates keys unless a backslash stands before it.
	settingKey  = regexp.MustCompile(`(\\.|[^.])+`)
	listIndex   = regexp.MustCompile(`^(.*)\[(\d+)\]$`)
	wholeNumber = regexp.MustCompile(`^(0|-?[1-9]\d*)$`)
)

// Set records a setting, and applies it where its value is known. keys are written as for Helm's --set.
func (r *Release) Set(keys string, value, origin *yamledit.Node, s Setting) {
	if strings.Contains(keys, `\`) {
		s.Path = settingKey.FindAllString(keys, -1)
	} else {
		s.Path = strings.FieldsFunc(keys, func(r rune) bool { return r == '.' })
	}
	for i, key := range s.Path {
		s.Path[i] = strings.Map(unquote, key)
	}
	s.At = origin.Position()
	r.Settings = append(r.Settings, s)
	if value != nil && len(s.Path) > 0 {
		r.sources = append(r.sources, source{values: value, path: s.Path, origin: origin})
	}
}

// withSetting returns a map with the value at the path. Only where whole is set does it keep the other keys of n.
func withSetting(n, origin *yamledit.Node, path []string, value *yamledit.Node, whole bool) *yamledit.Node {
	if len(path) == 0 {
		return value
	}
	key := path[0]
	var item []string
	if strings.HasSuffix(key, "]") {
		item = listIndex.FindStringSubmatch(key)
	}
	if item == nil {
		value = withSetting(n.Get(key), origin, path[1:], value, whole)
	} else if i, err := strconv.Atoi(item[2]); err == nil && i <= maxIndex {
		key = item[1]
		items := slices.Clone(n.Get(key).Items())
		for len(items) <= i {
			items = append(items, yamledit.DerivedNull(origin))
		}
		items[i] = withSetting(items[i], origin, path[1:], value, true)
		value = yamledit.DerivedList(origin, items)
	}
	if !whole {
		n = nil
	}
	return yamledit.With(n, origin, []string{key}, value)
}

// Typed returns what Helm's --set makes of a text: a number, a boolean, null, a list in braces, or else the text.
func Typed(n *yamledit.Node) *yamledit.Node {
	text := n.Text()
	switch lower := strings.ToLower(text); {
	case lower == "null":
		return yamledit.DerivedNull(n)
	case lower == "true" || lower == "false" || wholeNumber.MatchString(text):
		return yamledit.DerivedScalar(n, lower, false)
	case strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") && !strings.HasPrefix(text, "{{"):
		var items []*yamledit.Node
		for item := range strings.SplitSeq(text[1:len(text)-1], ",") {
			items = append(items, Typed(yamledit.DerivedScalar(n, item, true)))
		}
		return yamledit.DerivedList(n, items)
	}
	return n
}

func unquote(r rune) rune {
	if strings.ContainsRune(`"'\`, r) {
		return -1
	}
	return r
}
