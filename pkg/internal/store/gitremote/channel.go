package gitremote

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/transport"
)

const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
)

// channel talks to one of git's two services. Over HTTP each exchange is a request. Otherwise the
// advertisement starts a session, and later exchanges continue it.
type channel struct {
	remote  *Remote
	service string

	stream transport.Stream
	in     pktReader
	hangUp context.CancelFunc
	// alive is called whenever the server sends something.
	alive func()
}

// exchange sends body, or asks for the advertisement if it is nil, and hands the answer to read.
// It fails once the server has been silent for stallTimeout. A failure ends the session.
func (c *channel) exchange(ctx context.Context, body request, stallTimeout time.Duration, read func(pktReader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer watchdog.Stop()
	c.alive = func() { watchdog.Reset(stallTimeout) }

	run := c.overStream
	if c.remote.link.IsHTTP() {
		run = c.overHTTP
	}
	err := run(ctx, body, read)
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		return errStalled
	}
	return err
}

// protocol is the version to ask for. Pushes have only the first.
func (c *channel) protocol() string {
	if c.service == uploadPack {
		return "version=2"
	}
	return ""
}

const compressFrom = 8 << 10

func compressed(data []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed) // only an unknown level fails
	_, _ = w.Write(data)                              // a buffer does not fail
	_ = w.Close()
	return out.Bytes()
}

func (c *channel) overHTTP(ctx context.Context, body request, read func(pktReader) error) error {
	method, suffix, header := http.MethodGet, "/info/refs?service="+c.service, http.Header{}
	if body != nil {
		method, suffix = http.MethodPost, "/"+c.service
		header.Set("Content-Type", "application/x-"+c.service+"-request")
		header.Set("Accept", "application/x-"+c.service+"-result")
	}
	// As git does. A long list of ids shrinks by half.
	if c.service == uploadPack && len(body) > compressFrom {
		header.Set("Content-Encoding", "gzip")
		body = compressed(body)
	}
	if protocol := c.protocol(); protocol != "" {
		header.Set("Git-Protocol", protocol)
	}
	resp, err := c.remote.link.Do(ctx, method, suffix, header, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return newStatusError(resp)
	}
	in := newPktReader(progressReader{resp.Body, c})
	if body == nil {
		if err := c.requireSmart(resp, in); err != nil {
			return err
		}
	}
	if err := read(in); err != nil {
		return err
	}
	// Reading to the end keeps the connection, which is not worth a long list of refs.
	_, _ = in.Discard(32 << 10)
	return nil
}

// requireSmart tells a git server from the other things that answer 200.
func (c *channel) requireSmart(resp *http.Response, in pktReader) error {
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	if kind == "application/x-"+c.service+"-advertisement" {
		return nil
	}
	head, _ := in.Peek(1)
	switch {
	case len(head) == 0:
		return io.ErrUnexpectedEOF
	case kind == "text/html" || head[0] == '<':
		return fault.New(fault.Failed, "%s answered with a web page, not as a git server", c.remote.link).
			WithHint("use the repo's clone URL; behind a login page, give a token with --token-file or use SSH")
	}
	return fault.New(fault.Failed, "%s supports only git's dumb HTTP protocol", c.remote.link).
		WithHint("serve the repo with git http-backend, or use SSH")
}

func (c *channel) overStream(ctx context.Context, body request, read func(pktReader) error) (err error) {
	session := ctx
	if body == nil {
		c.close()
		session, c.hangUp = context.WithCancel(context.WithoutCancel(ctx))
	}
	defer context.AfterFunc(ctx, c.hangUp)()
	if body == nil {
		if c.stream, err = c.remote.link.Start(session, c.service, c.protocol()); err != nil {
			c.stream = nil
			c.hangUp()
			return err
		}
		c.in = newPktReader(progressReader{c.stream, c})
	} else {
		// A server that stops reading may have said why, so the answer decides.
		_, _ = c.stream.Write(body)
	}
	if err = read(c.in); err == nil {
		return nil
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || transport.Temporary(err) {
		err = c.stream.Explain(err)
	}
	c.hangUp()
	c.close()
	return err
}

// open reports whether an exchange can go ahead without a new advertisement.
func (c *channel) open() bool {
	return c.stream != nil || c.remote.link.IsHTTP()
}

// close ends the session, if there is one.
func (c *channel) close() {
	if c.stream == nil {
		return
	}
	_, _ = io.WriteString(c.stream, flushPkt) // Tells the service that this is no accident.
	_ = c.stream.Close()
	c.hangUp()
	c.stream = nil
}

// progressReader tells a channel of each read that brings data.
type progressReader struct {
	from    io.Reader
	channel *channel
}

func (w progressReader) Read(into []byte) (int, error) {
	n, err := w.from.Read(into)
	if n > 0 {
		w.channel.alive()
	}
	return n, err
}
