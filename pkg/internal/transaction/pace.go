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
	// crowdWindows is over how many windows the losers of a race spread their next attempts, at least.
	crowdWindows = 3
	minWindow    = 10 * time.Millisecond
	// maxUnseenWindows bounds a pause before the look at the branch, as the look fetches every commit since the push.
	maxUnseenWindows = 20
	// patience is how long a write can go on losing before that is a sign of a large crowd.
	patience = 8 * time.Second
	maxPause = 40 * time.Second
)

// loss is what a lost attempt has shown.
type loss struct {
	// push is the part of the window that the push took.
	window, push time.Duration
	// paused is how long the writer waited before it looked at the branch.
	paused time.Duration
	// tip is where the branch has gone, if the attempt has found that out, and winners are the commits that took it there.
	tip     gitremote.ID
	winners map[gitremote.ID]gitremote.Commit
	// newer is where the branch was while those were fetched, if that was asked.
	newer sighting
}

// toCrowd reports whether the winners may be writers like this one, which pause in their turn. Other tools do
// not, and only `serve` makes several commits in a window: a pause would just miss their gaps.
func (l loss) toCrowd(first bool) bool {
	var ours time.Duration
	for _, c := range l.winners {
		if strings.Contains(c.Message, IDKey) {
			ours++
		}
	}
	return len(l.winners) == 0 || ours > 0 && (first || ours*l.window <= 2*(l.window+l.paused))
}

// retryPacer spaces out the attempts of one write.
type retryPacer struct {
	firstLoss time.Time
	// firstSpread is the longer, the more writers began at once, as they slowed the server down.
	firstSpread time.Duration
	// crowded is set where the next no is most likely another race lost to a crowd. The pause then comes
	// before the look at the branch, so that one look both settles the push and starts the next attempt.
	crowded bool
	// unpaced is set where the last loss called for no pause.
	unpaced bool
}

// spreadAfter notes a loss, and returns the longest pause that is still to follow it.
func (p *retryPacer) spreadAfter(l loss) time.Duration {
	window, first := max(l.window, minWindow), p.firstLoss.IsZero()
	if first {
		// This window also held the cold read, which a large repo makes long without any crowd.
		window = min(window, max(3*l.push, minWindow))
		p.firstLoss, p.firstSpread = time.Now(), window*7/4
	}
	crowd, spread := l.toCrowd(first), p.firstSpread
	if !first {
		spread = p.crowdSpread(window)
	}
	if p.crowded = crowd && spread < maxUnseenWindows*window; !crowd {
		spread = min(2*crowdWindows*window, p.byAge())
	}
	if p.unpaced = spread == 0; l.paused > 0 {
		return 0
	}
	return spread
}

// crowdSpread returns over how long a crowd spreads its next attempts. The aim is about three attempts for each commit.
func (p *retryPacer) crowdSpread(window time.Duration) time.Duration {
	// Those that began at once grow fewer as time passes.
	thinning := p.firstSpread - time.Since(p.firstLoss)*2/5
	return max(crowdWindows*window, thinning, p.byAge())
}

func (p *retryPacer) byAge() time.Duration { return max(0, time.Since(p.firstLoss)-patience) / 2 }

// spreadBeforeLook returns the longest pause between a no and the look at the branch.
func (p *retryPacer) spreadBeforeLook(window time.Duration) time.Duration {
	if p.crowded {
		return p.crowdSpread(max(window, minWindow))
	}
	return 0
}

// followsAtOnce reports whether the next attempt is likely to be made right after the look at the branch.
func (p *retryPacer) followsAtOnce(l loss) bool { return l.paused > 0 || p.unpaced }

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
		return ContextError(ctx, nil)
	}
	return nil
}
