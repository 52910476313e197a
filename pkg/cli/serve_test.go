//go:build unix

package cli_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"portctl/pkg/internal/testkit/apitest"
	"portctl/pkg/internal/testkit/gittest"
)

func servedRepo(t *testing.T) *gittest.Repo {
	t.Parallel()
	return gittest.NewRepo(t, gittest.Files{"infra/ingress.yaml": gittest.Ingress(1)})
}

func TestServeTakesTheAllocatorsFlags(t *testing.T) {
	repo := servedRepo(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	taken := exec.Command(gittest.Binary(t), "serve", "--listen", listener.Addr().String(), "--repo", repo.Dir)
	if out, _ := taken.CombinedOutput(); taken.ProcessState.ExitCode() != 5 || len(repo.Commits("main")) != 1 {
		t.Errorf("on a port that is taken: exit %d, %s", taken.ProcessState.ExitCode(), out)
	}
	listener.Close()

	s := apitest.StartWith(t, []string{"KUBERNETES_SERVICE_HOST=", "PORTCTL_REPO=/elsewhere", "PORTCTL_OWNER=team", "PORTCTL_PORT=tcp://portctl:80"},
		"-port", port, "-repo-addr="+repo.Dir, "--ingress-nginx-path", "/infra/ingress.yaml",
		"-min-pre-open-ports", "3", "--pre-open-ports-batch-size=2", "--message-appendix", "-port")
	if s.URL != "http://127.0.0.1:"+port || !strings.Contains(s.Log.String(), "loopback only") {
		t.Errorf("--port alone must listen on loopback and say so:\n%s", &s.Log)
	}
	if open := s.Metric(`portctl_ports{status="open"}`); open != 4 {
		t.Errorf("%v ports are open, want two batches of 2", open)
	}
	held := s.Reserve()
	s.Allocate(held.Port, "app/web", held.Secret).Want(t, 200)
	if list := s.Get("/api/ports").Body; strings.Contains(list, "owner") {
		t.Errorf("the server acted under an owner: %s", list)
	}
	if message := repo.Git("log", "-1", "--format=%B", "main"); !strings.Contains(message, "\n-port\n") {
		t.Errorf("the appendix was changed:\n%s", message)
	}
}

func TestServeReadsTheTokenFile(t *testing.T) {
	repo, file := servedRepo(t), filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte("\ufeffopen-sesame\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := apitest.Start(t, "--repo", repo.Dir, "--api-token-file", file, "--verbose")
	s.Reserve().Want(t, 401)
	s.Header = map[string]string{"Authorization": "Bearer open-sesame"}
	held := s.Reserve()
	held.Want(t, 200)
	if log := s.Log.String(); strings.Contains(log, "open-sesame") || strings.Contains(log, held.Secret) {
		t.Errorf("the log holds the token or the secret:\n%s", log)
	}
}

func TestServeDrainsOnSIGTERM(t *testing.T) {
	repo := servedRepo(t)
	s := apitest.Start(t, "--repo", repo.Dir, "--timeout=2m")
	entered, release := repo.HoldFirstPush()
	replies := make(chan apitest.Reservation, 2)
	go func() { replies <- s.Reserve() }()
	<-entered
	go func() { replies <- s.Reserve() }()
	s.AwaitMetric(t, "portctl_queue_length", 1)
	if err := s.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	apitest.Eventually(t, "it has stopped listening", func() bool { return s.Get("/healthz").Status == 0 })
	release()
	if code := s.ExitCode(); code != 0 {
		t.Errorf("exit code %d:\n%s", code, &s.Log)
	}
	held := apitest.Holdings(t, repo)
	for range 2 {
		if r := <-replies; held[r.Port] != "reserved" {
			t.Errorf("the reply %d %q is not in the repo", r.Status, r.Body)
		}
	}
}

// promises are what clients were told: for each port given out, what the repo may now say of it.
type promises struct {
	t     *testing.T
	mu    sync.Mutex
	ports map[int][]string
}

func (p *promises) given(port int, state string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, twice := p.ports[port]; twice {
		p.t.Errorf("port %d was given out twice", port)
	}
	p.ports[port] = []string{state}
}

// step records a request that would take a port to a new state, and reports whether it was acknowledged.
func (p *promises) step(port int, to string, reply apitest.Reply) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch reply.Status {
	case 200:
		p.ports[port] = []string{to}
	case 0:
		p.ports[port] = append(p.ports[port], to)
	default:
		p.t.Errorf("port %d: %d %s", port, reply.Status, reply.Body)
	}
	return reply.OK()
}

// cycle reserves a port at one server and maps it at another. It reports whether both answered.
func (p *promises) cycle(first, second *apitest.Process, service string, remove bool) bool {
	held := first.Reserve()
	if !held.OK() {
		held.Want(p.t, 0)
		return false
	}
	p.given(held.Port, "reserved")
	return p.step(held.Port, service+":80", second.Allocate(held.Port, service, held.Secret)) &&
		(!remove || p.step(held.Port, "", first.Remove(held.Port, service)))
}

func TestServersAndCommandsShareARepoThroughAKill(t *testing.T) {
	repo := servedRepo(t)
	// Over HTTP, git is no child of the server, and finishes a push that it has received.
	url := gittest.Serve(t, repo, gittest.ServerOptions{}).URL
	servers := [2]*apitest.Process{apitest.Start(t, "--repo", url, "--timeout=2m"), apitest.Start(t, "--repo", url, "--timeout=2m")}
	victim, survivor := servers[0], servers[1]
	p := &promises{t: t, ports: map[int][]string{}}

	var clients sync.WaitGroup
	var cycles, commands atomic.Int64
	for i := range 16 {
		clients.Go(func() {
			// Each client works until the kill hits it, and then goes on with the survivor.
			for n := 0; p.cycle(servers[i%2], servers[i/2%2], fmt.Sprintf("client-%d/app-%d", i, n), n%3 == 1); n++ {
				if cycles.Add(1); i%4 == 3 && victim.Get("/healthz").Status == 0 {
					break
				}
			}
			if !p.cycle(survivor, survivor, fmt.Sprintf("client-%d/last", i), false) {
				t.Error("the survivor has failed")
			}
		})
	}
	for i := range 3 {
		clients.Go(func() {
			for n := range 2 {
				target := fmt.Sprintf("command-%d/app-%d:80", i, n)
				port, _ := strconv.Atoi(strings.TrimSpace(gittest.Run(t, "", "", gittest.Binary(t), "map", "tcp", "auto", target, "--repo", url)))
				p.given(port, target)
				commands.Add(1)
			}
		})
	}
	apitest.Eventually(t, "all are at work", func() bool {
		return t.Failed() || cycles.Load() >= 32 && commands.Load() >= 1 && victim.Metric("portctl_queue_length") > 0
	})
	if err := victim.Kill(); err != nil {
		t.Error(err)
	}
	clients.Wait()

	held := apitest.Holdings(t, repo)
	for port, states := range p.ports {
		if held[port] != states[0] && held[port] != states[len(states)-1] {
			t.Errorf("port %d is %q in the repo, want one of %q", port, held[port], states)
		}
	}
	for port, state := range held {
		if _, given := p.ports[port]; !given && strings.HasSuffix(state, ":80") {
			t.Errorf("port %d is mapped to %s, and nobody was given it", port, state)
		}
	}
	gittest.Run(t, "", "", gittest.Binary(t), "check", "--repo", url)
}
