package httpapi

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/testkit/apitest"
	"portctl/pkg/internal/testkit/gittest"
)

func TestWaitingRequestsShareACommit(t *testing.T) {
	r := newRig(t).start()
	held := r.Reserve()
	before, finish := r.commits(), r.occupy()
	bad := queued(r, func() apitest.Reply { return r.Allocate(held.Port, "app/thief", "wrong") })
	good := queued(r, func() apitest.Reply { return r.Allocate(held.Port, "app/web", held.Secret) })
	list := queued(r, func() apitest.Reply { return r.Get("/api/ports") })
	again := queued(r, func() apitest.Reply { return r.Allocate(held.Port, "app/web", held.Secret) })
	first, second := queued(r, r.Reserve), queued(r, r.Reserve)
	finish()

	bad().Want(t, 409, "wrong secret")
	good().Want(t, 200)
	again().Want(t, 200)
	list().Want(t, 200, "app/web:80")
	equal(t, "ports", [2]int{first().Port, second().Port}, [2]int{firstPort + 2, firstPort + 3})
	equal(t, "commits", r.commits(), before+2)
	equal(t, "subject", r.repo.Git("log", "-1", "--format=%s", "main"), "ingress: apply 3 requests")
}

func TestBatchIsBounded(t *testing.T) {
	r := newRig(t)
	r.config.MaxBatch = 2
	before, finish := r.start().commits(), r.occupy()
	replies := []func() apitest.Reservation{queued(r, r.Reserve), queued(r, r.Reserve), queued(r, r.Reserve)}
	finish()
	for _, reply := range replies {
		reply().Want(t, 200)
	}
	equal(t, "commits", r.commits(), before+3)
}

func TestLostRaceDecidesTheWholeBatchAgain(t *testing.T) {
	r := newRig(t).start()
	held := r.Reserve()
	finish := r.occupy()
	taken := queued(r, func() apitest.Reply { return r.Allocate(held.Port, "app/web", held.Secret) })
	twin := queued(r, func() apitest.Reply { return r.Allocate(held.Port, "app/web", held.Secret) })
	fresh := queued(r, r.Reserve)
	pushed, raced := make(chan struct{}, 8), make(chan struct{})
	r.follow(func(req gittest.Request) gittest.Fault {
		if req.Push {
			pushed <- struct{}{}
			<-raced
		}
		return gittest.None
	})
	finish()
	<-pushed
	// Before that push arrives, the reservation is given up and every port that the batch chose is taken.
	r.rival(operation.Release{Ports: span(held.Port), Secret: held.Secret}, "")
	r.rival(operation.Reserve{Ports: span(held.Port)}, "")
	r.rival(operation.Reserve{Ports: span(firstPort + 2)}, "")
	close(raced)

	taken().Want(t, 409, "wrong secret")
	twin().Want(t, 409, "wrong secret") // a no-op in the first decision
	equal(t, "port", fresh().Port, firstPort+3)
	r.Allocate(fresh().Port, "app/fresh", fresh().Secret).Want(t, 200)
	equal(t, "lost pushes", r.Metric(`portctl_push_attempts_total{result="lost"}`), 1)
}

func TestNoAnswerFromAStaleTip(t *testing.T) {
	r := newRig(t).start()
	theirs := r.rival(operation.Reserve{}, "").Ports[0]
	port := int(theirs.Port)
	r.Allocate(port, "app/web", theirs.Secret).Want(t, 200) // a refusal at the server's last tip
	r.repo.Commit("main", gittest.Files{ingressFile: gittest.Ingress(1)})
	r.Allocate(port, "app/web", theirs.Secret).Want(t, 409) // a no-op there
}

func TestRequestsThatAreTurnedAwayAreNeverApplied(t *testing.T) {
	r := newRig(t)
	r.config.MaxQueue = 2
	finish := r.start().occupy()
	ctx, hangUp := context.WithCancel(t.Context())
	queued(r, r.Until(ctx).Reserve)
	stays := queued(r, r.Reserve)

	full := r.Reserve()
	full.Want(t, 429, "not applied")
	equal(t, "Retry-After", full.Header.Get("Retry-After"), "1")
	r.Get("/api/ports").Want(t, 429)
	r.Get("/readyz").Want(t, 200)
	hangUp()
	r.AwaitMetric(t, "portctl_queue_length", 1)
	finish()

	equal(t, "port", stays().Port, firstPort+1)
	equal(t, "reservations", strings.Count(r.Get("/api/ports").Body, "reserved"), 2)
}

func TestClientThatHangsUpDuringALostRaceIsDropped(t *testing.T) {
	r := newRig(t).start()
	ctx, hangUp := context.WithCancel(t.Context())
	w, err := newWorker(&server{Config: r.config, metrics: newMeters(nil, nil)})
	if err != nil {
		t.Fatal(err)
	}
	defer w.client.Close()
	race := sync.OnceFunc(func() {
		r.repo.Commit("main", gittest.Files{"README": "text"})
		hangUp()
	})
	r.follow(func(req gittest.Request) gittest.Fault {
		if req.Push {
			race()
		}
		return gittest.None
	})
	leaves, stays := newJob(operation.Reserve{}, ctx.Done()), newJob(operation.Reserve{}, nil)
	answers := w.write(t.Context(), []*job{leaves, stays})
	equal(t, "status", answers[leaves].err.status, 503)
	equal(t, "port", answers[stays].ports[0].Port, firstPort)
	equal(t, "reservations", strings.Count(r.Get("/api/ports").Body, "reserved"), 1)
}

func TestWaitInTheQueueIsBounded(t *testing.T) {
	t.Parallel()
	s := &server{Config: Config{Timeout: time.Millisecond}, queue: newQueue(1)}
	equal(t, "status", s.submit(operation.Reserve{}, nil).err.status, 503)
	equal(t, "jobs left", s.queue.length(), 0)
}

func TestJobInABatchOutwaitsItsClient(t *testing.T) {
	t.Parallel()
	s := &server{Config: Config{Timeout: time.Hour}, queue: newQueue(1)}
	gone := make(chan struct{})
	result := async(func() answer { return s.submit(operation.Reserve{}, gone) })
	<-s.queue.arrived
	jobs := s.queue.next(1)
	close(gone)
	time.Sleep(20 * time.Millisecond) // room for a wrong answer
	answerAll(jobs, answer{commit: "landed"})
	equal(t, "commit", result().commit, "landed")
}

func TestDrain(t *testing.T) {
	r := newRig(t).start()
	finish := r.occupy()
	waiting := queued(r, r.Reserve)
	r.stop()
	apitest.Eventually(t, "new connections are refused", func() bool { return r.Get("/healthz").Status == 0 })
	finish()
	waiting().Want(t, 200)
	equal(t, "result", r.result(), nil)

	r.start().Allocate(waiting().Port, "app/web", waiting().Secret).Want(t, 200)
}
