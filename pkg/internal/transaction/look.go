package transaction

import (
	"context"
	"errors"
	"time"

	"portctl/pkg/internal/store/gitremote"
)

// look is checkBranch after an answer, at the time and under the context that the answer calls for.
func (d *delivery) look(ctx context.Context) (moved bool, err error) {
	lost := loss{window: time.Since(d.asked), push: time.Since(d.began)}
	defer d.follow(ctx)
	if !d.refused {
		return d.checkBranch(d.contextFor(ctx), lost)
	}
	if d.update.Branch == d.Tip.Branch && d.firstRefusal.IsZero() && !d.inDoubt() {
		lost.paused = drawPause(ctx, d.retries.spreadBeforeLook(lost.window))
	}
	if lost.paused > 0 {
		d.Verbose("next look in %s", lost.paused.Round(time.Millisecond))
		d.awaitTurn(ctx, lost.paused)
	}
	// The no may have been given to a copy that a proxy made, so this look is worth the grace period.
	moved, err = d.checkBranch(d.sending, lost)
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = ContextError(ctx, d.last)
	}
	return moved, err
}

// checkBranch reports whether the branch has left the old tip. If so, the error is nil or ErrLost.
func (d *delivery) checkBranch(ctx context.Context, lost loss) (moved bool, err error) {
	u := d.update
	lookup, history := d.Git.Lookup, d.Git.History
	// What shows that a commit to the branch itself has lost is all that the next attempt needs.
	direct := u.Branch == d.Tip.Branch
	if direct {
		lookup, history = d.Git.Recheck, d.Git.CatchUp
	}
	var landed bool
	var asked time.Time
	err = d.Retry(ctx, "finding out whether the push has landed", func() (err error) {
		asked = time.Now()
		lost.tip, err = lookup(ctx, u.Branch)
		moved, landed = lost.tip != u.Old, lost.tip == u.New
		if err != nil || !moved || landed || lost.tip.IsZero() || u.New.IsZero() {
			return err
		}
		if direct {
			d.connect()
		}
		if direct && d.retries.followsAtOnce(lost) {
			result := d.recheck(ctx)
			defer func() { lost.newer = result() }()
		}
		lost.winners, err = history(ctx, lost.tip, d.Tip.ID)
		_, landed = lost.winners[u.New]
		return err
	})
	if err != nil || !moved || landed {
		return moved, err
	}
	if direct {
		d.lost, d.asked = lost, asked
	}
	return moved, ErrLost
}

// maxFollows bounds how often the next attempt moves on to a newer tip before it is made.
const maxFollows = 3

// sighting is a tip, or zero, and when the server was asked for it.
type sighting struct {
	tip   gitremote.ID
	asked time.Time
}

// recheck asks for the tip beside the next request. Call result after that request.
func (d *delivery) recheck(ctx context.Context) (result func() sighting) {
	asked, tip := time.Now(), d.Git.RecheckAside(ctx, d.update.Branch)
	return func() sighting { return sighting{tip(), asked} }
}

// follow moves the next attempt on to a tip that was seen while its own was fetched. That attempt could only
// lose, and one on a tip that is so new has the best chance there is.
func (d *delivery) follow(ctx context.Context) {
	for left := maxFollows; left > 0 && !d.lost.newer.tip.IsZero() && d.lost.newer.tip != d.lost.tip; left-- {
		next, result := d.lost.newer, d.recheck(ctx)
		_, err := d.Git.CatchUp(ctx, next.tip, d.lost.tip)
		if d.lost.newer = result(); err != nil {
			return
		}
		d.lost.tip, d.asked = next.tip, next.asked
	}
}
