package operation

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress/nginx"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/yamledit"
)

// repo reads and parses each file of a snapshot once. It lives for one decision.
type repo struct {
	ctx  context.Context
	snap store.Snapshot
	env  Env

	blobs  map[string]store.Blob
	parsed map[string]*yamledit.File
	states map[string]*ledger.State
	// stateFiles maps a file to the state files that are named after it.
	stateFiles map[string][]string
	// created are the files that this decision adds, as they start out.
	created []store.File
	// around are the files in which to look for other ingresses.
	around []string
	others map[string][]other

	editors map[string]*yamledit.Editor
	edited  []string
}

func newRepo(ctx context.Context, snap store.Snapshot, env Env) *repo {
	return &repo{
		ctx: ctx, snap: snap, env: env,
		blobs: map[string]store.Blob{}, parsed: map[string]*yamledit.File{}, states: map[string]*ledger.State{},
		others: map[string][]other{},
	}
}

// fetch reads the files that are not known yet, in one round trip.
func (r *repo) fetch(paths ...string) error {
	wanted := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))), func(p string) bool {
		_, known := r.blobs[p]
		return known
	})
	if len(wanted) == 0 {
		return nil
	}
	blobs, err := r.snap.Read(r.ctx, wanted...)
	if err != nil {
		return err
	}
	for i, p := range wanted {
		r.blobs[p] = blobs[i]
	}
	return nil
}

func (r *repo) blob(name string) (store.Blob, error) {
	// Paths also come from state files, which anybody may have edited.
	if clean, err := CleanPath(name); err != nil || clean != name {
		return store.Blob{}, fault.New(fault.BadFile, "a state file names %q, which is no path within the repo", name).
			WithHint("correct it in the state file")
	}
	if err := r.fetch(name); err != nil {
		return store.Blob{}, err
	}
	return r.blobs[name], r.blobs[name].Err
}

// create adds a file that does not exist yet.
func (r *repo) create(name string, data []byte) {
	r.created = append(r.created, store.File{Path: name, Data: data})
	delete(r.parsed, name)
}

// content returns a file's bytes before any edit.
func (r *repo) content(name string) []byte {
	if i := slices.IndexFunc(r.created, func(f store.File) bool { return f.Path == name }); i >= 0 {
		return r.created[i].Data
	}
	return r.blobs[name].Data
}

// YAML implements ingress.Files.
func (r *repo) YAML(name string) (*yamledit.File, error) {
	if file, ok := r.parsed[name]; ok {
		return file, nil
	}
	if _, err := r.blob(name); err != nil {
		return nil, err
	}
	return r.parse(name, r.content(name))
}

func (r *repo) parse(name string, data []byte) (*yamledit.File, error) {
	file, err := yamledit.Parse(name, data)
	if err != nil {
		if line := templateLine(data, fault.From(err).Line); line > 0 {
			return nil, nginx.Template(name, line)
		}
		return nil, err
	}
	r.parsed[name] = file
	return file, nil
}

// templateLine returns the line of a template's expression that explains a syntax error, or 0.
func templateLine(data []byte, errorLine int) int {
	for i, line := range bytes.Split(data, []byte("\n")) {
		if bytes.HasPrefix(bytes.TrimSpace(line), []byte("{{")) || i+1 == errorLine && bytes.Contains(line, []byte(" {{")) {
			return i + 1
		}
	}
	return 0
}

// Editor implements ingress.Files.
func (r *repo) Editor(name string) *yamledit.Editor {
	if r.editors[name] == nil {
		r.editors[name] = r.parsed[name].Edit()
		r.edited = append(r.edited, name)
	}
	return r.editors[name]
}

// edits runs write against fresh editors, and returns the files that come out changed.
func (r *repo) edits(write func()) ([]Edit, error) {
	r.editors, r.edited = map[string]*yamledit.Editor{}, nil
	write()
	var edits []Edit
	for _, name := range r.edited {
		data, err := r.editors[name].Apply()
		if err != nil {
			return nil, err
		}
		if e := r.edit(name, data); !bytes.Equal(e.Old, e.New) {
			edits = append(edits, e)
		}
	}
	for _, f := range r.created {
		if r.editors[f.Path] == nil {
			edits = append(edits, r.edit(f.Path, f.Data))
		}
	}
	return edits, nil
}

func (r *repo) edit(name string, data []byte) Edit {
	return Edit{Path: name, Old: r.blobs[name].Data, New: data, Created: !r.blobs[name].Exists}
}

// CleanPath turns a path that a user gave into one from the repo's root.
func CleanPath(name string) (string, error) {
	clean := path.Clean(strings.TrimLeft(name, "/"))
	parts := strings.Split(strings.ToLower(clean), "/")
	if clean == "." || parts[0] == ".." || slices.Contains(parts, ".git") || strings.ContainsFunc(clean, func(r rune) bool { return r < ' ' }) {
		return "", fault.New(fault.Usage, "%q is not a file within the repo", name).
			WithHint("give the path from the repo's root, as in infra/ingress/release.yaml")
	}
	return clean, nil
}
