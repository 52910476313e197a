package recipes

import (
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

// requestForPort returns a repo whose last commit maps 20000, and the commit before it.
func requestForPort(t *testing.T) (request *gittest.Repo, base string) {
	request = gittest.NewRepo(t, gittest.Files{"README": "Older history"})
	base = request.Commit("main", gittest.Files{ingressFile: gittest.Ingress(0)})
	request.Commit("main", gittest.Files{ingressFile: gittest.Ingress(1)})
	return request, base
}

func TestReviewReadsTheRequest(t *testing.T) {
	onBothHosts(t, func(t *testing.T, _ infra, run pipeline) {
		request, base := requestForPort(t)
		run(request, event{job: "review", base: base}, 0, "\n1 opened.\n", "| 20000 | tcp |")
	})
}

func TestActionWritesTheSummary(t *testing.T) {
	request, _ := requestForPort(t)
	r := newRunner(t, request)
	r.checkOutTo("2")
	r.use(vars{"command": "diff HEAD^"}, 0, "CHANGE")
	r.use(vars{"command": "diff HEAD~2", "summary": "true"}, 2, "shallow clone", "fetch-depth")
	r.use(vars{"command": "reserve", "summary": "true"}, 2, "::error::The input summary")
	if text := at.Read(t, r.summary); text != "" {
		t.Errorf("the summary has %q", text)
	}
	r.use(vars{"command": "diff HEAD^ --exit-code", "summary": "true"}, 1)
	if text := at.Read(t, r.summary); !strings.HasPrefix(text, "### Ports\n\n1 opened.\n") {
		t.Errorf("the summary has %q", text)
	}
}

// GitHub runs no pull_request workflow on a request with a conflict. The event that it does run has secrets for anybody's request.
func TestClosingAConflictedRequestIsSeenSafely(t *testing.T) {
	workflow := decode[struct {
		On struct {
			Target  struct{ Types []string } `yaml:"pull_request_target"`
			Request struct{ Types []string } `yaml:"pull_request"`
		}
		Jobs map[string]yaml.Node
	}](t, recipe(t, "GitHub", "refresh"))
	if !slices.Equal(workflow.On.Target.Types, []string{"closed"}) || slices.Contains(workflow.On.Request.Types, "closed") {
		t.Errorf("refresh runs on %v", workflow.On)
	}
	if text, err := yaml.Marshal(workflow.Jobs["refresh"]); err != nil || strings.Contains(string(text), "actions/checkout") {
		t.Errorf("refresh checks out code (%v):\n%s", err, text)
	}
}

func TestRefreshKeepsAProposalMergeable(t *testing.T) {
	onBothHosts(t, func(t *testing.T, i infra, run pipeline) {
		portctl := func(command string) {
			gittest.Run(t, "", "", append([]string{gittest.Binary(t), "--repo", i.Dir}, strings.Fields(command)...)...)
		}
		portctl("map tcp auto a/proposed:1 --push-branch portctl/proposed")
		portctl("map tcp 22 git/ssh:22")
		run(i.Repo, event{job: "refresh"}, 0, "rebuilt")
		if i.Git("rev-parse", "portctl/proposed^") != i.Tip("main") {
			t.Fatal("the proposal is not on the tip")
		}
		i.Git("update-ref", "refs/heads/main", "portctl/proposed")
		i.wantHeld("22 mapped tcp git/ssh:22", "49152 mapped tcp a/proposed:1")
	})
}

func TestARequestCannotLoosenItsOwnPolicy(t *testing.T) {
	onBothHosts(t, func(t *testing.T, _ infra, run pipeline) {
		const file = ".portctl/policy"
		request := gittest.NewRepo(t, gittest.Files{
			ingressFile: gittest.Ingress(0), file: `rules: [{name: reserved-number, deny: "port == 20000"}]`,
		})
		request.Git("branch", "base", "main")
		request.Commit("main", gittest.Files{ingressFile: gittest.Ingress(1), file: "rules: []"})
		run(request, event{job: "policy"}, 1, "the rule reserved-number denies tcp 20000")
	})
}
