package cli_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"portctl/pkg/internal/testkit/apitest"
	"portctl/pkg/internal/testkit/clitest"
	"portctl/pkg/internal/testkit/gittest"
)

// proposalSite is a repo with one ingress behind git's HTTP server.
type proposalSite struct {
	clitest.CLI
	repo   *gittest.Repo
	server *gittest.Server
}

func newProposalSite(t *testing.T, options gittest.ServerOptions) proposalSite {
	t.Parallel()
	repo := gittest.NewRepo(t, gittest.Files{"ingress.yaml": gittest.Ingress(1)})
	server := gittest.Serve(t, repo, options)
	return proposalSite{clitest.CLI{T: t, Dir: t.TempDir(), Flags: []string{"--repo", server.URL}}, repo, server}
}

func (s proposalSite) port(command string) int {
	s.T.Helper()
	return s.Run(strings.Fields(command)...).Ports[0].Port
}

// proposeTo runs a command with --pr on a host that has no API. The branch is pushed before that shows.
func proposeTo(t *testing.T, repo *gittest.Repo, binary, command string) (said []byte) {
	backend, _ := url.Parse(strings.TrimSuffix(gittest.Serve(t, repo, gittest.ServerOptions{}).URL, "/repo.git"))
	host := httptest.NewServer(http.StripPrefix("/team", httputil.NewSingleHostReverseProxy(backend)))
	defer host.Close()
	cmd := exec.Command(binary, append(strings.Fields(command), "--repo", host.URL+"/team/repo.git", "--pr", "--forge", "gitea")...)
	cmd.Env, cmd.Stdin = append(cmd.Environ(), "PORTCTL_TOKEN=token"), strings.NewReader("ports: [{port: 53, protocol: tcp, target: 'a/b:1'}]")
	said, _ = cmd.CombinedOutput()
	return said
}

// Open pull requests have these names, which the shorter scope of an earlier release gave.
func TestCommandKeepsItsBranch(t *testing.T) {
	t.Parallel()
	names := map[string]string{
		"map tcp 53 dns/coredns:53": "portctl/map-tcp-53-dns-coredns-53-c292b117",
		"map udp,tcp auto a/b:1 --owner preview-42 --file ingress.yaml --branch main": "portctl/map-tcp-udp-auto-a-b-1-44a6e2ce",
		"map tcp 53 a/b:1 --name ingress-public":                                      "portctl/map-tcp-53-a-b-1-d27784bb",
		"sync -f - --owner games":                                                     "portctl/sync-games-8df992f7",
		"open --count 3":                                                              "portctl/open-count-3-5f1e5dea",
		"init --cooldown 1h":                                                          "portctl/init-cooldown-f702ea3a",
	}
	for command, branch := range names {
		repo := gittest.NewRepo(t, gittest.Files{"ingress.yaml": gittest.Ingress(1)})
		repo.Git("branch", branch, "main")
		said := proposeTo(t, repo, gittest.Binary(t), command)
		if got := proposalBranches(repo); got != branch || repo.Tip(branch) == repo.Tip("main") {
			t.Errorf("%q pushed to %q, want %s alone:\n%s", command, got, branch, said)
		}
	}
}

func proposalBranches(repo *gittest.Repo) string {
	return repo.Git("for-each-ref", "--format=%(refname:short)", "refs/heads/portctl")
}

func TestProposalOfAnEarlierRelease(t *testing.T) {
	const branch = "portctl/map-tcp-auto-a-b-1-46d3ed72"
	archive, err := txtar.ParseFile("testdata/earlier-proposal.txtar")
	if err != nil {
		t.Fatal(err)
	}
	s, files := newProposalSite(t, gittest.ServerOptions{}), gittest.Files{}
	for _, f := range archive.Files[2:] {
		files[f.Name] = string(f.Data)
	}
	s.repo.Git("branch", branch, s.repo.Commit("main", gittest.Files{"ingress.yaml": string(archive.Files[0].Data)}))
	s.repo.Commit(branch, files)
	s.rewrite(branch, func(string) string { return string(archive.Files[1].Data) })
	proposed, held := s.repo.Tip(branch), s.Run("list", "--proposed").Ports[0].Port

	if s.port("map tcp auto x/y:1") == held {
		t.Errorf("a draw took the proposed port %d", held)
	}
	s.Run("refresh")
	if text := s.repo.File(branch, "ingress.yaml"); !strings.Contains(text, "x/y:1") || !strings.Contains(text, fmt.Sprint(held)) {
		t.Errorf("refresh left:\n%s", text)
	}

	s.repo.Git("update-ref", "refs/heads/"+branch, proposed)
	said := proposeTo(t, s.repo, gittest.Binary(t), "map tcp auto a/b:1 --owner me")
	if got := proposalBranches(s.repo); got != branch || s.repo.Git("rev-parse", branch+"^") != s.repo.Tip("main") {
		t.Errorf("the same command again left the branches %q:\n%s", got, said)
	}

	s.repo.Git("update-ref", "refs/heads/"+branch, proposed)
	s.Run("unmap", "--all", "--owner", "me")
	if got := proposalBranches(s.repo); got != "" {
		t.Errorf("%s was not withdrawn", got)
	}
}

