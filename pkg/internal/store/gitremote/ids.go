package gitremote

import "github.com/go-git/go-git/v5/plumbing/filemode"

// EachID implements store.IDs.
func (s *Snapshot) EachID(visit func(path string, id []byte)) error {
	return s.remote.objects.walk(s.root, nil, func(path []byte, e entry) {
		if e.is(filemode.Regular) {
			visit(string(path), e.id[:])
		}
	})
}
