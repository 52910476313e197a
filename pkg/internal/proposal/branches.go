package proposal

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"portctl/pkg/internal/store/gitremote"
	"portctl/pkg/internal/transaction"
)

// BranchPrefix starts the name of every branch on which portctl looks for proposals.
const BranchPrefix = "portctl/"

const (
	// maxBranches is how many branches are looked at, in the order of their names.
	maxBranches = 1000
	// holdFor is how long after its last commit a proposal holds its ports.
	holdFor = 30 * 24 * time.Hour
)

// branch is a branch that may hold a proposal.
type branch struct {
	gitremote.Tip
	// commit is the newest one on it that portctl made, or zero.
	commit gitremote.Commit
	to     destination
	record string
	// asked is when the command was run, and pushed when the branch got its last commit.
	asked, pushed time.Time
	// amended is set unless the branch is the base plus one commit, exactly as portctl proposed it.
	amended bool
	// merged is set where the base has taken it in, and contained where it has this very commit.
	merged, contained bool
}

func (b branch) holdsPorts(base string) bool {
	return !b.merged && b.record != "" && b.to.Base == base && time.Since(b.pushed) < holdFor
}

func (b branch) proposal() Proposal { return Proposal{Branch: b.Branch, Record: b.record} }

// found is what the branches held at one tip of the base.
type found struct {
	base     gitremote.ID
	tips     []gitremote.Tip
	branches []branch
	// collisions counts the proposals that drew what the one under way drew, over all its attempts.
	collisions int
}

// Proposal is a change that waits on a branch of its own.
type Proposal struct {
	Branch string
	// Record is what its commit says of it. Anybody who may push a branch may have written it.
	Record string
}

// Open is the proposals that are open for one branch.
type Open struct {
	// Own is the one that the change under way replaces, or zero. The others were made Before or After it.
	Own           Proposal
	Before, After []Proposal
	// Skip is how many free numbers a draw should pass over, as others are drawing at this moment.
	Skip int
}

// Others returns all but Own.
func (o Open) Others() []Proposal { return slices.Concat(o.Before, o.After) }

// Proposals returns those that are open for the files of the Read or Write under way.
// It costs no round trip in a repo without a branch of portctl's, and up to two otherwise.
func (r *Repo) Proposals(ctx context.Context) (Open, error) {
	if r.Remote == nil {
		return Open{}, nil
	}
	base := r.Remote.Reading()
	branches, err := r.branches(ctx, base, base.Relist)
	if err != nil {
		return Open{}, err
	}
	branches = slices.DeleteFunc(branches, func(b branch) bool { return !b.holdsPorts(base.Branch) })
	if r.forge != nil {
		// A forge that does not answer leaves a few ports held, which is no reason to fail.
		others := slices.DeleteFunc(slices.Clone(branches), func(b branch) bool { return b.Branch == r.ownBranch() })
		ended, _ := r.forge.Ended(ctx, base.Branch, askedTimes(others))
		branches = slices.DeleteFunc(branches, func(b branch) bool { return ended[b.Branch] != "" })
	}
	open := around(branches, r.ownBranch())
	if n := r.found.collisions; n > 0 {
		open = Open{Before: open.Others(), Skip: rand.N(4*n - 3)}
	}
	return open, nil
}

// askedTimes returns when each of the branches that asked for a pull request did so.
func askedTimes(branches []branch) map[string]time.Time {
	times := map[string]time.Time{}
	for _, b := range branches {
		if b.to.PullRequest {
			times[b.Branch] = b.asked
		}
	}
	return times
}

// around splits branches at the one named own.
func around(branches []branch, own string) (open Open) {
	for _, b := range branches {
		switch p := b.proposal(); {
		case b.Branch == own:
			open.Own = p
		case open.Own.Branch == "":
			open.Before = append(open.Before, p)
		default:
			open.After = append(open.After, p)
		}
	}
	return open
}

