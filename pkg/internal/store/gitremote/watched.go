package gitremote

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"portctl/pkg/internal/fault"
)

// Watched is the branches that Options.Watch names, in order, and when they were listed.
type Watched struct {
	Tips []Tip
	At   time.Time
}

// Watched returns what the last Tip or Rewatch saw.
func (r *Remote) Watched() Watched { return r.watched }

// Rewatch lists the watched branches again.
func (r *Remote) Rewatch(ctx context.Context, base string) error {
	_, err := r.listWatched(ctx, branchPrefix+base)
	return err
}

// listWatched is listRefs for one name and the watched branches.
func (r *Remote) listWatched(ctx context.Context, name string) (refList, error) {
	refs, err := r.listRefs(ctx, r.withWatched(name)...)
	if err == nil {
		r.noteWatched(refs)
	}
	return refs, err
}

func (r *Remote) withWatched(name string) []string {
	prefixes := []string{name}
	for _, prefix := range r.opts.Watch {
		prefixes = append(prefixes, branchPrefix+prefix)
	}
	return prefixes
}

func (r *Remote) noteWatched(refs refList) {
	r.watched = Watched{At: time.Now()}
	for branch, id := range refs.branches {
		if slices.ContainsFunc(r.opts.Watch, func(prefix string) bool { return strings.HasPrefix(branch, prefix) }) && ValidBranch(branch) {
			r.watched.Tips = append(r.watched.Tips, Tip{Branch: branch, ID: id})
		}
	}
	slices.SortFunc(r.watched.Tips, func(a, b Tip) int { return strings.Compare(a.Branch, b.Branch) })
}

// CommitsBeyond returns at least the commits that any of tips has and base has not, in one request and without their trees.
func (r *Remote) CommitsBeyond(ctx context.Context, tips []ID, base ID) (map[ID]Commit, error) {
	return r.fetchCommits(ctx, fetchRequest{what: "commits", wants: tips, have: base})
}

func (r *Remote) fetchCommits(ctx context.Context, req fetchRequest) (map[ID]Commit, error) {
	sent := objects{commitsOnly: true}
	req.wants, req.commits, req.noTrees = sent.missing(req.wants), true, true
	r.upload.close() // A session remembers where an earlier fetch cut the history.
	err := r.fetchOnce(ctx, req, &sent)
	if declined(err) || err != nil && r.assumedTooMuch(ctx, err) {
		req.noTrees = false // A server may allow the one filter and not the other.
		err = r.fetchOnce(ctx, req, &sent)
	}
	if declined(err) {
		return nil, &Transient{cause: fault.From(err)} // Most likely a branch has just moved.
	}
	commits := map[ID]Commit{}
	for id := range sent.byID {
		if c, err := sent.commit(id); err == nil {
			commits[id] = c
		}
	}
	return commits, err
}

// ParseAuthor reads the Author or Committer of a commit. What is malformed stays zero.
func ParseAuthor(line string) Author {
	name, rest, _ := strings.Cut(line, " <")
	email, when, _ := strings.Cut(rest, "> ")
	text, _, _ := strings.Cut(when, " ")
	a := Author{Name: name, Email: email}
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		a.When = time.Unix(seconds, 0)
	}
	return a
}