func TestBranchDiffersByClusterAndValuesPath(t *testing.T) {
	t.Parallel()
	const values = "  controller:\n    replicaCount: 1\n  tcp: {}\n"
	repo := gittest.NewRepo(t, gittest.Files{
		"one/kustomization.yaml": "resources: [ingress.yaml]\n", "one/ingress.yaml": gittest.Ingress(1),
		"two/kustomization.yaml": "resources: [ingress.yaml]\n", "two/ingress.yaml": gittest.Ingress(1),
		"values.yaml": "public:\n" + values + "private:\n" + values,
	})
	var said []byte
	for _, flags := range []string{"--cluster one", "--cluster two", "--file values.yaml --values-path public", "--file values.yaml --values-path private"} {
		said = append(said, proposeTo(t, repo, gittest.Binary(t), "map tcp 53 a/b:1 "+flags)...)
	}
	if branches := strings.Fields(repo.Git("branch", "--list", "portctl/*")); len(branches) != 4 {
		t.Errorf("the branches are %q:\n%s", branches, said)
	}
}

func TestWhatProposalsCostAWrite(t *testing.T) {
	s := newProposalSite(t, gittest.ServerOptions{})
	cost := func(command string) gittest.Traffic {
		s.server.Traffic()
		s.port(command)
		return s.server.Traffic()
	}
	named, drawn := cost("map tcp 53 a/b:1"), cost("map tcp auto a/b:2")
	if drawn.Requests != named.Requests {
		t.Errorf("with no proposal, a draw takes %d requests and a named port %d", drawn.Requests, named.Requests)
	}
	held := s.port("map tcp auto a/b:3 --push-branch portctl/open")
	var stale strings.Builder
	for i := range 300 {
		fmt.Fprintf(&stale, "commit refs/heads/portctl/stale-%d\ncommitter Test <test@example.com> now\ndata 5\nEdit\nfrom %s\nM 100644 inline %[1]d\ndata 0\n\n", i, s.repo.Tip("main"))
	}
	s.repo.Import(stale.String())
	s.server.Traffic()
	if s.port("map tcp auto a/b:4") == held {
		t.Errorf("port %d was drawn twice", held)
	}
	if got := s.server.Traffic(); got.Requests != drawn.Requests+1 || got.Bytes > drawn.Bytes+300*500 {
		t.Errorf("beside 300 branches a draw takes %+v, and alone %+v", got, drawn)
	}
	if got := cost("map tcp 54 a/b:1"); got.Requests != named.Requests {
		t.Errorf("beside 300 branches a named port takes %d requests, and alone %d", got.Requests, named.Requests)
	}
}

func TestManyProposeAtOnce(t *testing.T) {
	for name, options := range map[string]gittest.ServerOptions{"v2": {}, "v0": {V0: true}} {
		t.Run(name, func(t *testing.T) {
			s := newProposalSite(t, options)
			got := make([]string, 8)
			var all sync.WaitGroup
			for i := range got {
				all.Go(func() {
					got[i] = s.Try(strings.Fields(fmt.Sprintf("map tcp auto a/b:%d --push-branch portctl/%[1]d", i+1))...).Stdout
				})
			}
			all.Wait()
			s.port("reserve")
			s.Run("refresh")
			seen := map[string]bool{"": true}
			for i, port := range got {
				branch := fmt.Sprint("portctl/", i+1)
				if seen[port] || !strings.Contains(s.repo.File(branch, "ingress.yaml"), strings.TrimSpace(port)) || s.repo.Git("rev-parse", branch+"^") != s.repo.Tip("main") {
					t.Errorf("%s was not rebuilt with a port of its own: %q", branch, got)
				}
				seen[port] = true
			}
		})
	}
}

