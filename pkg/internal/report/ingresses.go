package report

import (
	"context"
	"slices"

	"github.com/kballard/go-shellquote"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Ingress is one row of `ingresses`. Scripts depend on its JSON.
type Ingress struct {
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Kind      string `json:"kind"`
	// File is the layer that a write goes to, and Flags pick it.
	File     string   `json:"file"`
	Layers   []string `json:"layers"`
	Writable bool     `json:"writable"`
	Reason   string   `json:"reason,omitempty"`
	Flags    string   `json:"flags"`
}

// Trial returns why an ingress takes no map, or nil.
type Trial func(*workspace.Workspace) error

// Ingresses returns every ingress that the flags leave, as each cluster gets it.
func Ingresses(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env, try Trial) (
	[]Ingress, []manifest.Unread, error,
) {
	r, err := workspace.Read(ctx, snap, where, env)
	if err != nil {
		return nil, nil, err
	}
	choices, err := r.Ingresses()
	if err != nil {
		return nil, nil, err
	}
	all := []Ingress{}
	// Clusters that share a layer take a write together.
	refusals := map[string]error{}
	for _, choice := range choices {
		c := choice.Reach[0]
		row := Ingress{Cluster: c.Cluster.Name, Namespace: c.Namespace, Name: c.Name, Kind: c.Kind, File: choice.Layer.File, Flags: r.Flags(choice.Layer)}
		for _, l := range c.Layers {
			if !slices.Contains(row.Layers, l.File) {
				row.Layers = append(row.Layers, l.File)
			}
		}
		if _, tried := refusals[row.Flags]; !tried {
			refusals[row.Flags] = whyNotWritable(r, r.Again(choice), try)
		}
		err := refusals[row.Flags]
		if err != nil && len(r.Again(choice).Reach) > 1 && takesOwnWrite(r, c, try) {
			err = nil
			row.Flags = shellquote.Join("--cluster", c.Cluster.Name, "--name", c.FullName())
		}
		if row.Writable = err == nil; err != nil {
			if row.Reason = err.Error(); fault.From(err).Kind == fault.Failed {
				return nil, nil, err
			}
		}
		all = append(all, row)
	}
	return all, r.Unread(), nil
}

// whyNotWritable returns what keeps a choice from taking a map, or nil.
func whyNotWritable(r *workspace.Repo, choice workspace.Choice, try Trial) error {
	w, err := r.Load(choice)
	if err != nil {
		return err
	}
	return try(w)
}

// takesOwnWrite reports whether a map passes for one cluster alone, in a layer of its own.
func takesOwnWrite(r *workspace.Repo, c *ingress.Candidate, try Trial) bool {
	narrowed, err := r.Narrowed(workspace.Where{Cluster: c.Cluster.Name, Name: c.FullName()})
	if err != nil {
		return false
	}
	w, err := narrowed.Open(true)
	return err == nil && try(w) == nil
}
