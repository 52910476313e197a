package store

// IDs is a Snapshot whose files have ids that change with their content.
type IDs interface {
	// EachID visits every regular file. It costs no round trip.
	EachID(visit func(path string, id []byte)) error
}

// IDsOf returns the IDs of a snapshot, or of the one that it wraps.
func IDsOf(snap Snapshot) (IDs, bool) {
	if wrapper, ok := snap.(interface{ Unwrap() Snapshot }); ok {
		return IDsOf(wrapper.Unwrap())
	}
	ids, ok := snap.(IDs)
	return ids, ok
}
