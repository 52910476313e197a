package sandbox

import (
	"encoding/gob"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"syscall"
	"time"
)

// serve is a child's whole life. It ends when the parent closes its input, or exits.
func serve[In, Out any](work func(In) (Out, error)) {
	// A terminal signals the whole group, and the parent may want to finish what it does.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(MaxMemory * 2 / 3)
	var deadline atomic.Int64
	deadline.Store(int64(MaxTime))
	go watch(&deadline)
	receive, send := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for {
		var in In
		if receive.Decode(&in) != nil {
			os.Exit(0)
		}
		deadline.Store(int64(processorTime() + MaxTime))
		out, err := work(in)
		r := reply[Out]{Out: out}
		if err != nil {
			r = reply[Out]{Err: err.Error()}
		}
		if send.Encode(&r) != nil {
			os.Exit(1)
		}
	}
}

// watch ends the process at either cap.
func watch(deadline *atomic.Int64) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(5 * time.Millisecond) {
		metrics.Read(samples)
		if samples[0].Value.Uint64()-samples[1].Value.Uint64() > MaxMemory {
			os.Exit(exitMemory)
		}
		if int64(processorTime()) > deadline.Load() {
			os.Exit(exitTime)
		}
	}
}
