package transaction

import (
	"context"
	"math/rand/v2"
	"strings"
	"time"

	"portctl/pkg/internal/store/gitremote"
)

// An attempt's window is the time from asking for the tip to the answer to its push. Of all the attempts
// whose windows overlap, one lands. More attempts do not delay it, but for the work that they give the server.
const (
	// crowdWindows is over how many windows the losers of a race spread their next attempts.
	crowdWindows = 6
	minWindow    = 10 * time.Millisecond
	// maxFirstWindow bounds what is made of a first window, which also holds the cold read.
	maxFirstWindow = 300 * time.Millisecond
	// patience is how long a write can go on losing before that is a sign of a large crowd.
	patience = 8 * time.Second
	maxPause = 40 * time.Second
)

// loss is what a lost attempt has shown.
type loss struct {
	window time.Duration
	// paused is how long the writer waited before it looked at the branch.
	paused time.Duration
	// tip is where the branch has gone, if the attempt has found that out, and winners are the commits that took it there.
	tip     gitremote.ID
	winners map[gitremote.ID]gitremote.Commit
}

// toCrowd reports whether the winners may be writers like this one, which pause in their turn. Other tools do
// not, and only `serve` makes several commits in a window: a pause would just miss their gaps.
func (l loss) toCrowd(first bool) bool {
	var ours time.Duration
	for _, c := range l.winners {
		if strings.Contains(c.Message, idKey) {
			ours++
		}
	}
	return len(l.winners) == 0 || ours > 0 && (first || ours*l.window <= 2*(l.window+l.paused))
}

// retryPacer spaces out the attempts of one write.
type retryPacer struct {
	firstLoss time.Time
	losses    int
	// crowded is set where the next no is most likely another race lost to a crowd. The pause then comes
	// before the look at the branch, so that one look both settles the push and starts the next attempt.
	crowded bool
}

// spreadAfter notes a loss, and returns the longest pause that is still to follow it.
func (p *retryPacer) spreadAfter(l loss) time.Duration {
	p.losses++
	window := max(l.window, minWindow)
	if p.losses == 1 {
		window, p.firstLoss = min(window, maxFirstWindow), time.Now()
	}
	crowd, byWindow, byAge := l.toCrowd(p.losses == 1), crowdWindows*window, max(0, time.Since(p.firstLoss)-patience)/2
	p.crowded = crowd && byAge < byWindow // After a long pause, the look would have many commits to fetch.
	switch {
	case l.paused > 0:
		return 0
	case crowd:
		return max(byWindow, byAge)
	}
	return min(byWindow, byAge)
}

// spreadBeforeLook returns the longest pause between a no and the look at the branch.
func (p *retryPacer) spreadBeforeLook(window time.Duration) time.Duration {
	if !p.crowded {
		return 0
	}
	return crowdWindows * max(window, minWindow)
}

// drawPause returns a random pause within spread, which leaves time for more attempts.
func drawPause(ctx context.Context, spread time.Duration) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		spread = min(spread, time.Until(deadline)/3)
	}
	return rand.N(max(min(spread, maxPause), 1))
}

// pushPacer keeps a writer that pushes on a known tip from shutting out all others. It needs one round
// trip for a commit where they need four, so under steady load they would lose every race.
type pushPacer struct {
	streak             int
	took               time.Duration
	lastPush, lastLoss time.Time
}

func (p *pushPacer) lost() { p.streak, p.lastLoss = 0, time.Now() }

func (p *pushPacer) pushed(took time.Duration) {
	p.streak++
	p.took, p.lastPush = took, time.Now()
}

// wait leaves a gap after a run of pushes, and does so more often while others are known to write.
func (p *pushPacer) wait(ctx context.Context) error {
	quota := 24
	if time.Since(p.lastLoss) < 10*time.Second {
		quota = 4
	}
	gap := min(6*p.took, 2*time.Second) - time.Since(p.lastPush)
	if gap > 0 && p.streak < quota {
		return nil
	}
	p.streak = 0
	if gap > 0 && !sleep(ctx, gap) {
		return contextError(ctx, nil)
	}
	return nil
}
