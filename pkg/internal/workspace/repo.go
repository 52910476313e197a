// Package workspace finds and chooses ingresses, loads them with their state, writes them back and proves the edit.
package workspace

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"portctl/pkg/internal/charts"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/store"
)

// Where says which ingress is meant. What it leaves open is discovered.
type Where struct {
	File       string
	Name       string
	Cluster    string
	ValuesPath string
	// Via is empty, or asks for the Services of portctl's own.
	Via inventory.Via
}

// Env is the clock, the randomness and the charts of one decision.
type Env struct {
	Now    time.Time
	Random io.Reader
	// Cache may be nil.
	Cache *inventory.Cache
	// Charts has those that are not in the repo. It is nil where they are not downloaded.
	Charts charts.Source
}

// Open lists the files of a snapshot, and takes over what the cache has of them.
func (e Env) Open(ctx context.Context, snap store.Snapshot) (*repofiles.Files, error) {
	return cmp.Or(e.Cache, &inventory.Cache{}).Open(ctx, snap)
}

// Repo is the inventory of one commit, and the flags that choose in it. It lives for one decision.
type Repo struct {
	*inventory.Inventory
	Env   Env
	Where Where

	// stored is the files without the edits that prepare this decision, such as a new patch.
	stored   *repofiles.Files
	prepared []repofiles.Edit
}

// OpenRepo takes the inventory of the files.
func OpenRepo(files *repofiles.Files, where Where, env Env) (*Repo, error) {
	env.Cache = cmp.Or(env.Cache, &inventory.Cache{})
	options := inventory.Options{Now: env.Now, Cache: env.Cache, Charts: env.Charts, ValuesPath: where.ValuesPath, ValuesFile: where.File}
	taken, err := inventory.New(files, options)
	if err != nil {
		return nil, err
	}
	return &Repo{Inventory: taken, Env: env, Where: where, stored: files}, nil
}

// with returns the repo as it is after some edits, which become part of the decision.
func (r *Repo) with(edits ...repofiles.Edit) (*Repo, error) {
	after, err := OpenRepo(r.Files.With(edits...), r.Where, r.Env)
	if err == nil {
		after.stored, after.prepared = r.stored, r.stored.Combine(edits, r.prepared)
	}
	return after, err
}

// Create adds a file that nothing reads yet.
func (r *Repo) Create(name string, data []byte) error {
	if _, err := r.Read(name); err != nil {
		return err
	}
	r.prepared = append(r.prepared, r.Files.Replace(name, data))
	return nil
}

// Creates reports whether the decision adds a file.
func (r *Repo) Creates() bool {
	return slices.ContainsFunc(r.prepared, func(e repofiles.Edit) bool { return e.Created })
}

// CreateIngress writes a new ingress at the file that was named, and loads it.
func (r *Repo) CreateIngress(namespace string, replicas int) (*Workspace, error) {
	file := r.Where.File
	for _, name := range append([]string{file}, r.StateFilesOf(file)...) {
		if _, err := r.Read(name); err != nil {
			return nil, err
		} else if r.Files.Has(name) {
			return nil, fault.New(fault.Usage, "%s already exists", name).
				WithHint("leave out --create to record settings for it, or give --file a new path")
		}
	}
	after, err := r.with(r.Files.Replace(file, kinds.Creator().Create(namespace, replicas)))
	if err != nil {
		return nil, err
	}
	return after.Open(false)
}
