package gitremote

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/gittest"
)

const bulk = 300 << 10

func sampleRepo(t *testing.T) *gittest.Repo {
	t.Helper()
	repo := gittest.NewRepo(t, gittest.Files{"old.bin": noise(1, bulk)})
	repo.Import("commit refs/heads/main\ncommitter Test <test@example.com> now\ndata 0\nfrom refs/heads/main^0\nD old.bin\n")
	repo.Commit("main", gittest.Files{"a/b/one.yaml": "one\n", "a/two.yaml": "two\n", "empty": "", "bulk.bin": noise(2, bulk)})
	return repo
}

// exercise goes through everything that a transaction asks of a server.
func exercise(t *testing.T, repo *gittest.Repo, r *Remote) {
	t.Helper()
	first := latest(t, r)
	paths := slices.DeleteFunc(must(first.List(t.Context()))(t).Paths, func(path string) bool { return path == "bulk.bin" })
	if want := []string{"a/b/one.yaml", "a/two.yaml", "empty"}; !slices.Equal(paths, want) {
		t.Errorf("listed %q", paths)
	}
	wantFiles(t, first, gittest.Files{"a/b/one.yaml": "one\n", "empty": ""})
	wantFiles(t, first, gittest.Files{"a/two.yaml": "two\n"})

	theirs := repo.Commit("main", gittest.Files{"a/b/one.yaml": "theirs\n"})
	if _, answer := push(t, first, gittest.Files{"a/b/one.yaml": "stale\n"}); answer.Verdict != Rejected || len(answer.Reason) == 0 {
		t.Errorf("a push on an old tip got %+v", answer)
	}
	second := latest(t, r)
	wantFiles(t, second, gittest.Files{"a/b/one.yaml": "theirs\n", "a/two.yaml": "two\n"})
	ours := land(t, second, gittest.Files{"a/b/one.yaml": "ours\n"})

	repo.Commit("main", gittest.Files{"later": ""})
	history := must(r.History(t.Context(), must(r.Lookup(t.Context(), "main"))(t), second.commit))(t)
	if c, ok := history[ours]; len(history) != 2 || !ok || c.Parents[0].String() != theirs {
		t.Errorf("history is %v", history)
	}
	if id := must(r.Lookup(t.Context(), "mai"))(t); !id.IsZero() {
		t.Errorf("a missing branch is at %s", id)
	}
}

// without stands in for a server that lacks some capabilities, by garbling their names.
func without(t *testing.T, server string, names ...string) string {
	t.Helper()
	target := must(url.Parse(server))(t)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: target.Host})
	proxy.ModifyResponse = func(resp *http.Response) error {
		if resp.Request.Method != http.MethodGet {
			return nil
		}
		body, err := io.ReadAll(resp.Body)
		for _, name := range names {
			body = bytes.ReplaceAll(body, []byte(name), bytes.ToUpper([]byte(name)))
		}
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return err
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	return front.URL + target.Path
}

func TestHTTPServers(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]struct {
		v0     bool
		config string
		lacks  []string
		// bulks is how many of the large blobs may be downloaded.
		bulks int64
	}{
		"v2":                     {},
		"v2 without filters":     {config: "uploadpack.allowFilter", bulks: 1},
		"v2 that bans blob:none": {config: "uploadpackfilter.blob:none.allow", bulks: 1},
		"v0":                     {v0: true},
		"v0 without filters":     {v0: true, config: "uploadpack.allowFilter", bulks: 1},
		"v0 without wants by id": {v0: true, config: "uploadpack.allowAnySHA1InWant", bulks: 1},
		"v0 with only multi_ack": {v0: true, lacks: []string{"multi_ack_detailed", "symref", "thin-pack", "ofs-delta"}},
		"v0 with no extras":      {v0: true, lacks: []string{"multi_ack", "side-band", "shallow", "filter"}, bulks: 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := sampleRepo(t)
			if server.config != "" {
				repo.Git("config", server.config, "false")
			}
			served := gittest.Serve(t, repo, gittest.ServerOptions{V0: server.v0})
			exercise(t, repo, connect(t, without(t, served.URL, server.lacks...)))
			if got := served.Traffic().Bytes; got/bulk != server.bulks {
				t.Errorf("%d bytes passed, want about %d", got, server.bulks*bulk)
			}
		})
	}
}

func TestPath(t *testing.T) {
	t.Parallel()
	repo := sampleRepo(t)
	exercise(t, repo, connect(t, repo.Dir))
}

// An sshd that does not pass on GIT_PROTOCOL leaves git at v0, with one fetch to a session.
func TestSessionsOfV0(t *testing.T) {
	t.Setenv("GIT_SSH_COMMAND", `unset GIT_PROTOCOL; run() { for last; do :; done; eval "git ${last#git-}"; }; run`)
	for _, filters := range []string{"true", "false"} {
		repo := sampleRepo(t)
		repo.Git("config", "uploadpack.allowFilter", filters)
		r := connect(t, "ssh://localhost"+repo.Dir)
		exercise(t, repo, r)
		if r.offer.v2 {
			t.Error("the server spoke v2")
		}
	}
}

