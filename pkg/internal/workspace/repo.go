// Package workspace finds and chooses ingresses, loads them with their state, writes them back and proves the edit.
package workspace

import (
	"io"
	"slices"
	"time"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/repofiles"
)

// Where says which ingress is meant. What it leaves open is discovered.
type Where struct {
	File       string
	Name       string
	Cluster    string
	ValuesPath string
}

// Env is the clock and the randomness of one decision.
type Env struct {
	Now    time.Time
	Random io.Reader
	// Memory may be nil.
	Memory *Memory
}

// Repo is the ingresses and state files of one commit. It lives for one decision.
type Repo struct {
	Files      *repofiles.Files
	Deployment *deploy.Deployment
	Env        Env
	where      Where

	// stored is the files without the edits that prepare this decision, such as a new patch.
	stored   *repofiles.Files
	prepared []repofiles.Edit

	states map[string]*ledger.State
	// stateFiles maps a file to the state files that are named after it.
	stateFiles map[string][]string
	// statesWith maps a text to the state files that have it.
	statesWith map[string][]string

	survey
	views     map[*ingress.Candidate]view
	nodePorts map[*deploy.Cluster]nodePortIndex
	unread    map[*deploy.Cluster][]manifest.Unread
}

// OpenRepo works out what the repo deploys, and finds its ingresses.
func OpenRepo(files *repofiles.Files, where Where, env Env) (*Repo, error) {
	env.Memory = env.memory()
	r := &Repo{
		Files: files, stored: files, Env: env, where: where,
		states: map[string]*ledger.State{}, stateFiles: map[string][]string{}, statesWith: map[string][]string{}, views: map[*ingress.Candidate]view{},
		nodePorts: map[*deploy.Cluster]nodePortIndex{}, unread: map[*deploy.Cluster][]manifest.Unread{},
	}
	var batch []string
	if where.File != "" {
		batch = append(batch, where.File)
	}
	for _, name := range files.Paths() {
		if ledger.IsStateFile(name) {
			file := ledger.IngressFile(name)
			r.stateFiles[file] = append(r.stateFiles[file], name)
			batch = append(batch, name, file)
		} else if deploy.MayRead(name) {
			batch = append(batch, name)
		}
	}
	err := files.Fetch(batch...)
	if err != nil {
		return nil, err
	}
	if r.Deployment, err = deploy.Resolve(files, kinds.Objects(), &env.Memory.objects); err != nil {
		return nil, err
	}
	r.discover()
	return r, nil
}

// with returns the repo as it is after some edits, which become part of the decision.
func (r *Repo) with(edits ...repofiles.Edit) (*Repo, error) {
	after, err := OpenRepo(r.Files.With(edits...), r.where, r.Env)
	if err == nil {
		after.stored, after.prepared = r.stored, r.stored.Combine(edits, r.prepared)
	}
	return after, err
}

// read returns the bytes of a path that may come from a state file, which anybody may have edited.
func (r *Repo) read(name string) ([]byte, error) {
	if clean, err := repofiles.CleanPath(name); err != nil || clean != name {
		return nil, fault.New(fault.BadFile, "a state file names %q, which is no path within the repo", name).
			WithHint("correct it in the state file")
	}
	return r.Files.Read(name)
}

// text is read for callers that pass over what cannot be read.
func (r *Repo) text(name string) []byte {
	data, _ := r.read(name)
	return data
}

// Create adds a file that nothing reads yet.
func (r *Repo) Create(name string, data []byte) error {
	if _, err := r.read(name); err != nil {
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
	file := r.where.File
	for _, name := range append([]string{file}, r.stateFiles[file]...) {
		if _, err := r.read(name); err != nil {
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
