package workspace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/gateway"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/repofiles"
)

const (
	// maxDiscovered bounds how many files without a state file discovery reads.
	maxDiscovered = 200
	// maxAround bounds how many other files a write with --file reads, to compare node ports.
	maxAround = 16
)

// rank says how much a path looks like an ingress's.
func rank(name string) int {
	lower := strings.ToLower(name)
	score := 0
	for i, word := range []string{"release", "ingress", "nginx"} {
		// The folder counts for more: most files called ingress.yaml hold an app's Ingress.
		if strings.Contains(lower, word) {
			score += 2 << i
		}
		if strings.Contains(path.Dir(lower), word) {
			score += i
		}
	}
	if strings.Contains(path.Base(lower), "kustomization") {
		return score / 4
	}
	return score
}

// listing is the files that may hold an ingress.
type listing struct {
	// states maps a file to its state files.
	states map[string][]string
	// files has those with a state file first, then the others by rank.
	files []string
}

// list finds the YAML files with at least the given rank, and all that have a state file.
func (r *Repo) list(minRank int) (listing, error) {
	paths := slices.DeleteFunc(slices.Clone(r.Files.Paths()), func(name string) bool {
		return !strings.HasSuffix(name, ledger.Suffix) && (!repofiles.IsYAML(name) || minRank > 0 && rank(name) < minRank)
	})
	l := listing{states: map[string][]string{}}
	type ranked struct {
		name string
		rank int
	}
	var others []ranked
	for _, name := range paths {
		if !strings.HasSuffix(name, ledger.Suffix) {
			others = append(others, ranked{name, rank(name)})
			continue
		}
		file := fileOfState(name)
		if l.states[file] = append(l.states[file], name); len(l.states[file]) == 1 {
			l.files = append(l.files, file)
		}
	}
	slices.SortStableFunc(others, func(a, b ranked) int { return cmp.Compare(b.rank, a.rank) })
	for _, other := range others {
		if l.states[other.name] == nil {
			l.files = append(l.files, other.name)
		}
	}
	r.stateFiles = l.states
	return l, nil
}

// likely returns the files that discovery reads.
func (l listing) likely() []string { return l.files[:min(len(l.files), len(l.states)+maxDiscovered)] }

func (l listing) withStates(files []string) []string {
	all := slices.Clone(files)
	for _, file := range files {
		all = append(all, l.states[file]...)
	}
	return all
}

// prefetch reads, in one round trip, all that most commands on this file need.
func (r *Repo) prefetch(file string) error {
	l, err := r.list(rank("ingress"))
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(l.files), func(name string) bool { return name == file })
	r.around = append(others[:min(len(others), maxAround)], file)
	return r.Files.Fetch(slices.Concat(l.withStates(r.around), gateway.Kustomizations(file), []string{file + ledger.Suffix})...)
}

// survey is the ingresses in some files, and the files that may hold one but cannot be read.
type survey struct {
	found     []ingress.Candidate
	broken    []error
	templates []error
}

// survey looks for ingresses that name their chart or have a state file, and for any Gateway if asked.
func (r *Repo) survey(files []string, l listing, where Where, gateways bool) (survey, error) {
	var s survey
	if err := r.Files.Fetch(l.withStates(files)...); err != nil {
		return s, err
	}
	namesChart := regexp.MustCompile(`(?m)^\s*"?chart"?: *["']?\S*ingress-nginx["']?\s*(#.*)?$`)
	for _, file := range files {
		data, hasState := r.text(file), l.states[file] != nil
		if promising := hasState && repofiles.IsYAML(file) || mayHoldIngress(data); !promising || !r.Files.Has(file) {
			continue
		}
		all, err := r.candidates(file, where.ValuesPath)
		switch {
		case err == nil:
		case hasState:
			s.broken = append(s.broken, err)
		case namesChart.Match(data) && errors.Is(err, repofiles.TemplateError{}):
			s.templates = append(s.templates, err)
		case namesChart.Match(data):
			s.broken = append(s.broken, err)
		}
		for _, c := range all {
			if c.Rejected == nil && where.means(c) && (c.Evident || gateways && c.Successor || hasState && r.hasState(c, all)) {
				s.found = append(s.found, c)
			}
		}
	}
	return s, nil
}

// mayHoldIngress saves parsing most of a repo.
func mayHoldIngress(data []byte) bool {
	has := func(word string) bool { return bytes.Contains(data, []byte(word)) }
	return has("nginx") || has("HelmRelease") && has("ingress") || has("gateway.networking.k8s.io") && has("listeners")
}

