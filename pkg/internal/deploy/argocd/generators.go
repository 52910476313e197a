package argocd

import (
	"maps"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/gotemplate"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// generate returns the parameters of each Application of one generator.
func (s *appSet) generate(generator *yamledit.Node) []parameters {
	var all []parameters
	for _, e := range generator.Entries() {
		var found []parameters
		switch kind := e.Key.Text(); kind {
		case "selector":
		case "list":
			found = s.list(e.Value)
		case "git":
			found = s.git(e.Value)
		case "clusters":
			found = s.clusters(e.Value)
		case "matrix":
			found = s.matrix(e.Value)
		case "merge":
			found = s.merge(e.Value)
		default:
			s.skip(e.Key, "has a %s generator, whose results are not in git", kind)
		}
		for _, p := range found {
			if values, err := s.fill(e.Value.Get("values"), p); err == nil && values != nil {
				p["values"] = gotemplate.Value(values)
			}
		}
		all = append(all, found...)
	}
	if selector := generator.Get("selector"); selector != nil {
		all = slices.DeleteFunc(all, func(p parameters) bool { return !manifest.Selects(selector, p.flat()) })
	}
	return all
}

// parametersIn returns one set for a map, and one for each map in a list.
func parametersIn(n *yamledit.Node) []parameters {
	var all []parameters
	for _, item := range append([]*yamledit.Node{n}, n.Items()...) {
		if p, isMap := gotemplate.Value(item).(map[string]any); isMap {
			all = append(all, p)
		}
	}
	return all
}

func (s *appSet) list(settings *yamledit.Node) []parameters {
	all := parametersIn(settings.Get("elements"))
	if text := settings.Get("elementsYaml"); text.Text() != "" {
		elements, err := manifest.ParseAt(text, text.Text())
		if err != nil {
			s.skip(text, "has elementsYaml that is no YAML")
		}
		all = append(all, parametersIn(elements)...)
	}
	return all
}

func (s *appSet) git(settings *yamledit.Node) []parameters {
	if url := settings.Get("repoURL").Text(); !s.isOwn(url) {
		s.skip(settings, "generates Applications from %s, which is not this repo", manifest.WithoutLogin(url))
		return nil
	}
	var all []parameters
	add := func(p parameters, dir, file string) {
		var segments []any
		for segment := range strings.SplitSeq(dir, "/") {
			segments = append(segments, segment)
		}
		place := map[string]any{"path": dir, "basename": path.Base(dir), "basenameNormalized": gotemplate.Normalize(path.Base(dir)), "segments": segments}
		if file != "" {
			place["filename"], place["filenameNormalized"] = path.Base(file), gotemplate.Normalize(path.Base(file))
		}
		if prefix := settings.Get("pathParamPrefix").Text(); prefix != "" {
			p[prefix] = map[string]any{"path": place}
		} else {
			p["path"] = place
		}
		all = append(all, p)
	}
	matchesFolder := func(pattern string) func(string) bool {
		return func(dir string) bool { matches, _ := path.Match(pattern, dir); return matches }
	}
	for _, dir := range matching(s.allFolders(), settings.Get("directories"), matchesFolder) {
		add(parameters{}, dir, "")
	}
	for _, file := range matching(s.reader.Files.Paths(), settings.Get("files"), compileGlob) {
		if s.out.Files = append(s.out.Files, file); !s.reader.Ready(file) {
			continue
		}
		parsed, err := s.reader.Files.YAML(file)
		if err != nil {
			s.out.Unread = append(s.out.Unread, manifest.UnreadFor(file, err))
			continue
		}
		if len(parsed.Docs()) == 0 || parsed.Docs()[0].Kind() == yamledit.Null {
			add(parameters{}, path.Dir(file), file)
			continue
		}
		for _, p := range parametersIn(parsed.Docs()[0]) {
			add(p, path.Dir(file), file)
		}
	}
	return all
}

// matching returns the names that one of the items includes and none excludes.
func matching(names []string, items *yamledit.Node, compile func(pattern string) func(string) bool) []string {
	included := map[string]bool{}
	for _, item := range items.Items() {
		matches := compile(strings.TrimPrefix(item.Get("path").Text(), "./"))
		for _, name := range names {
			if before, seen := included[name]; matches(name) {
				included[name] = (before || !seen) && item.Get("exclude").Text() != "true"
			}
		}
	}
	maps.DeleteFunc(included, func(_ string, in bool) bool { return !in })
	return slices.Sorted(maps.Keys(included))
}

// allFolders returns those of the repo, without dot folders.
func (a *ArgoCD) allFolders() []string {
	if a.folders == nil {
		seen := map[string]bool{".": true}
		for _, file := range a.reader.Files.Paths() {
			for dir := path.Dir(file); !seen[dir]; dir = path.Dir(dir) {
				if seen[dir] = true; !strings.Contains("/"+dir, "/.") {
					a.folders = append(a.folders, dir)
				}
			}
		}
	}
	return a.folders
}

func (s *appSet) matrix(settings *yamledit.Node) []parameters {
	generators := settings.Get("generators").Items()
	if len(generators) != 2 {
		s.skip(settings, "has a matrix of other than two generators")
		return nil
	}
	var all []parameters
	for _, first := range s.generate(generators[0]) {
		second, err := s.fill(generators[1], first)
		if err != nil {
			second = generators[1] // Its values may name its own parameters.
		}
		for _, p := range s.generate(second) {
			all = append(all, merged(p, first))
		}
		if len(all) > MaxApplications || !s.reader.Spend(1) {
			s.skip(settings, "has a matrix of more than %d Applications", MaxApplications)
			return nil
		}
	}
	return all
}

func (s *appSet) merge(settings *yamledit.Node) []parameters {
	keyOf := func(p parameters) (key string) {
		flat := p.flat()
		for _, name := range settings.Get("mergeKeys").Items() {
			key += flat[name.Text()] + "\n"
		}
		return key
	}
	var all []parameters
	for i, generator := range settings.Get("generators").Items() {
		if i == 0 {
			all = s.generate(generator)
			continue
		}
		overrides := map[string]parameters{}
		for _, p := range s.generate(generator) {
			overrides[keyOf(p)] = p
		}
		for j, p := range all {
			all[j] = merged(p, overrides[keyOf(p)])
		}
	}
	return all
}

func merged(lower, upper map[string]any) map[string]any {
	result := maps.Clone(lower)
	for key, value := range upper {
		below, wasMap := lower[key].(map[string]any)
		if above, isMap := value.(map[string]any); isMap && wasMap {
			value = merged(below, above)
		}
		result[key] = value
	}
	return result
}
