package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store/gitremote"
)

// Entry is one row of a log. Scripts depend on its JSON.
type Entry struct {
	Change
	Commit  string    `json:"commit"`
	Author  string    `json:"author"`
	Time    time.Time `json:"time"`
	Subject string    `json:"subject"`

	// age counts the commits that were worked out before this one.
	age int
}

// Unread is something that a commit put out of sight.
type Unread struct {
	manifest.Unread
	Commit string `json:"commit"`
}

// Log is the changes along a branch's first parents, newest first.
type Log struct {
	Changes []Entry `json:"changes"`
	// Unread is what hid ports that the filter asks for.
	Unread []Unread `json:"unread"`
	// Commits counts those that were looked at, and WorkedOut those of them that could not be skipped.
	Commits   int `json:"-"`
	WorkedOut int `json:"-"`
}

// Filter says which changes a log shows. Its zero value shows all.
type Filter struct {
	Protocols []ports.Protocol
	Ports     ports.Range
	Owner     string
	// Count is the most rows to show.
	Count int
	// Found, unless it is nil, is handed the rows of the log in turn, each as soon as no older commit can alter it.
	Found func([]Entry)
}

func (f Filter) shows(c Change) bool {
	return (f.Protocols == nil || slices.Contains(f.Protocols, c.Protocol) && f.Ports.Contains(c.Port.Port)) &&
		(f.Owner == "" || f.Owner == c.Owner || f.Owner == c.WasOwner)
}

// Log returns the changes that the filter shows.
func (r Reader) Log(ctx context.Context, filter Filter) (Log, error) {
	w := &walker{Reader: r}
	b := &logBuilder{filter: filter, shown: []Entry{}, unread: []Unread{}, repairs: map[string]Entry{}, reappeared: map[place]*Entry{}}
	if err := w.walk(ctx, b.add); err != nil {
		return Log{}, err
	}
	if !b.matched && b.unmatched != nil {
		return Log{}, b.unmatched
	}
	b.settle()
	return Log{Changes: b.shown, Unread: b.unread, Commits: w.commits, WorkedOut: w.workedOut}, nil
}

// logBuilder is shown commits from the newest on. It compares the ports before a file broke with
// those after its repair, so that neither commit seems to close or open them all.
type logBuilder struct {
	filter Filter
	// shown are the rows that are final, and entries those that an older commit may still alter.
	shown   []Entry
	entries []*Entry
	unread  []Unread
	age     int

	// repairs has the commit that made a file readable again, for each that is unreadable where the walk is.
	repairs map[string]Entry
	// reappeared are the openings by those commits, which may turn out to be none.
	reappeared map[place]*Entry

	// matched says that the flags name something in some commit, and unmatched why they do not in the newest other.
	matched   bool
	unmatched error
}

func (b *logBuilder) add(rev gitremote.Revision, before, after *report.Inventory) bool {
	b.age++
	b.matched, b.unmatched = b.matched || after.Unmatched == nil, cmp.Or(b.unmatched, after.Unmatched)
	commit := Entry{Commit: rev.ID.String(), Author: rev.Author, Time: rev.Time, Subject: rev.Subject, age: b.age}
	d := Compare(before, after)
	b.bridge(d, commit)

	wasUnread, isUnread := unreadFiles(before), unreadFiles(after)
	maps.DeleteFunc(b.repairs, func(file string, _ Entry) bool { return !wasUnread[file] })
	if len(b.repairs) == 0 {
		clear(b.reappeared)
	}
	repaired := slices.DeleteFunc(newlyUnread(after, before), func(u manifest.Unread) bool { return isUnread[u.File] })
	for _, u := range repaired {
		b.repairs[u.File] = commit
	}
	for _, c := range d.Changes {
		e := b.record(commit, c)
		if c.Kind == Opened && mayHide(repaired, c.Port, after, before) {
			b.reappeared[placeOf(c.Port)] = e
		}
	}
	if len(b.repairs) == 0 {
		b.settle()
	}
	return b.filter.Count == 0 || len(b.shown) < b.filter.Count
}

// bridge settles the ports that a commit put out of sight.
func (b *logBuilder) bridge(d Diff, commit Entry) {
	var repair Entry
	repaired := true
	for _, u := range d.Unread {
		e, ok := b.repairs[u.File]
		if repaired = repaired && ok; repair.age == 0 || e.age < repair.age {
			repair = e
		}
	}
	wanted := false
	for _, p := range d.Unknown {
		closed := Change{Kind: Closed, Port: p}
		wanted = wanted || b.filter.shows(closed)
		if e := b.reappeared[placeOf(p)]; e != nil {
			delete(b.reappeared, placeOf(p))
			change, visible := changeOf(operation.Difference{Before: &p, After: &e.Port})
			if e.Change = change; !visible {
				e.Kind = ""
			}
		} else if repaired {
			b.record(repair, closed)
		}
	}
	for i := 0; wanted && i < len(d.Unread); i++ {
		b.unread = append(b.unread, Unread{d.Unread[i], commit.Commit})
	}
}

func (b *logBuilder) record(commit Entry, c Change) *Entry {
	commit.Change = c
	b.entries = append(b.entries, &commit)
	return &commit
}

// settle makes the entries final.
func (b *logBuilder) settle() {
	var all []Entry
	for _, e := range b.entries {
		if e.Kind != "" && b.filter.shows(e.Change) {
			all = append(all, *e)
		}
	}
	slices.SortStableFunc(all, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.age, b.age), compareRows(a.Port, b.Port)) })
	if b.filter.Count > 0 {
		all = all[:min(len(all), b.filter.Count-len(b.shown))]
	}
	b.shown, b.entries = append(b.shown, all...), nil
	if b.filter.Found != nil && len(all) > 0 {
		b.filter.Found(all)
	}
}

func unreadFiles(inventory *report.Inventory) map[string]bool {
	files := map[string]bool{}
	for _, u := range inventory.Unread {
		files[u.File] = true
	}
	return files
}
