package workspace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/repofiles"
)

func (r *Repo) requireCluster(where Where) error {
	if names := r.ClusterNames(); where.Cluster != "" && !slices.Contains(names, where.Cluster) {
		return fault.New(fault.Usage, "there is no cluster called %q", where.Cluster).
			WithHint("%s", cmp.Or(prefixed("give --cluster one of these: ", strings.Join(names, ", ")), "the repo shows no cluster, so leave out --cluster and PORTCTL_CLUSTER"))
	}
	return nil
}

// candidates returns the ingresses that the flags leave. There is at least one.
func (r *Repo) candidates(where Where) ([]*ingress.Candidate, error) {
	if err := r.requireCluster(where); err != nil {
		return nil, err
	}
	if where.File != "" {
		return r.inFile(where)
	}
	if found := r.meant(where); len(found) > 0 {
		return found, nil
	}
	return nil, r.noIngress(where)
}

// candidatesOrNone is candidates, but finding none is an error only where the flags name an ingress.
func (r *Repo) candidatesOrNone(where Where) ([]*ingress.Candidate, error) {
	if where != (Where{Cluster: where.Cluster, Via: where.Via}) {
		return r.candidates(where)
	}
	return r.meant(where), r.requireCluster(where)
}

func (r *Repo) meant(where Where) []*ingress.Candidate {
	return slices.DeleteFunc(slices.Clone(r.Candidates()), func(c *ingress.Candidate) bool { return !where.means(c) })
}

func (r *Repo) noIngress(where Where) error {
	if where.Via != "" {
		return fault.New(fault.Usage, "found no Service of portctl's own").WithHint("`portctl list --all` shows every port")
	}
	if problems := slices.Concat(r.Inventory.Unparsed()); len(problems) > 0 {
		return problems[0]
	}
	if err := r.brokenIngress(where.Name); err != nil {
		return err
	}
	what := "found no ingress"
	if where.Name != "" {
		what += fmt.Sprintf(" called %q", where.Name)
	}
	err := fault.New(fault.Usage, "%s%s", what, prefixed(" in cluster ", where.Cluster))
	if others := (Where{}).eligible(r.group(r.Candidates(), Where{})); len(others) > 0 {
		return err.WithDetails(r.describe(others)...).WithHint("choose one of these")
	}
	return err.WithHint("`portctl ingresses` shows what could not be read; a values file that nothing in the repo refers to needs --file PATH")
}