// discover returns the only ingress of the repo. To migrate from, Gateways do not count.
func (r *Repo) discover(where Where, toMigrate bool) (ingress.Candidate, error) {
	l, err := r.list(0)
	if err != nil {
		return ingress.Candidate{}, err
	}
	r.around = l.likely()
	s, err := r.survey(r.around, l, where, false)
	if err != nil {
		return ingress.Candidate{}, err
	}
	found := r.current(slices.DeleteFunc(s.found, func(c ingress.Candidate) bool { return toMigrate && c.Successor }))
	switch {
	case len(found) == 1 && len(s.broken) == 0:
		return found[0], nil
	case len(found) == 0 && len(s.broken) <= 1:
		return ingress.Candidate{}, s.nothing(where, len(r.around))
	}
	ambiguous := fault.New(fault.Usage, "found %d ingresses", len(found)+len(s.broken)).WithDetails(describe(found)...)
	for _, err := range s.broken {
		ambiguous.Details = append(ambiguous.Details, err.Error())
	}
	return ingress.Candidate{}, ambiguous.WithHint("say which with --file PATH or PORTCTL_FILE, and with --name NAME where a file has several")
}

// nothing explains a survey that found no ingress.
func (s survey) nothing(where Where, looked int) error {
	if problems := slices.Concat(s.broken, s.templates); len(problems) > 0 {
		return problems[0]
	}
	what := "no ingress"
	if where.Name != "" {
		what = fmt.Sprintf("no ingress called %q", where.Name)
	}
	return fault.New(fault.Usage, "found %s (YAML files looked at: %d)", what, looked).
		WithHint("give its path with --file, which a Gateway or a plain values file needs, or write one with `portctl init --create --file PATH`")
}

// current counts a migration's two sides as one: the old one until it is cleared, then the Gateway.
func (r *Repo) current(found []ingress.Candidate) []ingress.Candidate {
	superseded := map[ledger.Ref]bool{}
	for _, c := range found {
		all, _ := r.candidates(c.File, "") // read once already
		if _, state, err := r.stateOf(c, all); err == nil {
			for _, source := range state.Sources {
				switch {
				case source.Cleared:
					superseded[source.Ref] = true
				case slices.ContainsFunc(found, func(c ingress.Candidate) bool { return refOf(c) == source.Ref }):
					superseded[refOf(c)] = true
				}
			}
		}
	}
	return slices.DeleteFunc(found, func(c ingress.Candidate) bool { return superseded[refOf(c)] })
}

func describe(found []ingress.Candidate) []string {
	lines := make([]string, len(found))
	for i, c := range found {
		lines[i] = fmt.Sprintf("%s: %s", fault.Place(c.File, c.Line), c.Object)
	}
	return lines
}

// fetchIngress reads ingress files with what lies beside them.
func (r *Repo) fetchIngress(files ...string) error {
	var paths []string
	for _, file := range files {
		if clean, err := repofiles.CleanPath(file); err == nil && clean == file {
			paths = append(append(paths, file, file+ledger.Suffix), gateway.Kustomizations(file)...)
		}
	}
	return r.Files.Fetch(paths...)
}

// All returns every ingress that where means, and the files that may hold one but are broken or templates.
func (r *Repo) All(where Where) (found []ingress.Candidate, broken, templates []error, err error) {
	s, err := r.toCheck(where)
	return s.found, s.broken, s.templates, err
}

func (r *Repo) toCheck(where Where) (survey, error) {
	l, err := r.list(0)
	if err != nil {
		return survey{}, err
	}
	if where.File != "" {
		r.around = append(slices.DeleteFunc(slices.Clone(l.likely()), func(name string) bool { return name == where.File }), where.File)
		if err := r.Files.Fetch(l.withStates(r.around)...); err != nil {
			return survey{}, err
		}
		found, err := r.ingressesIn(where)
		return survey{found: found}, err
	}
	var all survey
	for files := range slices.Chunk(slices.Sorted(slices.Values(l.files)), checkChunk) {
		s, err := r.survey(files, l, where, true)
		if err != nil {
			return survey{}, err
		}
		all = survey{append(all.found, s.found...), append(all.broken, s.broken...), append(all.templates, s.templates...)}
	}
	if len(all.found)+len(all.broken) == 0 {
		return survey{}, all.nothing(where, len(l.files))
	}
	for _, c := range all.found {
		r.around = append(r.around, c.File)
	}
	r.around = slices.Compact(r.around)
	return all, nil
}

// checkChunk bounds how many files one round trip of a whole-repo check asks for.
const checkChunk = 2000
