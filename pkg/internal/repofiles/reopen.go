package repofiles

import (
	"maps"

	"portctl/pkg/internal/store"
)

// Reopen returns the files of a snapshot that differs from f's only in the changed paths.
// What was read and parsed of the others is shared.
func (f *Files) Reopen(snap store.Snapshot, changed []string) (*Files, error) {
	next, err := Open(f.ctx, snap)
	next.files = maps.Clone(f.files)
	for _, name := range changed {
		delete(next.files, name)
	}
	// What kept a path from being read may have been a folder or a link above it.
	maps.DeleteFunc(next.files, func(_ string, file *file) bool { return file.Err != nil || !file.Exists })
	return next, err
}

// Parsed reports whether anybody has asked for more of a file than its bytes and its heads.
func (f *Files) Parsed(name string) bool {
	file := f.known(name)
	return file != nil && (file.yaml != nil || file.yamlErr != nil)
}
