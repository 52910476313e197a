package manifest

// Memory keeps what patches and variables made of parsed nodes. A write works the clusters out several times, from
// files that are nearly all the same, and most of that time would go into Kustomize's filters.
// Its zero value is ready. It is not safe for concurrent use.
type Memory struct {
	// Each key's own type decides that of its value.
	now, before map[any]any
}

// Renew forgets what has not been asked for since the last call.
func (m *Memory) Renew() { m.now, m.before = map[any]any{}, m.now }

// Remember returns the result of work, which must depend on nothing but the key. An error is not kept, as callers add to it.
func Remember[K comparable, V any](r *Reader, key K, work func() (V, error)) (V, error) {
	m := r.memory
	known, ok := m.now[key]
	if !ok {
		known, ok = m.before[key]
	}
	if !ok {
		value, err := work()
		if err != nil {
			return value, err
		}
		known = value
	}
	m.now[key] = known
	return known.(V), nil
}
