package workspace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
)

// Choice is a layer that a command can be about.
type Choice struct {
	Layer ingress.Layer
	// Reach is the ingress in each cluster that gets the layer, and Selected those of them that the flags leave.
	Reach, Selected []*ingress.Candidate
	// named says that --file names the layer.
	named bool
}

func (c Choice) ref() ledger.Ref { return refOf(c.Layer) }

// clusterNames returns the names of the candidates' clusters. Files that stand in for a cluster have none.
func clusterNames(candidates []*ingress.Candidate) []string {
	var names []string
	for _, c := range candidates {
		if c.Cluster.Name != "" {
			names = append(names, c.Cluster.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// means reports whether --name, --cluster and --values-path allow the candidate.
func (w Where) means(c *ingress.Candidate) bool {
	isName := func(o ingress.Object) bool { return w.Name == o.Name || w.Name == o.FullName() }
	named := w.Name == "" || isName(ingress.Object{Name: c.Name, Namespace: c.Namespace}) ||
		slices.ContainsFunc(c.Layers, func(l ingress.Layer) bool { return (l.Defines || l.File == w.File) && isName(l.Object) })
	return named && (w.Via == "" || c.OnRequest) && (w.Cluster == "" || w.Cluster == c.Cluster.Name) && (w.ValuesPath == "" || c.ValuesPath == "" || w.ValuesPath == c.ValuesPath)
}

// layerFor returns the layer of a candidate that the flags mean: one that nothing but the selected ingresses get, if there is one.
func (r *Repo) layerFor(c *ingress.Candidate, where Where) ingress.Layer {
	layers := slices.DeleteFunc(slices.Clone(c.Layers), func(l ingress.Layer) bool { return where.File != "" && l.File != where.File })
	own := slices.DeleteFunc(slices.Clone(layers), func(l ingress.Layer) bool {
		return where != (Where{}) && slices.ContainsFunc(r.Reach(l), func(o *ingress.Candidate) bool { return !where.means(o) })
	})
	if len(own) > 0 {
		if l, ok := r.UsualLayer(own); ok {
			return l
		}
	}
	l, _ := r.UsualLayer(layers)
	return l
}

// group returns one choice for the candidates that share the layer which the flags mean.
func (r *Repo) group(candidates []*ingress.Candidate, where Where) []Choice {
	var choices []Choice
	seen := map[ledger.Ref]bool{}
	for _, c := range candidates {
		l := r.layerFor(c, where)
		if !l.Defines && r.baseDecides(c, where) {
			l = c.Home()
		}
		if !seen[refOf(l)] {
			seen[refOf(l)], choices = true, append(choices, r.choiceOf(l, where))
		}
	}
	slices.SortStableFunc(choices, func(a, b Choice) int {
		return cmp.Or(cmp.Compare(a.Layer.File, b.Layer.File), cmp.Compare(a.Layer.Line, b.Layer.Line))
	})
	return choices
}

// baseDecides reports whether an evident ingress is one choice, its base, though its clusters keep ports in different layers.
// A state file on such a layer shows that portctl writes there, and then the user has to say which.
func (r *Repo) baseDecides(c *ingress.Candidate, where Where) bool {
	if !c.Evident || where.File != "" || where.Cluster != "" || c.Home().ReadOnly != "" {
		return false
	}
	own, differ := r.layerFor(c, where), false
	for _, other := range r.Reach(c.Home()) {
		l := r.layerFor(other, where)
		if !where.means(other) || !l.Defines && r.HasState(l) {
			return false
		}
		differ = differ || !l.Is(own)
	}
	return differ
}

func (r *Repo) choiceOf(l ingress.Layer, where Where) Choice {
	c := Choice{Layer: l, Reach: r.Reach(l), named: where.File != ""}
	c.Selected = slices.DeleteFunc(slices.Clone(c.Reach), func(o *ingress.Candidate) bool { return !where.means(o) })
	return c
}

// Flags returns the flags that pick a layer, for a shell.
func (r *Repo) Flags(l ingress.Layer) string {
	words := []string{"--file", l.File}
	others := slices.ContainsFunc(r.CandidatesIn(l.File), func(c *ingress.Candidate) bool {
		return c.Rejected == nil && !slices.ContainsFunc(c.Layers, l.Is)
	})
	switch {
	case l.Kind == ingress.AddressKind:
		words = []string{"--name", l.Name}
	case l.Kind == ingress.ValuesKind && (others || l.Name != ""):
		words = append(words, "--values-path", r.Reach(l)[0].ValuesPath)
	case others:
		words = append(words, "--name", l.FullName())
	}
	return shellquote.Join(words...)
}

// describe gives each choice a line, and below it the flags that pick it.
func (r *Repo) describe(choices []Choice) []string {
	var lines []string
	for _, c := range choices {
		flags := "  " + r.Flags(c.Layer)
		if names := clusterNames(c.Reach); len(names) > 0 {
			flags += "   # reaches " + strings.Join(names, ", ")
		}
		lines = append(lines, fmt.Sprintf("%s: %s", c.Layer.Position, c.Layer.Object), flags)
	}
	return lines
}

// Again returns the choice that a repo with other edits made, as this one has it.
func (r *Repo) Again(c Choice) Choice {
	_, _ = r.inFile(Where{File: c.Layer.File}) // a file that nothing deploys is looked at only when it is named
	return r.choiceOf(c.Layer, r.Where)
}

func refOf(l ingress.Layer) ledger.Ref {
	return ledger.Ref{File: l.File, Object: ledger.Object(l.Object)}
}