// branches returns portctl's branches, oldest first. With relist it does not trust the list that came with the tip.
func (r *Repo) branches(ctx context.Context, base transaction.Reading, relist bool) ([]branch, error) {
	err := r.Remote.Retry(ctx, "reading the open proposals", func() error {
		if relist {
			if err := r.Remote.Git.Rewatch(ctx, base.Branch); err != nil {
				return err
			}
		}
		relist = true // A fetch fails where a branch has gone since.
		tips := slices.DeleteFunc(slices.Clone(r.Remote.Git.Watched().Tips), func(t gitremote.Tip) bool {
			return t.Branch == base.Branch || t.Branch != r.ownBranch() && !strings.HasPrefix(t.Branch, BranchPrefix)
		})
		tips = tips[:min(len(tips), maxBranches)]
		if found := &r.found; found.base != base.LastForeign || !slices.Equal(found.tips, tips) {
			branches, err := r.readBranches(ctx, base.Tip, tips)
			if err != nil {
				return err
			}
			found.base, found.tips, found.branches = base.LastForeign, tips, branches
		}
		return nil
	})
	return slices.Clone(r.found.branches), err
}

func (r *Repo) readBranches(ctx context.Context, base gitremote.Tip, tips []gitremote.Tip) ([]branch, error) {
	if len(tips) == 0 {
		return nil, nil
	}
	var ids []gitremote.ID
	for _, t := range tips {
		ids = append(ids, t.ID)
	}
	commits, err := r.Remote.Git.CommitsBeyond(ctx, ids, base.ID)
	if err != nil {
		return nil, err
	}
	delete(commits, base.ID)
	var branches []branch
	for _, t := range tips {
		branches = append(branches, readBranch(t, commits))
	}
	slices.SortStableFunc(branches, func(a, b branch) int { return a.asked.Compare(b.asked) })
	return branches, r.findSquashed(ctx, base, branches)
}

// readBranch makes sense of a branch, given the commits that the base lacks.
func readBranch(tip gitremote.Tip, commits map[gitremote.ID]gitremote.Commit) branch {
	c, beyond := commits[tip.ID]
	b := branch{Tip: tip, merged: !beyond, contained: !beyond, pushed: gitremote.ParseAuthor(c.Committer).When}
	b.amended = beyond && (len(c.Parents) != 1 || !commits[c.Parents[0]].Tree.IsZero() || proposalFingerprint(tip.Branch, c) == "")
	for len(c.Parents) > 0 && trailer(c.Message, proposalKey) == "" {
		c = commits[c.Parents[0]]
	}
	if len(c.Parents) > 0 {
		b.commit, b.asked = c, gitremote.ParseAuthor(c.Author).When
		b.to, b.record = readTrailers(c.Message)
	}
	return b
}

// findSquashed marks the proposals that the base took in as another commit: one with their files, or with their id in its message.
func (r *Repo) findSquashed(ctx context.Context, base gitremote.Tip, branches []branch) error {
	var behind []*branch
	for i, b := range branches {
		if b.holdsPorts(base.Branch) && !b.amended && b.commit.Parents[0] != base.ID {
			behind = append(behind, &branches[i])
		}
	}
	if len(behind) == 0 {
		return nil
	}
	oldest := slices.MinFunc(behind, func(a, b *branch) int { return a.pushed.Compare(b.pushed) })
	since, err := r.Remote.Git.CommitsBeyond(ctx, []gitremote.ID{base.ID}, oldest.commit.Parents[0])
	trees, ids := map[gitremote.ID]bool{}, map[string]bool{}
	for _, c := range since {
		trees[c.Tree] = true
		for _, rest := range strings.Split(c.Message, transaction.IDKey)[1:] {
			id, _, _ := strings.Cut(rest, "\n")
			ids[strings.TrimSpace(id)] = true
		}
	}
	for _, b := range behind {
		b.merged = trees[b.commit.Tree] || ids[trailer(b.commit.Message, transaction.IDKey)]
	}
	return err
}

var errCollided = errors.New("another proposal drew the same port")

// yieldToOthers returns errCollided if another proposal has what the one just pushed has drawn. Each looks after
// its own push, so of two that collide at least the later one sees the other, and draws again.
func (w writer) yieldToOthers(ctx context.Context, change Change) error {
	if len(change.drawn) == 0 {
		return nil
	}
	known := slices.Clone(w.repo.found.tips)
	branches, err := w.repo.branches(ctx, w.Reading(), true)
	if err != nil {
		w.Warn("cannot tell whether another proposal drew the same port at the same time: %v", err)
		return nil
	}
	// The draw has passed over those that it knew.
	open := around(slices.DeleteFunc(branches, func(b branch) bool { return slices.Contains(known, b.Tip) || !b.holdsPorts(w.Tip.Branch) }), w.repo.ownBranch())
	n := change.collisions(open.Others())
	if w.repo.found.collisions += n; n > 0 {
		w.Verbose("%d other proposals drew the same port at the same time", n)
		return errCollided
	}
	return nil
}
