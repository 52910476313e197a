package ledger

import (
	"path"
	"slices"
	"strings"
)

// routesFileOption is the one option that holds a path.
const routesFileOption = "routesFile"

// storedPath writes a path at or below the state file's folder as ./relative, so that the
// folder can be moved, or copied for another cluster. Any other path starts at the repo's root.
func storedPath(stateFile, p string) string {
	dir, _ := path.Split(stateFile)
	if rest, below := strings.CutPrefix(p, dir); below && p != "" {
		return "./" + rest
	}
	return p
}

func repoPath(stateFile, p string) string {
	if strings.HasPrefix(p, "./") {
		return path.Join(path.Dir(stateFile), p)
	}
	return p
}

// withPaths returns a shallow copy with every path converted.
func (s *State) withPaths(convert func(string) string) *State {
	c := *s
	c.Settings.SetOption(routesFileOption, convert(s.Settings.Options[routesFileOption]))
	c.Settings.Peers, c.Sources = slices.Clone(s.Settings.Peers), slices.Clone(s.Sources)
	for i, peer := range c.Settings.Peers {
		c.Settings.Peers[i] = convert(peer)
	}
	for i, source := range c.Sources {
		c.Sources[i].File = convert(source.File)
	}
	if s.MovedTo != nil {
		c.MovedTo = &Ref{convert(s.MovedTo.File), s.MovedTo.Object}
	}
	return &c
}
