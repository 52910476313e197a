package proposal

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/access"
	"portctl/pkg/internal/testkit/gittest"
)

// withState adds a state file of each name, which differs at every call as a real one does.
func withState(decide Decide) Decide {
	return func(ctx context.Context, files store.Snapshot) (Change, error) {
		change, err := decide(ctx, files)
		state := fmt.Appendf(nil, "{\n  \"revision\": %q,\n  \"freed\": %q\n}\n", rand.Text(), time.Now().Format(time.RFC3339Nano))
		change.Files = append(change.Files, store.File{Path: "x.yaml-state.json", Data: state}, store.File{Path: ".portctl/infra+y.yaml.state", Data: state})
		return change, err
	}
}

func TestProposalIsRebuiltFromTheBase(t *testing.T) {
	repo := newRepo(t)
	r := open(t, setup{Repo: repo.Dir, PushBranch: "ports"})
	propose := func(line string) string {
		t.Helper()
		base := repo.Tip("main")
		out := mustWrite(t, r, withState(appendLine(line)))
		if repo.Tip("main") != base || repo.Git("rev-parse", "ports^") != base || out.Commit != repo.Tip("ports") ||
			!out.Changed || out.PushedBranch != "ports" || out.Branch != "main" {
			t.Errorf("got %+v", out)
		}
		return out.Commit
	}
	first := propose("a")
	if again := propose("a"); again != first {
		t.Error("the same change was pushed again")
	}
	propose("b")
	wantLog(t, repo, "ports", "b\n")

	repo.Commit("main", gittest.Files{"other.txt": "moved on"})
	propose("b")
	repo.Git("update-ref", "refs/heads/main", "ports")
	repo.Commit("main", gittest.Files{"other.txt": "merged"})
	propose("c")
	wantLog(t, repo, "ports", "b\nc\n")
}

func TestProposalLeavesOthersWorkAlone(t *testing.T) {
	t.Parallel()
	for name, meddle := range map[string]func(*testing.T, *gittest.Repo){
		"commit on top": func(_ *testing.T, repo *gittest.Repo) { repo.Commit("ports", gittest.Files{"other.txt": "fix"}) },
		"amend": func(_ *testing.T, repo *gittest.Repo) {
			message := repo.Git("log", "-1", "--format=%B", "ports")
			repo.Commit("ports", gittest.Files{"other.txt": "fix"})
			repo.Git("update-ref", "refs/heads/ports", repo.Git("commit-tree", "-p", "main", "-m", message, "ports^{tree}"))
		},
		"unrelated branch": func(_ *testing.T, repo *gittest.Repo) {
			repo.Git("update-ref", "-d", "refs/heads/ports")
			repo.Commit("ports", gittest.Files{"index.html": ""})
		},
		"claims made directly on it": func(t *testing.T, repo *gittest.Repo) {
			mustWrite(t, open(t, setup{Repo: repo.Dir, Branch: "ports"}), appendLine("claim"))
		},
		"proposal merged into it": func(t *testing.T, repo *gittest.Repo) {
			mustWrite(t, open(t, setup{Repo: repo.Dir, PushBranch: "other"}), appendLine("claim"))
			repo.Git("update-ref", "refs/heads/ports", "other")
		},
	} {
		t.Run(name, func(t *testing.T) {
			repo := newRepo(t)
			r := open(t, setup{Repo: repo.Dir, PushBranch: "ports"})
			mustWrite(t, r, appendLine("a"))
			meddle(t, repo)
			theirs := repo.Tip("ports")
			_, err := r.Write(t.Context(), appendLine("b"))
			wantFault(t, err, fault.Refused, theirs[:12], "--push-branch")
			if out := mustWrite(t, r, nothing); len(out.Warnings) != 1 || repo.Tip("ports") != theirs {
				t.Errorf("got %+v, with the branch at %s", out, repo.Tip("ports"))
			}
		})
	}
}

func TestProposalIsACompareAndSwap(t *testing.T) {
	repo := newRepo(t)
	var once sync.Once
	url := proxied(t, repo, func(r gittest.Request) gittest.Fault {
		if r.Push {
			once.Do(func() { repo.Commit("ports", gittest.Files{logFile: "theirs\n"}) })
		}
		return gittest.None
	})
	_, err := open(t, setup{Repo: url, PushBranch: "ports"}).Write(t.Context(), appendLine("a"))
	wantFault(t, err, fault.Refused)
	wantLog(t, repo, "ports", "theirs\n")
}

func TestProposalSurvivesLostAnswers(t *testing.T) {
	repo := newRepo(t)
	url := proxied(t, repo, gittest.OnPushes(gittest.CutBefore, gittest.CutAfter, gittest.CutBefore, gittest.BadGateway))
	r := open(t, setup{Repo: url, PushBranch: "ports"})
	if out := mustWrite(t, r, appendLine("a")); out.Commit != repo.Tip("ports") {
		t.Errorf("got %+v", out)
	}
	out := mustWrite(t, r, nothing)
	if repo.Tip("ports") != "" || out.Changed || out.PushedBranch != "" || !strings.Contains(fmt.Sprint(out.Warnings), "was deleted") {
		t.Errorf("got %+v", out)
	}
}

