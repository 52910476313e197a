package history

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/gitremote"
)

const (
	// ownDataTimeout is how long git may be silent while it packs a checkout's objects.
	ownDataTimeout = time.Minute
	// maxBatch is the most commits to ask FirstParents for. It bounds the trees that are in memory.
	maxBatch = 512

	hintDeepen = "fetch the history with `git fetch --unshallow`, or with `fetch-depth: 0` in actions/checkout; " +
		"a diff needs only its own two commits, which `git fetch --depth 1 origin BRANCH` gives as FETCH_HEAD"
)

var (
	ancestorSuffix = regexp.MustCompile(`(~\d{0,6}|\^1?)$`)
	abbreviatedID  = regexp.MustCompile(`^[0-9a-fA-F]{4,39}$`)
)

// Resolve fetches the commit that a revision names. In a checkout that is whatever git understands.
// For a remote it is HEAD, a tag, a branch or a commit, with any ~N or ^ after it.
func (p *Past) Resolve(ctx context.Context, revision string) (id gitremote.ID, err error) {
	if p.checkout != nil {
		id, err = p.resolveInCheckout(ctx, revision)
	} else {
		id, err = p.resolveOnRemote(ctx, revision)
	}
	if errors.Is(err, gitremote.ErrNoRevision) {
		return id, fault.New(fault.Usage, "%s has no branch, tag or commit %q", p.remote.Source(), revision).
			WithHint("check the name; a commit that is not on the branch needs its full id, and one that is only in your clone needs --local")
	}
	return id, err
}

func (p *Past) find(ctx context.Context, name string) (id gitremote.ID, err error) {
	err = p.remote.Retry(ctx, "reading "+p.remote.Source(), func() (err error) {
		id, err = p.git.Find(ctx, name)
		return err
	})
	return id, err
}

func (p *Past) resolveOnRemote(ctx context.Context, revision string) (gitremote.ID, error) {
	if suffix := ancestorSuffix.FindString(revision); suffix != "" {
		steps, _ := strconv.Atoi(cmp.Or(suffix[1:], "1"))
		id, err := p.resolveOnRemote(ctx, strings.TrimSuffix(revision, suffix))
		for steps > 0 && err == nil {
			var line []gitremote.Revision
			if line, err = p.FirstParents(ctx, id, min(steps, maxBatch)); err != nil {
				break
			}
			if id, steps = line[len(line)-1].Parent, steps-len(line); id.IsZero() {
				err = gitremote.ErrNoRevision
			}
		}
		return id, err
	}
	// The branch comes first in any case: it shows what the server can do, and most revisions share its trees.
	head, err := p.Head(ctx)
	if err != nil || revision == "HEAD" {
		return head, err
	}
	id, err := p.find(ctx, revision)
	if errors.Is(err, gitremote.ErrNoRevision) && abbreviatedID.MatchString(revision) {
		return p.search(ctx, head, strings.ToLower(revision))
	}
	return id, err
}

// search goes back from a commit to one whose id starts with prefix, as no server looks that up.
func (p *Past) search(ctx context.Context, from gitremote.ID, prefix string) (gitremote.ID, error) {
	for count := 32; ; count = min(4*count, maxBatch) {
		switch found := p.git.Abbreviated(prefix); {
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1:
			return gitremote.ID{}, fault.New(fault.Usage, "several commits start with %s", prefix).WithHint("give more of the id")
		case from.IsZero():
			return from, gitremote.ErrNoRevision
		}
		line, err := p.FirstParents(ctx, from, count)
		if err != nil {
			return from, err
		}
		from = line[len(line)-1].Parent
	}
}

func (p *Past) resolveInCheckout(ctx context.Context, revision string) (gitremote.ID, error) {
	shallow, err := p.revParse(ctx, "--is-shallow-repository")
	if err != nil {
		return gitremote.ID{}, fault.New(fault.Usage, "cannot read the commits of %s: %v", p.remote.Source(), err).
			WithHint("run this in a git checkout with git installed, or name the repo with --repo")
	}
	if id, err := p.revParse(ctx, "--verify", "--quiet", "--end-of-options", revision+"^{commit}"); err == nil {
		return p.find(ctx, id)
	}
	if shallow == "true" {
		return gitremote.ID{}, fault.New(fault.Usage, "this checkout is a shallow clone, and lacks %q", revision).WithHint(hintDeepen)
	}
	return gitremote.ID{}, fault.New(fault.Usage, "this checkout has no branch, tag or commit %q", revision).
		WithHint("check the name; a branch that was only fetched is origin/NAME, and `git fetch` brings new ones")
}

func (p *Past) revParse(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"rev-parse"}, args...)...)
	cmd.Dir = p.checkout.Source()
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		reason, _, _ := bytes.Cut(exit.Stderr, []byte("\n"))
		err = errors.New(strings.TrimPrefix(string(reason), "fatal: "))
	}
	return strings.TrimSpace(string(out)), err
}
