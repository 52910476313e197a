package forge

import (
	"context"
	"time"
)

// State is what became of a request.
type State string

// The states of a request that is no longer open.
const (
	Merged State = "merged"
	Closed State = "closed"
)

// maxClosedPages bounds the search among closed requests, which are listed by their last change.
const maxClosedPages = 10

// Ended returns what became of those heads whose request to base was merged or closed after the time given, and that have no open one.
func (f *Forge) Ended(ctx context.Context, base string, asked map[string]time.Time) (map[string]State, error) {
	ended := map[string]State{}
	if len(asked) == 0 {
		return ended, nil
	}
	earliest := time.Now()
	for _, t := range asked {
		if t.Before(earliest) {
			earliest = t
		}
	}
	err := f.retry(ctx, "list the pull requests", func() error {
		err := f.list(ctx, f.dialect.queryClosed(base), maxClosedPages, func(p pull) bool {
			if since, ok := asked[p.Head]; ok && p.Base == base && !p.fromFork && p.state != "" && !p.ended.Before(since) && ended[p.Head] == "" {
				ended[p.Head] = p.state
			}
			return !p.updated.Before(earliest)
		})
		if err != nil || len(ended) == 0 {
			return err
		}
		return f.list(ctx, f.dialect.query("", base, true), maxPages, func(p pull) bool {
			if p.Base == base && !p.fromFork {
				delete(ended, p.Head)
			}
			return true
		})
	})
	if err != nil {
		return nil, err
	}
	return ended, nil
}
