package repofiles

import (
	"time"
)

// BeforeReverts visits the files as they were before each of the reverts that last changed a file, newest first.
func (f *Files) BeforeReverts(name string, visit func(before *Files, at time.Time) error) error {
	reverts, err := f.snap.Reverts(f.ctx, name)
	for i := 0; i < len(reverts) && err == nil; i++ {
		var before *Files
		if before, err = Open(f.ctx, reverts[i].Before); err == nil {
			err = visit(before, reverts[i].Time)
		}
	}
	return err
}