func TestServeDrawsPastProposals(t *testing.T) {
	s := newProposalSite(t, gittest.ServerOptions{})
	server := apitest.Start(t, s.Flags...)
	server.AwaitReady(t)
	first := server.Reserve().Port
	held := s.port("map tcp auto a/b:1 --push-branch portctl/a")
	if next := server.Reserve().Port; held != first+1 || next != first+2 {
		t.Errorf("serve drew %d and %d around the proposal's %d", first, next, held)
	}
}

// rewrite edits the message of a proposal, and gives it the checksum that portctl would.
func (s proposalSite) rewrite(branch string, edit func(message string) string) {
	message, _, _ := strings.Cut(s.repo.Git("log", "-1", "--format=%B", branch), "Portctl-Id: ")
	message = edit(message)
	tree, parent := s.repo.Git("rev-parse", branch+"^{tree}"), s.repo.Git("rev-parse", branch+"^")
	sum := sha256.Sum256(fmt.Appendf(nil, "NONCE %s %s [%s]\n%s", branch, tree, parent, message))
	commit := gittest.Run(s.T, s.repo.Dir, fmt.Sprintf("%sPortctl-Id: NONCE-%x\n", message, sum[:6]), "git", "commit-tree", "-p", parent, tree)
	s.repo.Git("update-ref", "refs/heads/"+branch, strings.TrimSpace(commit))
}

func TestRefreshDistrustsTheRecord(t *testing.T) {
	s := newProposalSite(t, gittest.ServerOptions{})
	s.port("map tcp 25 mail/smtp:25 --owner mail")
	const request = `"verb":"map","protocol":"tcp","port":"53","target":"a/b:1"`
	cases := map[string]struct{ old, new, want string }{
		"honest":   {request, request, "rebuilt"},
		"released": {"Portctl-Request", "Other", "skipped .* records no request"},
		"target":   {`"53","target":"a/b:1"`, `"53","target":"db/pg:5432"`, "failed .* add tcp 53 to db/pg:5432"},
		"port":     {`"port":"53"`, `"port":"2022"`, "failed .* add tcp 2022"},
		"more":     {request, `"verb":"map","protocol":"tcp,udp","target":"a/b:1"`, "failed .* add udp"},
		"owner":    {`"owner":"me"`, `"owner":"mail"`, `failed .* of "mail"`},
		"force":    {request, `"verb":"unmap","force":true,"protocol":"tcp","port":"25"`, "failed .* remove or change tcp 25"},
		"pool":     {request, `"verb":"open","count":500`, "failed .* add the open port"},
		"init":     {request, `"verb":"init"`, "failed .* malformed"},
		"path":     {request, request + `,"file":"../ingress.yaml"`, "failed .* malformed"},
		"field":    {request, request + `,"secret":"x"`, "failed .* malformed"},
		"template": {`"53","target":"a/b:1"`, `"53","target":"a/{{.x}}:1"`, "failed .* malformed"},
		"choice":   {`"mappings"`, `"chose":{"numbers":{"a/b:1":70000}},"mappings"`, "failed .* malformed"},
		"huge":     {request, request + strings.Repeat(" ", 50<<10), "skipped .* records no request"},
		"allow":    {request, request + `,"allow":["no-effect"]`, "rebuilt"},
	}
	before := map[string]string{}
	for name, c := range cases {
		s.port("map tcp 53 a/b:1 --owner me --push-branch portctl/" + name)
		s.rewrite("portctl/"+name, func(message string) string { return strings.Replace(message, c.old, c.new, 1) })
		before[name] = s.repo.Tip("portctl/" + name)
	}
	s.port("map tcp auto x/y:1")
	o := s.Try("refresh")
	for name, c := range cases {
		if !regexp.MustCompile(`(?m)^portctl/`+name+` +`+c.want).MatchString(o.Stdout) || (s.repo.Tip("portctl/"+name) != before[name]) != (c.want == "rebuilt") {
			t.Errorf("%s: want %s in:\n%s%s", name, c.want, o.Stdout, o.Stderr)
		}
	}
	if message := s.repo.Git("log", "-1", "--format=%B", "portctl/allow"); o.Code != 3 || strings.Contains(message, "no-effect") {
		t.Errorf("exit %d; a rule that the proposal did not need to pass is in:\n%s", o.Code, message)
	}
}
