package transaction

import (
	"time"

	"portctl/pkg/internal/store/gitremote"
)

// Between writes that follow each other within backToBack, a list of branches is good for listFor.
const backToBack, listFor = 20 * time.Millisecond, time.Second

// listing keeps track of how far the list of watched branches can be trusted.
type listing struct {
	// tip is the one that is being read. With reused it is remembered, so that no branches were listed for it.
	tip    gitremote.Tip
	reused bool
	// This process made every commit from ownBase to ownTip, the last of them at lastWrite.
	ownBase, ownTip gitremote.ID
	lastWrite       time.Time
	// backToBack says that the write under way began right after that.
	backToBack bool
	// relistSoon asks for the branches to be listed during the next push, so that no decision has to wait for that.
	relistSoon bool
}

func (l *listing) landed(from, to gitremote.ID) {
	if l.ownTip != from {
		l.ownBase = from
	}
	l.ownTip, l.lastWrite = to, time.Now()
}

// Reading is the commit whose files the call under way has.
type Reading struct {
	gitremote.Tip
	// LastForeign is the newest commit up to it that this process did not make. Nothing was merged since.
	LastForeign gitremote.ID
	// Relist says that the list of watched branches is too old to go with it.
	Relist bool
}

// Reading is for a caller that is about to look at the watched branches.
func (r *Remote) Reading() Reading {
	l, age := &r.listing, time.Since(r.Git.Watched().At)
	busy := l.backToBack && age < listFor
	l.relistSoon = l.reused && busy && age > listFor*2/3
	reading := Reading{Tip: l.tip, LastForeign: l.tip.ID, Relist: l.reused && !busy}
	if l.ownTip == l.tip.ID {
		reading.LastForeign = l.ownBase
	}
	return reading
}
