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
	// maxFirstWindow bounds what is made of a first window, which also holds the cold read.
	maxFirstWindow = 300 * time.Millisecond
	// patience is how long a write can lose before that is a sign of a large crowd.
	patience = 8 * time.Second
	maxPause = 20 * time.Second
)

// loss is what a lost attempt has shown.
type loss struct {
	window time.Duration
	// tip is where the branch has gone, if the attempt has found that out, and winners are the commits that took it there.
	tip     gitremote.ID
	winners map[gitremote.ID]gitremote.Commit
}

// toCrowd reports whether the winners may be writers like this one, which pause in their turn. Other tools do
// not, and only `serve` makes three commits in a window: a pause would just miss their gaps.
func (l loss) toCrowd(first bool) bool {
	ours := 0
	for _, c := range l.winners {
		if strings.Contains(c.Message, idKey) {
			ours++
		}
	}
	return len(l.winners) == 0 || ours > 0 && (first || ours < 3)
}

// spread is the longest pause after the loss, for a write that has been going on for age.
func (l loss) spread(first bool, age time.Duration) time.Duration {
	window := max(l.window, 10*time.Millisecond)
	if first {
		window = min(window, maxFirstWindow)
	}
	byAge := max(0, age-patience) / 2
	if l.toCrowd(first) {
		return min(max(crowdWindows*window, byAge), maxPause)
	}
	return min(crowdWindows*window, byAge, maxPause)
}

// pause draws the pause after the loss. It is 0 where the next attempt should build on l.tip at once.
func (l loss) pause(ctx context.Context, first bool, age time.Duration) time.Duration {
	spread := l.spread(first, age)
	if deadline, ok := ctx.Deadline(); ok {
		spread = min(spread, time.Until(deadline)/3)
	}
	pause := rand.N(max(spread, 1))
	if !l.tip.IsZero() && pause < min(l.window, spread/crowdWindows)/2 {
		return 0 // So short a pause is not worth the two requests that it adds.
	}
	return pause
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
