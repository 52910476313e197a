package gitremote

import (
	"context"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// earlyFetch gets one file in a request of its own, as soon as the trees that lead to it have come.
// On a large repo its round trip passes while the other trees are taken in.
type earlyFetch struct {
	// awaited is the next object on the way to the file, and rest the path below that.
	awaited ID
	rest    []string

	// request is nil until it is sent.
	request *aside
	into    objects
}

// fetchEarly returns what to call whenever an object of the commit has come.
func (r *Remote) fetchEarly(ctx context.Context, commit ID, path string) func() {
	r.dropEarly()
	e := &earlyFetch{awaited: commit, rest: strings.Split(path, "/")}
	r.early = e
	return func() {
		if e.request == nil && e.follow(&r.objects) && r.filters() && r.takesAside() {
			body := r.requestV2(fetchRequest{wants: []ID{e.awaited}})
			e.request = r.askAside(ctx, body, func(in pktReader) error { return receive(in, &e.into, nil) })
		}
	}
}

// follow goes as far along the path as the objects allow, and reports whether it has the file's id.
func (e *earlyFetch) follow(s *objects) bool {
	if s.byID[e.awaited].kind == plumbing.CommitObject {
		e.awaited, _ = s.rootOf(e.awaited)
	}
	for len(e.rest) > 0 && s.has(e.awaited) {
		entries, _ := folders{objects: s, parsed: map[ID]map[string]entry{}}.open(e.awaited)
		next := entries[e.rest[0]]
		e.awaited, e.rest = next.id, e.rest[1:]
		if wrongKind(next, len(e.rest) == 0) != "" {
			e.awaited = ID{}
		}
	}
	return len(e.rest) == 0 && !e.awaited.IsZero()
}

// collectEarly waits for the early fetch if it brings one of ids.
func (r *Remote) collectEarly(ctx context.Context, ids []ID) error {
	e := r.early
	if e == nil || e.request == nil || !slices.Contains(ids, e.awaited) {
		return nil
	}
	defer r.dropEarly()
	e.request.wait(ctx)
	o, ok := e.into.byID[e.awaited]
	if !ok || o.tooLarge() {
		return nil
	}
	r.opts.Verbose("fetch %s, begun with the tip: %s", r.opts.Early, e.request.took)
	data, err := e.into.content(o)
	if err == nil {
		_, err = r.objects.put(o.kind, data)
	}
	return err
}

func (r *Remote) dropEarly() {
	if e := r.early; e != nil && e.request != nil {
		e.request.cancel()
		<-e.request.done
		e.into.clear()
	}
	r.early = nil
}
