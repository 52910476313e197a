package transport

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	// A connection that takes probeAfter to open a session has probeTimeout to show that it is alive.
	probeAfter   = time.Second
	probeTimeout = 5 * time.Second
)

// openSession costs one round trip: it waits for no answer to its requests.
func (s *sshRemote) openSession(ctx context.Context, client *sshClient, command, protocol string) (Stream, error) {
	type opened struct {
		channel  ssh.Channel
		requests <-chan *ssh.Request
		err      error
	}
	result := make(chan opened)
	go func() {
		var o opened
		if o.channel, o.requests, o.err = client.OpenChannel("session", nil); o.err == nil {
			o.err = execute(o.channel, command, protocol)
		}
		select {
		case result <- o:
		case <-ctx.Done():
			if o.channel != nil {
				_ = o.channel.Close()
				ssh.DiscardRequests(o.requests)
			}
		}
	}()
	// A connection that has been idle may have been dropped on the way without a word.
	defer time.AfterFunc(probeAfter, client.probe).Stop()
	select {
	case o := <-result:
		if o.err != nil {
			return nil, o.err
		}
		return s.sessionStream(ctx, client, o.channel, o.requests), nil
	case <-ctx.Done():
		go client.probe()
		return nil, ctx.Err()
	}
}

func execute(channel ssh.Channel, command, protocol string) error {
	if protocol != "" {
		if _, err := channel.SendRequest("env", false, ssh.Marshal(struct{ Name, Value string }{"GIT_PROTOCOL", protocol})); err != nil {
			return err
		}
	}
	_, err := channel.SendRequest("exec", false, ssh.Marshal(struct{ Command string }{command}))
	return err
}

// sessionStream puts pipes between the caller and the channel, because a channel's own reads and
// writes end only when the server agrees, or with the connection that other sessions share.
func (s *sshRemote) sessionStream(ctx context.Context, client *sshClient, channel ssh.Channel, requests <-chan *ssh.Request) Stream {
	fromCaller, in := io.Pipe()
	out, toCaller := io.Pipe()
	st := &stream{remote: s.Remote, ctx: ctx, in: in, out: out, done: make(chan struct{}), status: noStatus}
	inputSent := make(chan struct{})
	go func() {
		defer close(inputSent)
		_, err := io.Copy(channel, fromCaller)
		fromCaller.CloseWithError(err)
		_ = channel.CloseWrite()
	}()
	go func() {
		_, err := io.Copy(toCaller, channel)
		toCaller.CloseWithError(err)
	}()
	go func() {
		defer close(st.done)
		var stderr sync.WaitGroup
		stderr.Go(func() { _, _ = io.Copy(&st.stderr, channel.Stderr()) })
		for request := range requests {
			var exit struct{ Status uint32 }
			if request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &exit) == nil {
				st.status = int(exit.Status)
			}
			_ = request.Reply(false, nil)
		}
		stderr.Wait()
	}()
	abort := func() {
		go client.probe()
		go channel.Close()
	}
	st.watch(abort, func() {
		go func() {
			select {
			case <-inputSent:
			case <-time.After(exitGrace):
			}
			_ = channel.Close()
		}()
	})
	return st
}

// sshClient is a connection that knows when the host last sent something.
type sshClient struct {
	*ssh.Client
	wire *countingConn
}

type countingConn struct {
	net.Conn
	reads atomic.Int64
}

func (c *countingConn) Read(p []byte) (int, error) {
	defer c.reads.Add(1)
	return c.Conn.Read(p)
}

// probe closes a connection that has fallen silent, so that the next service dials anew.
// On a slow link the answer may wait behind a pack, so any data counts.
func (c *sshClient) probe() {
	before := c.wire.reads.Load()
	defer time.AfterFunc(probeTimeout, func() {
		if c.wire.reads.Load() == before {
			_ = c.Close()
		}
	}).Stop()
	_, _, _ = c.SendRequest("keepalive@openssh.com", true, nil)
}
