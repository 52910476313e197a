package history

import (
	"slices"

	"portctl/pkg/internal/inventory"
)

// accessChange says whether more clients can reach a port than before, or fewer. One that does both is Widened.
// It returns "" for neither.
func accessChange(was, is inventory.Port) Kind {
	switch {
	case reachesBeyond(is, was):
		return Widened
	case reachesBeyond(was, is):
		return Narrowed
	}
	return ""
}

func reachesBeyond(p, other inventory.Port) bool {
	isNew := func(ip string) bool { return !slices.Contains(other.IPs.List(), ip) }
	// One that asks for no address may get any.
	return p.Access().Widening(other.Access()) != "" || slices.ContainsFunc(p.IPs.List(), isNew) || p.IPs == "" && other.IPs != ""
}
