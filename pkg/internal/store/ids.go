package store

// ID changes with a file's content.
type ID [20]byte

// IDs is a Snapshot whose files have ids.
type IDs interface {
	// ListIDs returns the sorted paths of all regular files, and the id of each. It costs no round trip.
	ListIDs() (paths []string, ids []ID, err error)
}

// IDsOf returns the IDs of a snapshot, or of the one that it wraps.
func IDsOf(snap Snapshot) (IDs, bool) {
	if wrapper, ok := snap.(interface{ Unwrap() Snapshot }); ok {
		return IDsOf(wrapper.Unwrap())
	}
	ids, ok := snap.(IDs)
	return ids, ok
}
