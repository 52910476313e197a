package gittest

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// relay simulates the network to a server: it delays and counts bytes, and limits no bandwidth.
// It returns the address to dial.
func relay(t testing.TB, server string, roundTrip time.Duration, count *atomic.Int64) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(func() {
		cancel()
		_ = listener.Close()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go join(ctx, near, server, roundTrip, count)
		}
	}()
	return listener.Addr().String()
}

func join(ctx context.Context, near net.Conn, server string, roundTrip time.Duration, count *atomic.Int64) {
	defer near.Close()
	time.Sleep(roundTrip) // TCP's handshake
	far, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	defer far.Close()
	defer context.AfterFunc(ctx, func() { _, _ = near.Close(), far.Close() })()
	var directions sync.WaitGroup
	directions.Go(func() { copyDelayed(far, near, roundTrip/2, count) })
	directions.Go(func() { copyDelayed(near, far, roundTrip/2, count) })
	directions.Wait()
}

// copyDelayed delivers each piece of from's bytes once it is delay old.
func copyDelayed(to, from net.Conn, delay time.Duration, count *atomic.Int64) {
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, 4096)
	go func() {
		defer close(pieces)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			count.Add(int64(n))
			pieces <- piece{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
			if err != nil {
				return
			}
		}
	}()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			_ = from.Close()
		}
	}
	_ = to.(*net.TCPConn).CloseWrite()
}
