package manifest

import (
	"portctl/pkg/internal/repofiles"
)

// Cache keeps builds, renders, and what patches and variables made of parsed nodes, each under all that it depends on.
// Clusters, the proof of an edit, a retry and the commits of a log have nearly the same files, and so share that work.
// Its zero value is ready. It is not safe for concurrent use.
type Cache struct {
	// Each key's own type decides that of its value.
	now, before map[any]any
}

// Renew forgets what has not been asked for since the last call.
func (c *Cache) Renew() { c.now, c.before = make(map[any]any, len(c.now)), c.now }

// Remember returns the result of work, which must depend on nothing but the key. An error is not kept, as callers add to it.
func Remember[K comparable, V any](r *Reader, key K, work func() (V, error)) (V, error) {
	c := r.cache
	known, ok := c.now[key]
	if !ok {
		known, ok = c.before[key]
	}
	if !ok {
		value, err := work()
		if err != nil {
			return value, err
		}
		known = value
	}
	c.now[key] = known
	return known.(V), nil
}

// reading is the result of some work, with what that read.
type reading[V any] struct {
	value V
	// reads is nil where the value must not be used again.
	reads *repofiles.Reads
	// reader is the one through which the value reads later on. It has the last files that answered alike.
	reader *Reader
	work   int
}

// RememberReading is Remember for work that also depends on the files, which it must read through the reader that it
// is given. It also returns the files that its value may read later on.
func RememberReading[K comparable, V any](r *Reader, key K, work func(*Reader) (value V, later []string)) V {
	known, _ := Remember(r, key, func() (*reading[V], error) { return &reading[V]{}, nil })
	if known.reads != nil && r.work+known.work <= MaxWork && r.Files.Answers(known.reads) {
		r.work += known.work
		known.reader.Files = r.Files
		return known.value
	}
	own := r.Fresh()
	own.work = r.work
	known.reads = r.Files.Record(func() (later []string) {
		known.value, later = work(own)
		return later
	})
	known.reader, known.work = own, own.work-r.work
	r.work, r.Lacking = own.work, append(r.Lacking, own.Lacking...)
	if len(own.Lacking) > 0 || own.work > MaxWork {
		known.reads = nil
	}
	return known.value
}
