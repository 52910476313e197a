package manifest

// Cache keeps what patches and variables made of parsed nodes. A write works the clusters out several times, from
// files that are nearly all the same, and most of that time would go into Kustomize's filters.
// Its zero value is ready. It is not safe for concurrent use.
type Cache struct {
	// Each key's own type decides that of its value.
	now, before map[any]any
}

// Renew forgets what has not been asked for since the last call.
func (c *Cache) Renew() { c.now, c.before = map[any]any{}, c.now }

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