func TestServerThatInsistsOnMultiAck(t *testing.T) {
	t.Parallel()
	repo := sampleRepo(t)
	proxy := gittest.NewProxy(t, gittest.Serve(t, repo, gittest.ServerOptions{V0: true}), func(r gittest.Request) gittest.Fault {
		if len(r.Body) > 0 && !r.Push && !bytes.Contains(r.Body, []byte(" multi_ack")) {
			return gittest.BadGateway
		}
		return gittest.None
	})
	exercise(t, repo, connect(t, proxy.URL))
}

func TestColdWriteTakesFiveRequests(t *testing.T) {
	t.Parallel()
	server := gittest.Serve(t, sampleRepo(t), gittest.ServerOptions{Token: "token"})
	s := latest(t, connect(t, strings.Replace(server.URL, "//", "//user:token@", 1)))
	must(s.Read(t.Context(), "a/two.yaml", "missing", "a/b/one.yaml", "a/two.yaml"))(t)
	land(t, s, gittest.Files{"a/two.yaml": "changed\n"})
	if got := server.Traffic(); got.Requests != 5 || got.Bytes > 8<<10 {
		t.Errorf("got %+v", got)
	}
}

func TestSecondFetchGetsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	files := gittest.Files{}
	for i := range 2000 {
		files[fmt.Sprintf("apps/%d/release.yaml", i)] = fmt.Sprint(i)
	}
	repo := gittest.NewRepo(t, files)
	for _, v0 := range []bool{false, true} {
		server := gittest.Serve(t, repo, gittest.ServerOptions{V0: v0})
		r := connect(t, server.URL)
		latest(t, r)
		cold := server.Traffic().Bytes
		change := gittest.Files{"apps/7/release.yaml": fmt.Sprint(v0)}
		repo.Commit("main", change)
		wantFiles(t, latest(t, r), change)
		if warm := server.Traffic().Bytes; warm > cold/20 {
			t.Errorf("v0 %t: %d bytes after %d", v0, warm, cold)
		}
	}
}

func TestManyRefs(t *testing.T) {
	t.Parallel()
	repo := sampleRepo(t)
	tip := repo.Tip("main")
	var refs strings.Builder
	for i := range 20000 {
		fmt.Fprintf(&refs, "%s refs/pull/%05d/head\n", tip, i)
	}
	if err := os.WriteFile(filepath.Join(repo.Dir, "packed-refs"), []byte(refs.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	server := gittest.Serve(t, repo, gittest.ServerOptions{})
	latest(t, connect(t, server.URL))
	if got := server.Traffic().Bytes; got > 8<<10 {
		t.Errorf("a read took %d bytes", got)
	}
	for i, url := range []string{server.URL, gittest.Serve(t, repo, gittest.ServerOptions{V0: true}).URL, repo.Dir} {
		land(t, latest(t, connect(t, url)), gittest.Files{"n": fmt.Sprint(i)})
	}
}

func TestNoSuchTip(t *testing.T) {
	t.Parallel()
	empty, headless := gittest.NewRepo(t, nil), gittest.NewRepo(t, nil)
	headless.Commit("prod", gittest.Files{"a": ""})
	for _, o := range []gittest.ServerOptions{{}, {V0: true}} {
		tip := func(repo *gittest.Repo, suffix, branch string, allowEmpty bool) (Tip, error) {
			return connect(t, gittest.Serve(t, repo, o).URL+suffix).Tip(t.Context(), branch, allowEmpty)
		}
		_, err := tip(empty, "-gone", "", true)
		wantFinal(t, err, "not found", "--repo")
		_, err = tip(empty, "", "main", false)
		wantFinal(t, err, "is empty", "push a first commit")
		_, err = tip(headless, "", "pro", true)
		wantFinal(t, err, "has no branch pro\n", "--branch: prod")
		_, err = tip(headless, "", "", true)
		wantFinal(t, err, "default branch", "--branch: prod")
		if got := must(tip(empty, "", "", true))(t); got != (Tip{Branch: "main"}) {
			t.Errorf("an empty repo's tip is %+v", got)
		}
	}
}

func TestServersThatCannotServe(t *testing.T) {
	t.Parallel()
	serve := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return server.URL
	}
	dumb := gittest.NewRepo(t, gittest.Files{"a": ""})
	dumb.Git("update-server-info")
	sha256 := gittest.Open(t, filepath.Join(t.TempDir(), "repo.git"))
	gittest.Run(t, "", "", "git", "init", "--quiet", "--bare", "--object-format=sha256", sha256.Dir)
	sha256.Commit("main", gittest.Files{"a": ""})

	for url, want := range map[string]string{
		serve(http.FileServer(http.Dir(dumb.Dir))): "dumb HTTP",
		serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "<!DOCTYPE html><title>Sign in</title>")
		})): "a web page",
		sha256.Dir: "sha256",
		gittest.Serve(t, sha256, gittest.ServerOptions{}).URL:         "sha256",
		gittest.Serve(t, sha256, gittest.ServerOptions{V0: true}).URL: "sha256",
	} {
		_, err := connect(t, url).Tip(t.Context(), "", false)
		wantFinal(t, err, want, "hint: ")
	}
}
