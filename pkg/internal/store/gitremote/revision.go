package gitremote

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Revision is a commit as a log shows it.
type Revision struct {
	// Parent is the first one, or zero.
	ID, Parent      ID
	Author, Subject string
	// Time is when it was committed.
	Time time.Time

	message string
}

func (s *objects) revision(id ID) (Revision, error) {
	c, err := s.commit(id)
	subject, _, _ := strings.Cut(strings.TrimSpace(c.Message), "\n")
	rev := Revision{ID: id, Subject: strings.TrimSpace(subject), message: c.Message}
	if len(c.Parents) > 0 {
		rev.Parent = c.Parents[0]
	}
	rev.Author = c.Author[:strings.LastIndex(c.Author, ">")+1]
	seconds, _, _ := strings.Cut(strings.TrimSpace(c.Committer[strings.LastIndex(c.Committer, ">")+1:]), " ")
	// A date that is no date counts as 1970, and the size keeps one within the years that JSON can say.
	unix, _ := strconv.ParseUint(seconds, 10, 37)
	rev.Time = time.Unix(int64(unix), 0).UTC()
	return rev, err
}

// FileChange is a path that differs between two commits.
type FileChange struct {
	Path string
	// Old and New are zero on a side that has no regular file there.
	Old, New ID
}

// Changes returns the paths that a fetched commit changed. It costs no round trip.
func (p *Past) Changes(rev Revision) ([]FileChange, error) {
	before, err := p.Snapshot(rev.Parent)
	if err != nil {
		return nil, err
	}
	after, err := p.Snapshot(rev.ID)
	if err != nil {
		return nil, err
	}
	return p.remote.objects.changes(nil, "", before.root, after.root)
}

func (s *objects) changes(found []FileChange, prefix string, before, after ID) ([]FileChange, error) {
	var sides [2][]entry
	for i, tree := range []ID{before, after} {
		if err := s.eachEntry(tree, func(e entry) error { sides[i] = append(sides[i], e); return nil }); err != nil {
			return nil, err
		}
	}
	for old, now := sides[0], sides[1]; len(old)+len(now) > 0; {
		var a, b entry
		switch {
		case len(old) > 0 && len(now) > 0 && bytes.Equal(old[0].raw, now[0].raw):
			old, now = old[1:], now[1:]
			continue
		case len(now) == 0 || len(old) > 0 && old[0].sortKey() < now[0].sortKey():
			a, old = old[0], old[1:]
		case len(old) == 0 || old[0].sortKey() > now[0].sortKey():
			b, now = now[0], now[1:]
		default:
			a, b, old, now = old[0], now[0], old[1:], now[1:]
		}
		path := prefix + string(a.name)
		if a.name == nil {
			path = prefix + string(b.name)
		}
		if !a.is(filemode.Dir) && !b.is(filemode.Dir) {
			found = append(found, FileChange{Path: path, Old: a.fileID(), New: b.fileID()})
			continue
		}
		var err error
		if found, err = s.changes(found, path+"/", a.id, b.id); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (e entry) fileID() ID {
	if e.is(filemode.Regular) {
		return e.id
	}
	return ID{}
}
