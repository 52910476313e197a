package transaction

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/forge"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
)

// proposal is what the push branch holds beyond the base.
type proposal struct {
	gitremote.Tip
	commits map[gitremote.ID]gitremote.Commit
}

// foreign returns a commit that portctl did not propose in that form, if there is one.
func (p proposal) foreign() (gitremote.ID, bool) {
	if c, ok := p.commits[p.ID]; ok && proposalFingerprint(p.Branch, c) == "" {
		return p.ID, true
	}
	for id, c := range p.commits {
		if proposalFingerprint(p.Branch, c) == "" {
			return id, true
		}
	}
	return gitremote.ID{}, false
}

func (p proposal) holds(base gitremote.ID, fingerprint string) bool {
	c, ok := p.commits[p.ID]
	return ok && slices.Equal(c.Parents, []gitremote.ID{base}) && proposalFingerprint(p.Branch, c) == fingerprint
}

func (w *writer) openForge(ctx context.Context) (*forge.Forge, error) {
	token, err := w.link.APIToken(ctx)
	if err != nil {
		return nil, err
	}
	c := forge.Config{Kind: w.Forge, APIURL: w.APIURL, Token: token, Client: w.link.APIClient, Progress: w.Progress}
	c.Scheme, c.Host, c.Path = w.link.Location()
	return forge.New(c)
}

// propose makes the push branch the base plus one commit, or withdraws it if there is nothing to change.
func (w *writer) propose(ctx context.Context, files retryingSnapshot) error {
	if err := checkBranches(Config{Branch: w.tip.Branch, PushBranch: w.PushBranch}); err != nil {
		return err
	}
	w.base = w.tip.Branch
	for {
		if err := w.proposeOnce(ctx, files); !errors.Is(err, errCollided) {
			return err
		}
	}
}

func (w *writer) proposeOnce(ctx context.Context, files retryingSnapshot) error {
	change, draft, err := w.draft(ctx, files)
	if err != nil {
		return err
	}
	old, err := w.readProposal(ctx)
	if err != nil {
		return err
	}
	if !draft.Changed {
		return w.withdraw(ctx, old)
	}
	if id, found := old.foreign(); found {
		return fault.New(fault.Refused, "branch %s holds commit %.12s, which is not as portctl proposed it", old.Branch, id.String()).
			WithHint("merge or delete that branch, or name another with --push-branch")
	}
	var same bool
	err = w.signedIfPossible(change, func() error {
		fingerprint := w.fingerprint(change)
		if same = old.holds(w.tip.ID, fingerprint); same {
			w.out.Commit, w.out.Changed = old.ID.String(), true
			return nil
		}
		_, err := w.commit(ctx, old.Tip, draft, change, fingerprint)
		return err
	})
	if err != nil {
		return err
	}
	w.out.PushedBranch = w.PushBranch
	if !same {
		if err := w.yieldToOthers(ctx, change); err != nil {
			return err
		}
	}
	return w.request(ctx, change, same)
}

func (w *writer) readProposal(ctx context.Context) (proposal, error) {
	p := proposal{Tip: gitremote.Tip{Branch: w.PushBranch}}
	err := w.retry(ctx, "reading branch "+p.Branch, func() (err error) {
		if p.ID, err = w.git.Lookup(ctx, p.Branch); err != nil || p.ID.IsZero() {
			return err
		}
		p.commits, err = w.git.History(ctx, p.ID, w.tip.ID)
		return err
	})
	return p, err
}

// volatile matches what differs in a state file between two decisions for the same change.
var volatile = regexp.MustCompile(`"revision": "[^"\n]*"|"\d{4}-\d\d-\d\dT[^"\n]*"`)

// fingerprint is equal for two runs that ask for the same commit. Pushing it again would only
// dismiss reviews and start the checks over.
func (w *writer) fingerprint(change store.Change) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q %q %t\n", w.message(change, "-"), w.author.Name, w.author.Email, w.signer() != nil)
	for _, file := range change.Files {
		if file.Deleted {
			fmt.Fprintf(sum, "%q deleted\n", file.Path)
			continue
		}
		data := file.Data
		if ledger.IsStateFile(file.Path) {
			data = volatile.ReplaceAll(data, nil)
		}
		fmt.Fprintf(sum, "%q %x\n", file.Path, sha256.Sum256(data))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:12])
}

// request opens or updates the pull request, if one is wanted.
func (w *writer) request(ctx context.Context, change store.Change, same bool) error {
	if w.forge == nil {
		return nil
	}
	w.Progress("opening the pull request")
	title, body := w.describe(change)
	url, created, err := w.forge.Ensure(ctx, forge.Request{Head: w.PushBranch, Base: w.tip.Branch, Title: title, Body: body})
	if err != nil {
		cause := fault.From(err)
		return fault.New(cause.Kind, "pushed branch %s, but cannot open its pull request: %v", w.PushBranch, err).
			WithDetails(cause.Details...).WithHint("%s", cmp.Or(cause.Hint, "run this again"))
	}
	w.out.PullRequestURL, w.out.PullRequestState = url, "updated"
	if created {
		w.out.PullRequestState = "opened"
	} else if same {
		w.out.PullRequestState = "unchanged"
	}
	if !w.AutoMerge {
		return nil
	}
	w.Progress("asking for the merge")
	if err := w.forge.AutoMerge(ctx, w.PushBranch, w.tip.Branch); err != nil {
		return fault.New(fault.Failed, "%s is open, but will not merge by itself: %v", url, err).WithHint("%s", fault.From(err).Hint)
	}
	return nil
}

// withdraw takes back a proposal that nobody wants any more, so that it cannot be merged later.
func (w *writer) withdraw(ctx context.Context, old proposal) error {
	warn := func(format string, args ...any) { w.warn("nothing is left to change, "+format, args...) }
	if _, found := old.foreign(); found {
		warn("but branch %s holds commits that are not portctl's, and was left as it is", old.Branch)
		return nil
	}
	if w.forge != nil && !old.ID.IsZero() {
		w.Progress("closing the pull request")
		url, err := w.forge.Close(ctx, old.Branch, w.tip.Branch)
		if err != nil {
			return err
		}
		if url != "" {
			w.out.PullRequestURL, w.out.PullRequestState = url, "closed"
		}
	}
	if len(old.commits) == 0 {
		return nil
	}
	switch err := w.deliver(ctx, gitremote.Update{Branch: old.Branch, Old: old.ID}); {
	case errors.Is(err, errLost):
		return err
	case err != nil:
		warn("but branch %s still holds an earlier proposal: delete it (%v)", old.Branch, err)
	default:
		warn("so branch %s, which held an earlier proposal, was deleted", old.Branch)
	}
	return nil
}
