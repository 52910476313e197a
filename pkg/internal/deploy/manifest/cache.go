package manifest

import (
	"maps"
	"reflect"

	"portctl/pkg/internal/repofiles"
)

// Cache keeps builds, renders, and what patches and variables made of parsed nodes, each under all that it depends on.
// Clusters, the proof of an edit, a retry and the commits of a log have nearly the same files, and so share that work.
// Its zero value is ready. It is not safe for concurrent use.
type Cache struct {
	// tables has one for each type of key, which also decides that of the value.
	tables map[reflect.Type]interface{ forget(before int) }
	// reading counts the readings of a repo that it has served.
	reading int
}

type table[K comparable, V any] map[K]*entry[V]

type entry[V any] struct {
	value V
	// asked is the last reading that asked for it.
	asked int
}

func (t table[K, V]) forget(before int) {
	maps.DeleteFunc(t, func(_ K, e *entry[V]) bool { return e.asked < before })
}

// forgetEvery is for how many readings the cache keeps, at least, what none of them asks for.
const forgetEvery = 4

// startReading forgets, now and then, what the last readings have not asked for.
func (c *Cache) startReading() {
	if c.tables == nil {
		c.tables = map[reflect.Type]interface{ forget(int) }{}
	}
	c.reading++
	if c.reading%forgetEvery == 0 {
		for _, t := range c.tables {
			t.forget(c.reading - forgetEvery)
		}
	}
}

// Remember returns the result of work, which must depend on nothing but the key. An error is not kept, as callers add to it.
func Remember[K comparable, V any](r *Reader, key K, work func() (V, error)) (V, error) {
	c, keyType := r.cache, reflect.TypeFor[K]()
	if c.tables[keyType] == nil {
		c.tables[keyType] = table[K, V]{}
	}
	t := c.tables[keyType].(table[K, V])
	known := t[key]
	if known == nil {
		value, err := work()
		if err != nil {
			return value, err
		}
		known = &entry[V]{value: value}
		t[key] = known
	}
	known.asked = c.reading
	return known.value, nil
}

// Keep is Remember for work that cannot fail.
func Keep[K comparable, V any](r *Reader, key K, work func() V) V {
	value, _ := Remember(r, key, func() (V, error) { return work(), nil })
	return value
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
	known := Keep(r, key, func() *reading[V] { return &reading[V]{} })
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
