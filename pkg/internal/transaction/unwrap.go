package transaction

import "portctl/pkg/internal/store"

// Unwrap lets store.IDsOf see the snapshot's ids.
func (c pathChecked) Unwrap() store.Snapshot { return c.Snapshot }
