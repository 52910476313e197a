package transaction

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
)

// BranchPrefix starts the name of every branch on which portctl looks for proposals.
const BranchPrefix = "portctl/"

const (
	// maxBranches is how many branches are looked at, in the order of their names.
	maxBranches = 1000
	// holdFor is how long after its last commit a proposal holds its ports.
	holdFor = 30 * 24 * time.Hour
	// Between writes that follow each other within backToBack, a list of branches is good for listFor.
	backToBack, listFor = 20 * time.Millisecond, time.Second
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

// foundProposals is what the branches held at one tip of the base.
type foundProposals struct {
	base     gitremote.ID
	tips     []gitremote.Tip
	branches []branch
	// lastWrite is when this process last moved the base.
	lastWrite time.Time
	// backToBack says that the write under way began right after that.
	backToBack bool
	// relistSoon asks for the branches to be listed during the next push, so that no draw has to wait for that.
	relistSoon bool
	// collisions counts the proposals that drew what the one under way drew, over all its attempts.
	collisions int
}

// follow notes a commit of this process on the base, which has merged nothing.
func (f *foundProposals) follow(from, to gitremote.ID) {
	if f.lastWrite = time.Now(); f.base == from {
		f.base = to
	}
}

// Proposals implements store.ProposalFinder.
func (c pathChecked) Proposals(ctx context.Context) (store.Proposals, error) {
	return store.ProposalsOf(ctx, c.Snapshot)
}

// Proposals implements store.ProposalFinder.
func (p retryingSnapshot) Proposals(ctx context.Context) (store.Proposals, error) {
	r := p.remote
	busy := r.proposals.backToBack && time.Since(r.git.Watched().At) < listFor
	r.proposals.relistSoon = p.reused && busy && time.Since(r.git.Watched().At) > listFor*2/3
	branches, err := r.branches(ctx, p.tip, p.reused && !busy)
	if err != nil {
		return store.Proposals{}, err
	}
	branches = slices.DeleteFunc(branches, func(b branch) bool { return !b.holdsPorts(p.tip.Branch) })
	if r.forge != nil {
		// A forge that does not answer leaves a few ports held, which is no reason to fail.
		others := slices.DeleteFunc(slices.Clone(branches), func(b branch) bool { return b.Branch == r.PushBranch })
		ended, _ := r.forge.Ended(ctx, p.tip.Branch, askedTimes(others))
		branches = slices.DeleteFunc(branches, func(b branch) bool { return ended[b.Branch] != "" })
	}
	open := around(branches, r.PushBranch)
	if n := r.proposals.collisions; n > 0 {
		open = store.Proposals{Before: slices.Concat(open.Before, open.After), Skip: rand.N(4*n - 3)}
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
func around(branches []branch, own string) (open store.Proposals) {
	for _, b := range branches {
		switch p := (store.Proposal{Branch: b.Branch, Record: b.record}); {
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
func (r *remote) branches(ctx context.Context, base gitremote.Tip, relist bool) ([]branch, error) {
	err := r.retry(ctx, "reading the open proposals", func() error {
		if relist {
			if err := r.git.Rewatch(ctx, base.Branch); err != nil {
				return err
			}
		}
		relist = true // A fetch fails where a branch has gone since.
		tips := slices.DeleteFunc(slices.Clone(r.git.Watched().Tips), func(t gitremote.Tip) bool {
			return t.Branch == base.Branch || t.Branch != r.PushBranch && !strings.HasPrefix(t.Branch, BranchPrefix)
		})
		tips = tips[:min(len(tips), maxBranches)]
		if found := &r.proposals; found.base != base.ID || !slices.Equal(found.tips, tips) {
			branches, err := r.readBranches(ctx, base, tips)
			if err != nil {
				return err
			}
			found.base, found.tips, found.branches = base.ID, tips, branches
		}
		return nil
	})
	return slices.Clone(r.proposals.branches), err
}

func (r *remote) readBranches(ctx context.Context, base gitremote.Tip, tips []gitremote.Tip) ([]branch, error) {
	if len(tips) == 0 {
		return nil, nil
	}
	var ids []gitremote.ID
	for _, t := range tips {
		ids = append(ids, t.ID)
	}
	commits, err := r.git.CommitsBeyond(ctx, ids, base.ID)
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
		b.to, b.record = readRecord(c.Message)
	}
	return b
}

// findSquashed marks the proposals that the base took in as another commit: one with their files, or with their id in its message.
func (r *remote) findSquashed(ctx context.Context, base gitremote.Tip, branches []branch) error {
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
	since, err := r.git.CommitsBeyond(ctx, []gitremote.ID{base.ID}, oldest.commit.Parents[0])
	trees, ids := map[gitremote.ID]bool{}, map[string]bool{}
	for _, c := range since {
		trees[c.Tree] = true
		for _, rest := range strings.Split(c.Message, idKey)[1:] {
			id, _, _ := strings.Cut(rest, "\n")
			ids[strings.TrimSpace(id)] = true
		}
	}
	for _, b := range behind {
		b.merged = trees[b.commit.Tree] || ids[trailer(b.commit.Message, idKey)]
	}
	return err
}

var errCollided = errors.New("another proposal drew the same port")

// yieldToOthers returns errCollided if another proposal has what the one just pushed has drawn. Each looks after
// its own push, so of two that collide at least the later one sees the other, and draws again.
func (w *writer) yieldToOthers(ctx context.Context, change store.Change) error {
	if change.Collisions == nil {
		return nil
	}
	known := slices.Clone(w.proposals.tips)
	branches, err := w.branches(ctx, w.tip, true)
	if err != nil {
		w.warn("cannot tell whether another proposal drew the same port at the same time: %v", err)
		return nil
	}
	// The draw has passed over those that it knew.
	open := around(slices.DeleteFunc(branches, func(b branch) bool { return slices.Contains(known, b.Tip) || !b.holdsPorts(w.tip.Branch) }), w.PushBranch)
	n := change.Collisions(slices.Concat(open.Before, open.After))
	if w.proposals.collisions += n; n > 0 {
		w.Verbose("%d other proposals drew the same port at the same time", n)
		return errCollided
	}
	return nil
}