func TestStaleProposalThatCannotBeDeletedIsNamed(t *testing.T) {
	repo := newRepo(t)
	repo.Git("config", "receive.denyDeletes", "true")
	r := open(t, setup{Repo: repo.Dir, PushBranch: "ports"})
	mustWrite(t, r, appendLine("a"))
	if out := mustWrite(t, r, nothing); !strings.Contains(fmt.Sprint(out.Warnings), "ports still holds") {
		t.Errorf("got %+v", out)
	}
}

func TestProposalFailsBeforePushing(t *testing.T) {
	repo := newRepo(t)
	before := repo.Git("for-each-ref")
	for _, c := range []setup{
		{Repo: repo.Dir, PushBranch: "main"},
		{Repo: proxied(t, repo, gittest.OnPushes()), PushBranch: "ports", PullRequest: true, Forge: "gitea"}, // no token
	} {
		_, err := open(t, c).Write(t.Context(), appendLine("a"))
		wantFault(t, err, fault.Usage)
	}
	if after := repo.Git("for-each-ref"); after != before {
		t.Errorf("refs are now:\n%s", after)
	}
}

// onePull is as much of Gitea's API as one pull request from ports to main needs.
type onePull struct {
	State string `json:"state"`
	Title string `json:"title"`
}

func (p *onePull) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		p.State = "open"
	}
	_ = json.NewDecoder(r.Body).Decode(p)
	answer := fmt.Sprintf(`{"number": 1, "html_url": "https://example.com/1", "title": %q,
		"head": {"ref": "ports", "repo": {"id": 1}, "repo_id": 1}, "base": {"ref": "main", "repo": {"id": 1}, "repo_id": 1}}`, p.Title)
	switch {
	case r.Method != http.MethodGet:
	case p.State == "open":
		answer = "[" + answer + "]"
	default:
		answer = "[]"
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, answer)
}

func TestPullRequestFollowsTheBranch(t *testing.T) {
	repo := newRepo(t)
	git, _ := url.Parse(gittest.Serve(t, repo, gittest.ServerOptions{}).URL)
	git.Path = ""
	pull, mux := &onePull{}, http.NewServeMux()
	mux.Handle("/api/", pull)
	mux.Handle("/org/", http.StripPrefix("/org", httputil.NewSingleHostReverseProxy(git)))
	host := httptest.NewServer(mux)
	t.Cleanup(host.Close)

	r := open(t, setup{Repo: host.URL + "/org/repo.git", PushBranch: "ports", PullRequest: true, Forge: "gitea", Access: access.Options{Token: "token"}})
	var got []string
	for _, decide := range []Decide{appendLine("a"), appendLine("a"), appendLine("b"), nothing, nothing} {
		out := mustWrite(t, r, decide)
		got = append(got, strings.Join([]string{out.PullRequestState, out.PullRequestURL, pull.State, pull.Title}, ","))
	}
	want := []string{
		"opened,https://example.com/1,open,log: add a",
		"unchanged,https://example.com/1,open,log: add a",
		"updated,https://example.com/1,open,log: add b",
		"closed,https://example.com/1,closed,log: add b",
		",,closed,log: add b",
	}
	if !slices.Equal(got, want) || repo.Tip("ports") != "" {
		t.Errorf("got %q, with the branch at %q", got, repo.Tip("ports"))
	}
}

func TestProposalTellsADeletedFileFromAnEmptyOne(t *testing.T) {
	repo := newRepo(t)
	r := open(t, setup{Repo: repo.Dir, PushBranch: "ports"})
	mustWrite(t, r, writeFile(store.File{Path: "other.txt"}))
	first := mustWrite(t, r, writeFile(store.File{Path: "other.txt", Deleted: true}))
	if got := repo.Git("diff", "--name-status", "main", "ports"); got != "D\tother.txt" {
		t.Errorf("the proposal is %q", got)
	}
	if again := mustWrite(t, r, writeFile(store.File{Path: "other.txt", Deleted: true})); again.Commit != first.Commit {
		t.Error("the same deletion was pushed again")
	}
}

func TestHookThatChecksSubjects(t *testing.T) {
	repo := newRepo(t)
	repo.Hook("pre-receive", `read -r old new ref
git log -1 --format=%s "$new" | grep -Eq '^(chore\(ingress\):|portctl-bot:|\[ops\]) add$' || { echo 'start with chore:' >&2; exit 1; }`)
	for _, branch := range []string{"ports", ""} {
		r := open(t, setup{Repo: repo.Dir, PushBranch: branch})
		_, err := r.Write(t.Context(), appendLine("a"))
		wantFault(t, err, fault.Failed, "start with chore:", "--subject-prefix")
		if hint := fault.From(err).Hint; strings.Contains(hint, "protected") || strings.Contains(hint, "force") {
			t.Errorf("the hint blames the branch: %s", hint)
		}
		for _, prefix := range []string{"chore(ingress):", "portctl-bot:", "[ops]"} {
			mustWrite(t, r, func(ctx context.Context, files store.Snapshot) (Change, error) {
				change, err := appendLine("a")(ctx, files)
				change.Subject = prefix + " add"
				return change, err
			})
		}
	}
	wantLog(t, repo, "main", "a\na\na\n")
}

func TestBadConfig(t *testing.T) {
	for want, s := range map[string]setup{
		"check-ref-format":  {Repo: "x", PushBranch: "a\nb"},
		"the change is for": {Repo: "x", Branch: "main", PushBranch: "refs/heads/main"},
		"need --repo":       {PushBranch: "b"},
	} {
		_, err := s.open()
		wantFault(t, err, fault.Usage, want)
	}
}
