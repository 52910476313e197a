package repofiles

import (
	"path"
	"slices"
	"strings"
)

// maxLinks is how many symlinks one path may pass, as on Linux.
const maxLinks = 40

// Resolve returns the real path of a file or folder that may be reached through symlinks. A link that leaves the
// repo or never ends is not followed: the path comes back as it is, and Has and Below find nothing there.
func (f *Files) Resolve(name string) string {
	if len(f.links) == 0 || !f.mayPassLink(name) {
		return name
	}
	done, rest, links := ".", strings.Split(name, "/"), 0
	for len(rest) > 0 {
		next := path.Join(done, rest[0])
		rest = rest[1:]
		target, isLink := f.links[next]
		switch {
		case next == ".." || path.IsAbs(target) || links > maxLinks:
			return name
		case isLink:
			links++
			rest = append(strings.Split(target, "/"), rest...)
		default:
			done = next
		}
	}
	return done
}

func (f *Files) mayPassLink(name string) bool {
	for i := range len(name) {
		if name[i] != '/' {
			continue
		}
		if _, isLink := f.links[name[:i]]; isLink {
			return true
		}
	}
	_, isLink := f.links[name]
	return isLink || path.Clean(name) != name
}

// WithLinks is Below with the symlinks too, to files or to folders. Resolve says where each leads.
func (f *Files) WithLinks(dir string) []string {
	links := within(f.linked, dir)
	if len(links) == 0 {
		return f.Below(dir)
	}
	all := slices.Concat(f.Below(dir), links)
	slices.Sort(all)
	return all
}

// URLs returns the addresses of the repo, as far as its remotes show them.
func (f *Files) URLs() []string { return f.urls }
