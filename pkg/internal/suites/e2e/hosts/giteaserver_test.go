//go:build e2e && unix

package hosts

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"io"
	"io/fs"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

const giteaConfig = `WORK_PATH = $DIR
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = $HTTP
ROOT_URL = http://127.0.0.1:$HTTP/
OFFLINE_MODE = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = $SSH
SSH_SERVER_HOST_KEYS = $DIR/host_key
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = $PAGE
[repository.pull-request]
DELAY_CHECK_FOR_INACTIVE_DAYS = 0
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
`

// gitea is a real server with one user, "team", who has a token and an SSH key.
type gitea struct {
	// https is the same server behind a proxy that speaks HTTP/2 and serves it under a sub-path.
	http, https, ssh string
	dir              string
	token, ca        string
	key, knownHosts  string
	repos            atomic.Int32
}

func startGitea(t *testing.T, pageSize int) *gitea {
	dir, hostKey, userKey := at.ShortDir(t), at.NewKey(t), at.NewKey(t)
	httpPort, sshPort := freePort(t, 20000), freePort(t, 25000)
	g := &gitea{
		http: "http://127.0.0.1:" + httpPort, ssh: "ssh://git@127.0.0.1:" + sshPort,
		dir: dir, key: userKey.PEM(t, ""), knownHosts: "[127.0.0.1]:" + sshPort + " " + hostKey.Line(),
	}
	at.Write(t, dir+"/host_key", hostKey.PEM(t, ""))
	at.Write(t, dir+"/app.ini", strings.NewReplacer("$DIR", dir, "$HTTP", httpPort, "$SSH", sshPort, "$PAGE", strconv.Itoa(pageSize)).Replace(giteaConfig))
	owner := unprivileged(t, dir)
	command := func(args string) *exec.Cmd {
		cmd := exec.Command(tool(t, "gitea"), append(strings.Fields(args), "--config", dir+"/app.ini")...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "USER=gitea", "PATH=" + os.Getenv("PATH")}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	start(t, command("web"))
	eventually(t, "Gitea answers", func() bool {
		resp, err := http.Get(g.http + "/api/healthz")
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	})
	out, err := command("admin user create --username team --email test@example.com --random-password --must-change-password=false --access-token").CombinedOutput()
	if err != nil {
		t.Fatalf("creating Gitea's user: %v\n%s", err, out)
	}
	words := strings.Fields(string(out))
	for _, word := range words {
		if len(word) == 40 {
			g.token = word
		}
	}
	g.api(t, "POST /user/keys", map[string]any{"title": "test", "key": userKey.Line()}, nil)

	backend, _ := url.Parse(g.http)
	front := httptest.NewUnstartedServer(http.StripPrefix("/git", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(backend) }, ErrorLog: log.New(io.Discard, "", 0),
	}))
	front.EnableHTTP2, front.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	front.StartTLS()
	t.Cleanup(front.Close)
	g.https, g.ca = front.URL+"/git", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))
	return g
}

// unprivileged gives dir to nobody where the tests run as root, which Gitea does not.
func unprivileged(t *testing.T, dir string) *syscall.Credential {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return nil
	}
	at.Check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, nobody, nobody) }))
	return &syscall.Credential{Uid: nobody, Gid: nobody}
}

// freePort stays below the ports that the system hands out, so that no connection takes it first.
func freePort(t *testing.T, from int) string {
	var port string
	eventually(t, "a port is free", func() bool {
		port = strconv.Itoa(from + rand.IntN(5000))
		listener, err := net.Listen("tcp", "127.0.0.1:"+port)
		return err == nil && listener.Close() == nil
	})
	return port
}

// start runs a server until the test ends, and shows its output if the test fails.
func start(t *testing.T, cmd *exec.Cmd) {
	var output bytes.Buffer
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = true, &output, &output, time.Second
	at.Check(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("%s said:\n%s", cmd.Path, output.Bytes()[max(0, output.Len()-3000):])
		}
	})
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// try calls the API with a route such as "GET /user", and reports whether it worked.
func (g *gitea) try(t *testing.T, route string, send any) (answer []byte, ok bool) {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	body, _ := json.Marshal(send)
	req, err := http.NewRequest(method, g.http+"/api/v1"+path, bytes.NewReader(body))
	at.Check(t, err)
	req.Header = http.Header{"Authorization": {"token " + g.token}, "Content-Type": {"application/json"}}
	resp, err := http.DefaultClient.Do(req)
	at.Check(t, err)
	defer resp.Body.Close()
	answer, err = io.ReadAll(resp.Body)
	at.Check(t, err)
	return answer, resp.StatusCode < http.StatusMultipleChoices
}

func (g *gitea) api(t *testing.T, route string, send, into any) {
	t.Helper()
	answer, ok := g.try(t, route, send)
	if !ok || into != nil && json.Unmarshal(answer, into) != nil {
		t.Fatalf("%s: %s", route, answer)
	}
}

// hosted is a private repo on Gitea.
type hosted struct {
	*gitea
	t    *testing.T
	path string // as in "/team/name"
	copy *gittest.Repo
}

func (g *gitea) emptyRepo(t *testing.T) *hosted {
	name := "repo" + strconv.Itoa(int(g.repos.Add(1)))
	g.api(t, "POST /user/repos", map[string]any{"name": name, "private": true, "default_branch": "main"}, nil)
	return &hosted{g, t, "/team/" + name, newRepo(t)}
}

func (g *gitea) newRepo(t *testing.T) *hosted {
	h := g.emptyRepo(t)
	h.push("main")
	eventually(t, "Gitea has seen the push", func() bool {
		var repo struct{ Empty bool }
		g.api(t, "GET /repos"+h.path, nil, &repo)
		return !repo.Empty
	})
	return h
}

// quickenHooks saves starting Gitea's binary where it would do nothing: for Gitea's own pushes to refs/pull,
// and in the update hook, which guards only those refs. Branches are protected by the pre-receive hook.
func (h *hosted) quickenHooks() {
	hooks := h.dir + "/data/gitea-repositories" + h.path + ".git/hooks/"
	at.Check(h.t, os.Remove(hooks+"update"))
	for _, name := range []string{"pre-receive", "post-receive"} {
		script := "#!/bin/sh\n[ \"$GITEA_INTERNAL_PUSH\" = true ] || exec " + hooks + name + ".d/gitea\n"
		at.Check(h.t, os.WriteFile(hooks+name, []byte(script), 0o755))
	}
}

func (h *hosted) urlWithToken() string {
	return strings.Replace(h.http, "://", "://team:"+h.token+"@", 1) + h.path + ".git"
}

func (h *hosted) push(branch string) { h.copy.Git("push", "--quiet", h.urlWithToken(), branch) }

// fetched returns a copy of the repo as git fetches it now.
func (h *hosted) fetched() *gittest.Repo {
	h.copy.Git("fetch", "--quiet", "--prune", h.urlWithToken(), "+refs/heads/*:refs/heads/*")
	return h.copy
}

// user has what it takes to push to the repo below base, and to use the API.
func (h *hosted) user(base string) user {
	u := newUser(h.t, base+h.path+".git")
	u.write(".ssh/id_ed25519", h.key)
	u.write(".ssh/known_hosts", h.knownHosts)
	return u.withFlags("--token-file", u.write("token", h.token+"\r\n"), "--ca-file", u.write("ca.pem", h.ca))
}
