package ledger

import (
	"cmp"
	"maps"
	"slices"

	"portctl/pkg/internal/ports"
)

// hostOwner is how the state file has an entry of HostOwners.
type hostOwner struct {
	Port  ports.Port `json:"port"`
	Host  string     `json:"sni"`
	Owner string     `json:"owner"`
}

// OwnerOf returns who owns a mapping: a server name has an owner of its own, and otherwise the number has.
func (s *State) OwnerOf(k ports.Key) string {
	if k.Host != "" {
		return s.HostOwners[k]
	}
	return s.Owners[k.Port]
}

// SetHostOwner records who owns a server name on a port. An empty owner removes the record.
func (s *State) SetHostOwner(k ports.Key, owner string) {
	if s.HostOwners[k] = owner; owner == "" {
		delete(s.HostOwners, k)
	}
}

func (s *State) hostOwners() []hostOwner {
	var all []hostOwner
	for _, k := range slices.SortedFunc(maps.Keys(s.HostOwners), ports.Key.Compare) {
		all = append(all, hostOwner{k.Port, k.Host, s.HostOwners[k]})
	}
	return all
}

// version returns the lowest version that can say all that the state holds, so that older builds can share the repo.
func (s *State) version() int {
	carriesHost := slices.ContainsFunc(s.Sources, func(source Source) bool {
		return slices.ContainsFunc(source.Carried, func(c Carried) bool { return c.Host != "" })
	})
	if cmp.Or(len(s.Settings.Options), len(s.Settings.SubjectPrefix), len(s.HostOwners)) > 0 || carriesHost {
		return 2
	}
	return 1
}
