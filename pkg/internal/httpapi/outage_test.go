package httpapi

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/testkit/apitest"
	"portctl/pkg/internal/testkit/gittest"
	"portctl/pkg/internal/workspace"
)

// reserveOnceBack asks until git is fast enough for a short timeout.
func (r *rig) reserveOnceBack() (held apitest.Reservation) {
	r.failAll(gittest.None)
	r.AwaitReady(r.t)
	apitest.Eventually(r.t, "a reservation succeeds", func() bool {
		held = r.Reserve()
		return held.OK()
	})
	return held
}

func TestStartsWhileGitIsDown(t *testing.T) {
	r := newRig(t)
	r.config.Timeout = 2 * time.Second
	r.failAll(gittest.CutBefore)
	r.launch()
	r.Get("/healthz").Want(t, 200)
	r.Get("/readyz").Want(t, 503)
	r.Reserve().Want(t, 503, "not applied")
	apitest.Eventually(t, "the outage is known", func() bool { return strings.Contains(r.Get("/readyz").Body, "git is down") })
	equal(t, "ports reported", strings.Contains(r.Get("/metrics").Body, "portctl_ports"), false)
	equal(t, "port", r.reserveOnceBack().Port, firstPort)
}

func TestOutage(t *testing.T) {
	r := newRig(t)
	r.config.Timeout, r.pace.outage = 2*time.Second, 10*time.Millisecond
	r.start().failAll(gittest.Unavailable)
	r.Reserve().Want(t, 503, "not applied")
	r.Get("/readyz").Want(t, 503, "git is down")
	r.Get("/healthz").Want(t, 200)
	r.Get("/api/ports").Want(t, 503)
	r.Remove(1, "app/web").Want(t, 503) // not 404: the tip cannot be confirmed
	equal(t, "ready", r.Metric("portctl_ready"), 0)
	equal(t, "port", r.reserveOnceBack().Port, firstPort)
}

func TestIdleServerNoticesAnOutage(t *testing.T) {
	r := newRig(t)
	r.config.Timeout, r.pace.refresh = 2*time.Second, 100*time.Millisecond
	r.start().failAll(gittest.CutBefore)
	r.AwaitMetric(t, "portctl_ready", 0)
	r.failAll(gittest.None)
	r.AwaitReady(t)
}

func TestRefusedPush(t *testing.T) {
	r := newRig(t).start()
	r.repo.Hook("pre-receive", "echo the branch is frozen; exit 1")
	r.Reserve().Want(t, 503, "refused the push")
	equal(t, "reason in the log", strings.Contains(r.log.String(), "the branch is frozen"), true)
	r.repo.Hook("pre-receive", "exit 0")
	equal(t, "port", r.Reserve().Port, firstPort)
}

func TestLostAnswerIsNoFailure(t *testing.T) {
	r := newRig(t).start()
	r.follow(gittest.OnPushes(gittest.CutAfter))
	held := r.Reserve()
	equal(t, "port", held.Port, firstPort)
	r.Allocate(held.Port, "app/web", held.Secret).Want(t, 200)
}

func TestUnknownOutcome(t *testing.T) {
	r := newRig(t)
	r.config.Timeout = 5 * time.Second
	held := r.start().reserveOnceBack()
	finish := r.occupy()
	doubtful := queued(r, func() apitest.Reply { return r.Allocate(held.Port, "app/web", held.Secret) })
	refused := queued(r, func() apitest.Reply { return r.Remove(1, "app/web") })
	// The push lands, and then git is gone before it has said so.
	var down atomic.Bool
	r.follow(func(req gittest.Request) gittest.Fault {
		if req.Push && !down.Swap(true) {
			return gittest.CutAfter
		}
		return map[bool]gittest.Fault{true: gittest.CutBefore}[down.Load()]
	})
	finish()
	doubtful().Want(t, 504, "may have been applied", r.repo.Tip("main"))
	refused().Want(t, 503, "not applied")
	equal(t, "unknown pushes", r.Metric(`portctl_push_attempts_total{result="unknown"}`), 1)

	r.reserveOnceBack()
	r.Allocate(held.Port, "app/web", held.Secret).Want(t, 200)
}

func TestFileThatBreaksLater(t *testing.T) {
	r := newRig(t).start()
	broken := r.repo.Commit("main", gittest.Files{ingressFile: "tcp: [\n"})
	r.Reserve().Want(t, 500, ingressFile)
	r.Get("/api/ports").Want(t, 500, ingressFile)
	r.Get("/readyz").Want(t, 503, "cannot be edited")
	equal(t, "tip", r.repo.Tip("main"), broken)
	r.repo.Commit("main", gittest.Files{ingressFile: gittest.Ingress(1)})
	r.AwaitReady(t)
	r.Reserve().Want(t, 200)
}

// What blocks every write must fail the readiness probe too.
func TestStateFileWhoseIngressIsGone(t *testing.T) {
	r := newRig(t).start()
	r.Reserve().Want(t, 200)
	r.repo.Import(fmt.Sprintf("commit refs/heads/main\ncommitter Test <test@example.com> now\ndata 5\nMove\nfrom %s\nR %s old/%[2]s\n",
		r.repo.Tip("main"), stateFile))
	r.Reserve().Want(t, 500, "its ingress file is gone")
	r.Get("/readyz").Want(t, 503)
}

func TestStartThatCanNeverWork(t *testing.T) {
	nodePort := strings.Replace(gittest.Ingress(0), "LoadBalancer", "NodePort", 1)
	for name, c := range map[string]struct {
		files    gittest.Files
		settings *ledger.PoolSettings
		want     fault.Kind
	}{
		"no such file":     {gittest.Files{"README": "text"}, nil, fault.Usage},
		"broken ingress":   {gittest.Files{ingressFile: "tcp: [\n"}, nil, fault.BadFile},
		"newer state":      {gittest.Files{ingressFile: gittest.Ingress(1), stateFile: `{"version": 99}`}, nil, fault.BadFile},
		"refused settings": {gittest.Files{ingressFile: nodePort}, &ledger.PoolSettings{Range: ports.Span(1000, 10)}, fault.Refused},
	} {
		t.Run(name, func(t *testing.T) {
			r := rigWith(t, c.files)
			r.config.Where, r.config.Settings = workspace.Where{File: ingressFile}, c.settings
			r.launch()
			equal(t, "kind", fault.From(r.result()).Kind, c.want)
			equal(t, "commits", r.commits(), 1)
		})
	}
}

func TestStopsWhileGitIsDown(t *testing.T) {
	r := newRig(t)
	r.config.Timeout = time.Hour
	r.failAll(gittest.Stall)
	r.launch()
	r.Get("/readyz").Want(t, 503, "starting")
	r.stop()
	equal(t, "result", r.result(), nil)
}
