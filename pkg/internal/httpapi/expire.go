package httpapi

import (
	"context"
	"time"

	"portctl/pkg/internal/client"
	"portctl/pkg/internal/operation"
)

// nextExpiry returns when to look for ports that are due. The census knows only the served ingress, so it looks at intervals too.
func (w *worker) nextExpiry() time.Time {
	next := w.expired.Add(w.refresh)
	if w.due.After(w.expired) && w.due.Before(next) {
		return w.due
	}
	return next
}

// expire closes what is due on every ingress that the flags leave. Its failure keeps no request from being served.
func (w *worker) expire(ctx context.Context) {
	w.expired = time.Now()
	served := w.client.Where
	w.client.Where = w.Where
	out, err := w.client.Do(ctx, operation.Request{Verb: operation.Expire{Due: w.expired}, Guards: w.Guards}, client.Options{})
	w.client.Where = served
	switch {
	case err == nil && out.Changed:
		w.landed(decision{Decision: out.Decision}, out.Outcome)
		w.counted = time.Time{}
	case err != nil && ctx.Err() == nil && !passing(err):
		w.Log.Warn("cannot close what is due", errorAttrs(err)...)
	}
}
