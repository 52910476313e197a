package gitremote

import (
	"context"
	"time"
)

// aside is a read that runs beside the Remote's own. It only saves time, so whoever needs what it did not bring asks again.
type aside struct {
	cancel context.CancelFunc
	// done is closed once the others are set.
	done chan struct{}
	err  error
	took time.Duration
}

// takesAside reports whether a second request can be made without a second session.
func (r *Remote) takesAside() bool { return r.link.IsHTTP() && r.features().v2 }

// askAside starts an exchange. Nothing but read may touch what that changes until the aside is done.
func (r *Remote) askAside(ctx context.Context, body request, read func(pktReader) error) *aside {
	a := &aside{done: make(chan struct{})}
	ctx, a.cancel = context.WithCancel(ctx)
	own, stallTimeout := channel{remote: r, service: uploadPack}, r.stallTimeout
	go func() {
		defer close(a.done)
		defer a.cancel()
		start := time.Now()
		a.err = own.exchange(ctx, body, stallTimeout, read)
		a.took = time.Since(start).Round(time.Millisecond)
	}()
	return a
}

// wait reports whether the exchange went well. It is cut off when ctx ends.
func (a *aside) wait(ctx context.Context) bool {
	defer context.AfterFunc(ctx, a.cancel)()
	<-a.done
	return a.err == nil
}
