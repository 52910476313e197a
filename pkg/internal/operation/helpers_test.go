package operation

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// world is a repo in memory with a clock that tests turn.
type world struct {
	files map[string]string
	where workspace.Where
	env   workspace.Env
	reads int
}

func newWorld(file, text string) *world {
	return &world{
		files: map[string]string{file: text}, where: workspace.Where{File: file},
		env: workspace.Env{Now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Random: rand.NewChaCha8([32]byte{})},
	}
}

func (w *world) List(context.Context) (store.Listing, error) {
	return store.Listing{Paths: slices.Sorted(maps.Keys(w.files))}, nil
}

func (w *world) Read(_ context.Context, paths ...string) ([]store.Blob, error) {
	blobs := make([]store.Blob, len(paths))
	found := false
	for i, name := range paths {
		if text, ok := w.files[name]; ok {
			blobs[i], found = store.Blob{Data: []byte(text), Exists: true}, true
		}
	}
	if found {
		w.reads++
	}
	return blobs, nil
}

// batch decides the requests together and keeps their edits.
func (w *world) batch(requests ...Request) (Decision, error) {
	d, err := Decide(context.Background(), w, w.where, w.env, requests...)
	for _, e := range d.Edits {
		w.files[e.Path] = string(e.New)
	}
	return d, err
}

func (w *world) do(verb Verb, owner string) Result {
	d, err := w.batch(Request{Verb: verb, Guards: Guards{Owner: owner, Allow: []string{"client-side-pair"}}})
	if err != nil {
		return Result{Err: err}
	}
	return d.Results[0]
}

func (w *world) list() ([]inventory.Port, error) {
	listing, err := report.List(context.Background(), w, w.where, w.env)
	return listing.Ports, err
}

func mapOne(protocol ports.Protocol, port ports.Port, namespace string) Map {
	m := Map{Protocols: []ports.Protocol{protocol}, Targets: []ports.Target{{Namespace: namespace, Service: "svc", Port: "80"}}}
	if port != 0 {
		m.Ports = ports.Single(port)
	}
	return m
}

func unmapOne(protocol ports.Protocol, port ports.Port) Unmap {
	return Unmap{Protocols: []ports.Protocol{protocol}, Ports: ports.Single(port)}
}

// Reverts implements store.Snapshot. Plain files have no history.
func (*world) Reverts(context.Context, string) ([]store.Revert, error) { return nil, nil }
