package history

import (
	"bytes"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/report"
)

// newlyUnread returns what only to cannot read. An unread file that was merely moved is not among it.
func newlyUnread(from, to *report.Inventory) []manifest.Unread {
	known, moved := map[[2]string]bool{}, map[string]int{}
	for _, u := range from.Unread {
		known[[2]string{u.File, u.Reason}] = true
		if from.Repo.Files.Has(u.File) && !to.Repo.Files.Has(u.File) {
			moved[u.Reason]++
		}
	}
	found := []manifest.Unread{}
	for _, u := range to.Unread {
		switch {
		case known[[2]string{u.File, u.Reason}]:
		case moved[u.Reason] > 0 && !from.Repo.Files.Has(u.File):
			moved[u.Reason]--
		default:
			found = append(found, u)
		}
	}
	return found
}

// mayHide reports whether a row that only one inventory has may be in what the other cannot read. It cannot
// where the other still reads the row's ingress, and the row's own file was edited and is still read too.
func mayHide(unread []manifest.Unread, p inventory.Port, has, lacks *report.Inventory) bool {
	switch {
	case len(unread) == 0:
		return false
	case p.Status != inventory.Direct && !lacks.Loads(p.Cluster, p.Ingress):
		return true
	case p.File == "":
		return false
	case !lacks.Repo.Gets(p.Cluster, p.File), slices.ContainsFunc(unread, func(u manifest.Unread) bool { return u.File == p.File }):
		return true
	}
	one, _ := has.Repo.Files.Read(p.File) // both have been read
	other, _ := lacks.Repo.Files.Read(p.File)
	return bytes.Equal(one, other)
}

// changedUnread returns what neither side can read, and is not the same on both. What is gone with its file counts too.
func changedUnread(from, to *report.Inventory) []manifest.Unread {
	var found []manifest.Unread
	for _, was := range from.Unread {
		i := slices.IndexFunc(to.Unread, func(u manifest.Unread) bool { return u.File == was.File && u.Reason == was.Reason })
		moved := slices.ContainsFunc(to.Unread, func(u manifest.Unread) bool { return u.Reason == was.Reason })
		switch {
		case i >= 0 && !sameContent(was, to.Unread[i], from, to):
			was.Reason = "this has changed, and " + was.Reason
		case !moved && from.Repo.Files.Has(was.File) && !to.Repo.Files.Has(was.File):
			was.Reason = "this is gone, and " + was.Reason
		default:
			continue
		}
		found = append(found, was)
	}
	return found
}

func sameContent(was, is manifest.Unread, from, to *report.Inventory) bool {
	if was.Digest != "" {
		return was.Digest == is.Digest
	}
	one, _ := from.Repo.Files.Read(was.File) // what cannot be read is empty on both sides
	other, _ := to.Repo.Files.Read(is.File)
	return bytes.Equal(one, other)
}
