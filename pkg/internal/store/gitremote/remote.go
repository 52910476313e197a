// Package gitremote reads a few files from a git remote and pushes one commit to it, without a clone.
// Nothing here tries twice: a failure that is worth another try is a *Transient.
package gitremote

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"portctl/pkg/internal/store/transport"

	"github.com/go-git/go-git/v5/plumbing"
)

// ID names a git object. As the tip of a branch, the zero ID means that there is no such branch.
type ID = plumbing.Hash

// Options tunes a Remote.
type Options struct {
	// StallTimeout is how long a server may be silent during a read. It doubles whenever it runs out.
	StallTimeout time.Duration
	// Verbose gets a line for each exchange.
	Verbose func(format string, args ...any)
	// Watch are prefixes of the branches that Tip learns of along the way.
	Watch []string
	// WillRead reports the files that are sure to be read, which come along with the targets of symlinks. It may be nil.
	WillRead func(path string) bool
}

// Remote is a git remote and the objects last fetched from it. Its methods are for one goroutine,
// while any number of its Pushes may be under way in others.
type Remote struct {
	link         *transport.Remote
	opts         Options
	stallTimeout time.Duration

	upload channel
	// offer is upload-pack's last advertisement. It is nil while portctl is guessing: see listRefs.
	offer *advertisement
	// noFilter is set once the server has declined a filter that it offers.
	noFilter bool
	// noSizeFilter is set, until Idle, once a fetch with blobsBelow has failed.
	noSizeFilter bool
	// pushCaps saves asking for receive-pack's capabilities twice over HTTP.
	pushCaps atomic.Pointer[capabilities]

	// watched is the branches of Options.Watch, as last listed.
	watched Watched

	objects objects
	// have is the last commit whose trees are all in objects.
	have ID
}

// New returns a Remote that talks through link. It makes no connection yet.
func New(link *transport.Remote, opts Options) *Remote {
	r := &Remote{link: link, opts: opts, stallTimeout: opts.StallTimeout}
	r.upload = channel{remote: r, service: uploadPack}
	return r
}

// Idle ends any session and drops the objects that the last tip does not need.
// Snapshots of other commits must not be used afterwards.
func (r *Remote) Idle() {
	r.upload.close()
	r.stallTimeout, r.noSizeFilter = r.opts.StallTimeout, false
	if !r.objects.prune(r.have) {
		r.have = ID{}
	}
}

// Close releases everything but the link.
func (r *Remote) Close() {
	r.upload.close()
	r.objects.clear()
}

// ask makes one exchange with upload-pack.
func (r *Remote) ask(ctx context.Context, what string, body request, read func(pktReader) error) error {
	start := time.Now()
	err := r.upload.exchange(ctx, body, r.stallTimeout, read)
	if errors.Is(err, errStalled) {
		r.stallTimeout *= 2
	}
	if err != nil {
		err = r.explain(err)
		r.opts.Verbose("%s: %v", what, err)
		return err
	}
	r.opts.Verbose("%s: %s", what, time.Since(start).Round(time.Millisecond))
	return nil
}

// discover reads upload-pack's advertisement, which starts a new session.
func (r *Remote) discover(ctx context.Context) error {
	offer := &advertisement{}
	if err := r.ask(ctx, "connect", nil, offer.read); err != nil {
		return err
	}
	r.offer = offer
	return nil
}

// features is what upload-pack offers or, while guessing, what every large host does.
func (r *Remote) features() *advertisement {
	if r.offer != nil {
		return r.offer
	}
	return &advertisement{v2: true, caps: capabilities{"shallow": true, "filter": true}}
}

// assumedTooMuch reports whether err may come from assuming too much of the server.
func (r *Remote) assumedTooMuch(ctx context.Context, err error) bool {
	if r.offer != nil || ctx.Err() != nil {
		return false
	}
	transient, ok := errors.AsType[*Transient](err)
	return !ok || transient.After == 0
}

// command starts a request of protocol v2.
func (r *Remote) command(name string) request {
	var body request
	body.line("command=%s\n", name)
	if r.features().caps["agent"] {
		body.line(agent + "\n")
	}
	body.raw(delimPkt)
	return body
}

const agent = "agent=git/portctl"
