package gitremote

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"time"

	"portctl/pkg/internal/store/transport"
)

// Update moves a branch from Old to New, and only from Old. A zero Old creates the branch, and a
// zero New deletes it.
type Update struct {
	Branch   string
	Old, New ID

	// objects are those that the server lacks.
	objects []object
}

// Verdict is what one sending of an Update came to.
type Verdict int

const (
	// Unanswered means that the update may have been applied, or may yet be.
	Unanswered Verdict = iota
	// Accepted means that the server said "ok" for the branch.
	Accepted
	// Rejected means that git on the server said no. That covers a lost race as well as a refusal,
	// and the words differ from server to server.
	Rejected
	// NotTaken means that the request never got as far as git.
	NotTaken
)

// Answer is the result of Send.
type Answer struct {
	Verdict Verdict
	// Reason is what the server said of a Rejected update, safe to print.
	Reason []string
	// Err is set for Unanswered and NotTaken.
	Err error
	// Overloaded marks an Unanswered update that a bare 503 most likely kept from git.
	Overloaded bool
}

// Push is a connection to receive-pack, good for one Send.
type Push struct {
	channel channel
	ctx     context.Context
	cancel  context.CancelFunc
	linger  *time.Timer

	ready chan struct{}
	caps  capabilities
	err   error
	// stalled is set where err is a stall.
	stalled bool
}

// Connect starts to ask for receive-pack's advertisement, so that this overlaps with reads.
// The Push lasts until ctx ends, and must be sent or closed.
func (r *Remote) Connect(ctx context.Context) *Push {
	p := &Push{channel: channel{remote: r, service: receivePack}, ready: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancel(ctx)
	if caps := r.pushCaps.Load(); caps != nil {
		p.caps = *caps
		close(p.ready)
		return p
	}
	go p.readAdvertisement(r.stallTimeout)
	return p
}

func (p *Push) readAdvertisement(stallTimeout time.Duration) {
	defer close(p.ready)
	r := p.channel.remote
	var offer advertisement
	err := p.channel.exchange(p.ctx, nil, stallTimeout, func(in pktReader) error {
		more, err := offer.readFirstLine(in)
		if more && err == nil && !r.link.IsHTTP() {
			err = in.lines(func(string) error { return nil })
		}
		return err
	})
	switch {
	case err != nil:
		p.err, p.stalled = r.explain(err), errors.Is(err, errStalled)
	case !offer.caps["report-status"]:
		p.err = r.explain(&serverError{text: "the server does not report whether a push has landed"})
	case r.link.IsHTTP():
		r.pushCaps.Store(&offer.caps)
	}
	p.caps = offer.caps
}

// Ready waits until the Push can be sent. Nothing has been sent if it fails.
func (p *Push) Ready(ctx context.Context) error {
	select {
	case <-p.ready:
		if p.stalled {
			p.channel.remote.stallTimeout *= 2
		}
		return p.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Abort makes a Send that is under way hang up.
func (p *Push) Abort() { p.cancel() }

// Close gives up a Push that was not sent.
func (p *Push) Close() {
	p.cancel()
	<-p.ready
	p.channel.close()
}

// Send sends u on a Push that is ready, and closes it. It waits for as long as the server takes, since
// a hook may be slow, and hanging up would not take the update back.
func (p *Push) Send(u Update) Answer {
	defer p.Close()
	r := p.channel.remote
	var answer Answer
	err := p.channel.exchange(p.ctx, p.request(u), math.MaxInt64, func(in pktReader) (err error) {
		answer, err = p.readReport(in, branchPrefix+u.Branch)
		return err
	})
	if err == nil {
		p.linger.Stop()
		return answer
	}
	if said, ok := errors.AsType[*serverError](err); ok && said.declined {
		return Answer{Verdict: Rejected, Reason: r.link.Quote(said.text)}
	}
	status, ok := errors.AsType[*statusError](err)
	if ok && status.notActedOn() || r.link.IsHTTP() && transport.NotSent(err) {
		return Answer{Verdict: NotTaken, Err: r.explain(err)}
	}
	return Answer{Verdict: Unanswered, Err: r.explain(err), Overloaded: ok && status.code == http.StatusServiceUnavailable}
}

func (p *Push) request(updates ...Update) request {
	use := "\x00 report-status" + p.caps.pick("side-band-64k") + p.caps.pick("quiet")
	if p.caps["agent"] {
		use += " " + agent
	}
	var body request
	var list []object
	for _, u := range updates {
		body.line("%s %s %s%s%s", u.Old, u.New, branchPrefix, u.Branch, use)
		use, list = "", append(list, u.objects...)
	}
	body.raw(flushPkt)
	if len(list) == 0 {
		return body
	}
	return append(body, writePack(list)...)
}

func (p *Push) readReport(in pktReader, ref string) (Answer, error) {
	band := &sideband{in: in}
	if p.caps["side-band-64k"] {
		in = newPktReader(band)
	}
	var answer Answer
	var status []string
	err := in.lines(func(line string) error {
		if why, ok := strings.CutPrefix(line, "unpack "); ok && why != "ok" {
			answer.Verdict, status = Rejected, append(status, why)
		} else if why, ok := strings.CutPrefix(line, "ng "+ref+" "); ok {
			answer.Verdict, status = Rejected, append(status, why)
		} else if line == "ok "+ref && answer.Verdict != Rejected {
			answer.Verdict = Accepted
		}
		return nil
	})
	if answer.Verdict == Unanswered {
		if err == nil {
			err = errors.New("the server's report leaves out the branch")
		}
		return answer, err
	}
	// The hooks that start deployments run after the report, and a server may kill them if the client
	// leaves. So wait for the end, though not for ever.
	p.linger = time.AfterFunc(p.channel.remote.opts.StallTimeout, p.cancel)
	if p.caps["side-band-64k"] {
		_, _ = io.Copy(io.Discard, band)
	}
	if answer.Verdict == Rejected {
		answer.Reason = p.channel.remote.link.Quote(string(band.messages) + "\n" + strings.Join(status, "\n"))
	}
	return answer, nil
}