// brokenIngress returns the fault of a file that does not parse, and has the words of the ingress that is missed.
func (r *Repo) brokenIngress(name string) error {
	for _, u := range r.Unread() {
		if !r.Files.Has(u.File) || !repofiles.IsYAML(u.File) {
			continue
		}
		has := r.Files.Search(u.File)
		_, err := r.Files.YAML(u.File)
		if err != nil && !errors.Is(err, repofiles.TemplateError{}) && slices.ContainsFunc(kinds.Objects(), has) &&
			(name == "" || has(path.Base(name))) {
			return err
		}
	}
	return nil
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// inFile returns the ingresses that have a layer in the file and that the other flags allow.
func (r *Repo) inFile(where Where) ([]*ingress.Candidate, error) {
	file := where.File
	if _, err := r.Read(file); err != nil {
		return nil, err
	}
	if !r.Files.Has(file) {
		return nil, r.noSuchFile(file)
	}
	root, err := r.Files.Values(file)
	if err != nil {
		return nil, err
	}
	r.Inventory = r.Including(file)
	named := slices.DeleteFunc(slices.Clone(r.CandidatesIn(file)), func(c *ingress.Candidate) bool { return !where.means(c) })
	found := slices.DeleteFunc(slices.Clone(named), func(c *ingress.Candidate) bool { return c.Rejected != nil })
	if sure := slices.DeleteFunc(slices.Clone(found), func(c *ingress.Candidate) bool {
		return c.Guess && c.Home().Kind != ingress.ValuesKind
	}); len(sure) > 0 {
		found = sure
	}
	others := slices.DeleteFunc(slices.Clone(r.CandidatesIn(file)), func(c *ingress.Candidate) bool { return c.Rejected != nil })
	switch {
	case len(found) > 0:
		return found, nil
	case len(named) > 0:
		return nil, cmp.Or(r.Files.Sealed(file), named[len(named)-1].Rejected)
	case len(others) > 0:
		return nil, fault.New(fault.Usage, "there is no ingress%s%s", prefixed(" called ", quoted(cmp.Or(where.Name, where.ValuesPath))), prefixed(" in cluster ", where.Cluster)).
			At(file, 0).WithDetails(r.describe(r.group(others, Where{File: file}))...).WithHint("choose one of these, with --name")
	}
	return nil, cmp.Or(r.Files.Sealed(file), error(fault.New(fault.BadFile, "there is no ingress in this file").In(root.Position()).
		WithHint("`portctl ingresses` lists the files that hold one")))
}

func quoted(text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("%q", text)
}

func (r *Repo) noSuchFile(file string) error {
	err := fault.New(fault.Usage, "there is no file %s", file)
	if i := slices.IndexFunc(r.Files.Paths(), func(name string) bool { return strings.EqualFold(name, file) }); i >= 0 {
		return err.WithHint("git tells upper case from lower: write %s", r.Files.Paths()[i])
	}
	return err.WithHint("give the path from the repo's root; `portctl ingresses` lists the files that hold an ingress")
}

// Choices returns all that the flags leave, and first the one that is preferred, if any is.
func (r *Repo) Choices() (all []Choice, preferred bool, err error) {
	found, err := r.candidates(r.Where)
	if err != nil {
		return nil, false, err
	}
	all = r.group(found, r.Where)
	eligible := r.Where.eligible(all)
	if len(eligible) == 0 {
		return all, false, nil
	}
	rest := slices.DeleteFunc(all, func(c Choice) bool { return !r.Where.passesOver(c.Reach[0]) })
	eligible, preferred = r.prefer(eligible, r.Where)
	return append(eligible, rest...), preferred, nil
}

// passesOver reports whether the flags would have to ask for a candidate, and do not.
func (w Where) passesOver(c *ingress.Candidate) bool {
	return c.OnRequest && w.Via == "" && w.File+w.Name == ""
}

// eligible returns the choices that a write may fall on.
func (w Where) eligible(all []Choice) []Choice {
	return slices.DeleteFunc(slices.Clone(all), func(c Choice) bool { return w.passesOver(c.Reach[0]) })
}

// prefer moves the only ingress that has a state file to the front, or reports false.
func (r *Repo) prefer(all []Choice, where Where) ([]Choice, bool) {
	if where.File != "" {
		return all, len(all) == 1
	}
	likely := r.current(r.withState(all))
	// A broken file may be the ingress that is meant.
	broken, _ := r.Inventory.Unparsed()
	rival := slices.ContainsFunc(broken, func(err error) bool {
		file := fault.From(err).File
		if len(likely) != 1 || r.StateFilesOf(file) != nil {
			return true
		}
		chart := kinds.Named(likely[0].Reach[0].Kind).Chart
		return chart != "" && bytes.Contains(r.Text(file), []byte(chart))
	})
	if rival && where.Name == "" || len(likely) != 1 && len(all) > 1 {
		return all, false
	}
	if len(likely) == 1 {
		all = append(likely, slices.DeleteFunc(all, func(c Choice) bool { return c.Layer.Is(likely[0].Layer) })...)
	}
	return all, true
}

// current counts a migration's two sides as one: the old one until it is cleared, then the new.
func (r *Repo) current(found []Choice) []Choice {
	superseded := map[ledger.Ref]bool{}
	for _, c := range found {
		if _, state, err := r.StateOf(c.Layer); err == nil {
			for _, source := range state.Sources {
				switch {
				case source.Cleared:
					superseded[source.Ref] = true
				case slices.ContainsFunc(found, func(c Choice) bool { return c.ref() == source.Ref }):
					superseded[c.ref()] = true
				}
			}
		}
	}
	return slices.DeleteFunc(found, func(c Choice) bool { return superseded[c.ref()] })
}

// ambiguous refuses to choose. nameFlag is for the hint.
func (r *Repo) ambiguous(all []Choice, where Where, nameFlag string) error {
	if where.File != "" {
		return fault.New(fault.Usage, "found %d ingresses", len(all)).At(where.File, 0).
			WithDetails(r.describe(all)...).WithHint("say which with %s NAME or %[1]s NAMESPACE/NAME", nameFlag)
	}
	broken, _ := r.Inventory.Unparsed()
	err := fault.New(fault.Usage, "found %d ingresses", len(all)+len(broken)).WithDetails(r.describe(all)...)
	for _, problem := range broken {
		err.Details = append(err.Details, problem.Error())
	}
	return err.WithHint("add the flags that stand below the one that you mean")
}

// Open loads the one ingress that a command is about. Where the command adds mappings for some of the
// clusters that share a layer, it gives them a layer of their own.
func (r *Repo) Open(addsMappings bool) (*Workspace, error) {
	all, preferred, err := r.Choices()
	if err != nil {
		return nil, err
	}
	if all = r.Where.eligible(all); len(all) == 0 {
		return nil, r.noIngress(r.Where)
	}
	if !preferred {
		return nil, r.ambiguous(all, r.Where, "--name")
	}
	if addsMappings {
		if w, ok := r.withOwnLayer(all[0]); ok {
			return w, nil
		}
	}
	w, err := r.Load(all[0])
	if err == nil {
		w.PassedOver = all[1:]
	}
	return w, err
}

// withState returns the choices whose layer has a state file or, failing those, whose ingress has one on another layer.
func (r *Repo) withState(all []Choice) []Choice {
	found := slices.DeleteFunc(slices.Clone(all), func(c Choice) bool { return !r.HasState(c.Layer) })
	if len(found) > 0 {
		return found
	}
	return slices.DeleteFunc(slices.Clone(all), func(c Choice) bool {
		return !slices.ContainsFunc(c.Reach[0].Layers, r.HasState)
	})
}
