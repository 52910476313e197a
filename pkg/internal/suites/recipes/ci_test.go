package recipes

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
	"portctl/pkg/internal/testkit/project"
)

const (
	ingressFile = "ingress/release.yaml"
	token       = "token-of-the-pipeline"
	// helmStandIn prints its arguments, renders the chart's one file, and fails where it is told to.
	helmStandIn = `#!/bin/sh
echo "helm $*" >&2
[ "$1" != "$HELM_FAILS" ] || exit 1
[ "$1" != template ] || cat "$3/service.yaml"
`
	// ghStandIn knows request 7 as merged and 8 as open, and fails for any other.
	ghStandIn = `#!/bin/sh
case $3 in 7) echo MERGED ;; 8) echo OPEN ;; *) exit 1 ;; esac
`
	exposedService = `apiVersion: v1
kind: Service
metadata:
  name: db
  annotations: {portctl/expose: "true"}
spec:
  ports: [{port: 5432}]
`
)

// infra is a GitOps repo on a server that wants a token.
type infra struct {
	*gittest.Repo
	t   *testing.T
	url string
}

func newInfra(t *testing.T) infra {
	repo := gittest.NewRepo(t, gittest.Files{ingressFile: gittest.Ingress(0)})
	return infra{repo, t, gittest.Serve(t, repo, gittest.ServerOptions{Token: token}).URL}
}

// wantHeld requires these mapped and reserved ports, as "PORT STATUS PROTOCOL TARGET OWNER".
func (i infra) wantHeld(want ...string) {
	i.t.Helper()
	var list struct {
		Ports []struct {
			Port                            int
			Status, Protocol, Target, Owner string
		}
	}
	at.Check(i.t, json.Unmarshal([]byte(gittest.Run(i.t, i.Dir, "", gittest.Binary(i.t), "list", "--repo", i.Dir, "-o", "json")), &list))
	var got []string
	for _, p := range list.Ports {
		if p.Status == "mapped" || p.Status == "reserved" {
			got = append(got, strings.TrimSpace(fmt.Sprintln(p.Port, p.Status, p.Protocol, p.Target, p.Owner)))
		}
	}
	if !slices.Equal(got, want) {
		i.t.Fatalf("the repo holds %q, want %q", got, want)
	}
}

// event is what starts a job.
type event struct {
	// job is install, deploy, teardown, check, policy, review, refresh or expire.
	job, request string
	helmFails    string
	// base is the commit that the request is for.
	base string
}

// recipe returns the example that defines a job on a host.
func recipe(t *testing.T, host, job string) string {
	if job == "deploy" || job == "teardown" {
		job = "preview"
	}
	return project.File(t, "docs/examples/"+strings.ToLower(host)+"/"+job+".yaml")
}

// pipeline runs the recipe for an event in a source repo, and requires an exit code and phrases in the log.
type pipeline func(source *gittest.Repo, e event, exit int, phrases ...string)

// onBothHosts runs a test with GitHub's recipes and with GitLab's.
func onBothHosts(t *testing.T, test func(*testing.T, infra, pipeline)) {
	for _, host := range []string{"GitHub", "GitLab"} {
		t.Run(host, func(t *testing.T) {
			i := newInfra(t)
			test(t, i, func(source *gittest.Repo, e event, exit int, phrases ...string) {
				t.Helper()
				r, text := newRunner(t, source), recipe(t, host, e.job)
				r.env["HELM_FAILS"] = e.helmFails
				if host == "GitHub" {
					r.want(r.gitHubWorkflow(text, vars{
						"vars.INFRA_REPO": i.url, "secrets.INFRA_TOKEN": token, "inputs.name": "quake", "github.event.number": e.request,
						"github.event_name":   "pull_request",
						"github.event.action": map[string]string{"deploy": "synchronize", "teardown": "closed"}[e.job],
					}), exit, phrases...)
				} else {
					r.want(r.gitLabJob(text, e.job, vars{
						"PORTCTL_REPO": i.url, "PORTCTL_TOKEN": token, "NAME": "quake", "CI_MERGE_REQUEST_IID": e.request,
						"CI_MERGE_REQUEST_DIFF_BASE_SHA": e.base, "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "base",
					}), exit, phrases...)
				}
			})
		})
	}
}

func newApp(t *testing.T) *gittest.Repo {
	return gittest.NewRepo(t, gittest.Files{"chart/service.yaml": exposedService})
}

func TestReserveDeployMap(t *testing.T) {
	onBothHosts(t, func(t *testing.T, i infra, run pipeline) {
		app := newApp(t)
		run(app, event{job: "install", helmFails: "upgrade"}, 1, "publicPort=49152")
		i.wantHeld("49152 reserved")
		run(app, event{job: "install"}, 0, "publicPort=49152", "quake is at 127.0.0.1:49152")
		i.wantHeld("49152 mapped udp games/quake:7777")
	})
}

func TestPreview(t *testing.T) {
	onBothHosts(t, func(t *testing.T, i infra, run pipeline) {
		const first, second = "49152 mapped tcp preview-7/db:5432 preview-7", "49153 mapped tcp preview-8/db:5432 preview-8"
		app := newApp(t)
		run(app, event{job: "deploy", request: "7"}, 0)
		run(app, event{job: "deploy", request: "8"}, 0, "tcp 49153 is at 127.0.0.1:49153")
		run(app, event{job: "deploy", request: "7"}, 0, "nothing to change")
		run(app, event{job: "deploy", request: "7", helmFails: "template"}, 2, "--allow-empty")
		i.wantHeld(first, second)
		run(app, event{job: "teardown", request: "7"}, 0, "helm uninstall app --namespace preview-7")
		i.wantHeld(second)
	})
}

func TestSweepClosesWhatNoTeardownDid(t *testing.T) {
	i := newInfra(t)
	for _, n := range []string{"7", "8", "9"} {
		gittest.Run(t, i.Dir, "", gittest.Binary(t), "map", "tcp", "700"+n, "a/b:1", "--owner", "preview-"+n, "--repo", i.Dir)
	}
	r := newRunner(t, newApp(t))
	r.want(r.gitHubWorkflow(recipe(t, "GitHub", "preview"), vars{
		"vars.INFRA_REPO": i.url, "secrets.INFRA_TOKEN": token, "github.event_name": "schedule", "github.event.number": "",
		"github.token": "token", "github.repository": "team/app",
	}), 0, "helm uninstall app --namespace preview-7")
	i.wantHeld("7008 mapped tcp a/b:1 preview-8", "7009 mapped tcp a/b:1 preview-9")
}

func TestScheduleClosesWhatIsDue(t *testing.T) {
	onBothHosts(t, func(t *testing.T, i infra, run pipeline) {
		for port, ttl := range map[string]string{"7000": "1ms", "7001": "1h"} {
			gittest.Run(t, i.Dir, "", gittest.Binary(t), "map", "tcp", port, "a/b:1", "--ttl", ttl, "--repo", i.Dir)
		}
		time.Sleep(1100 * time.Millisecond) // an expiry is a whole second
		run(i.Repo, event{job: "expire"}, 0)
		i.wantHeld("7001 mapped tcp a/b:1")
	})
}

func brokenIngress() string { return gittest.Ingress(0) + "      \"443\": web/site:443\n" }

func TestCheckReadsTheRequest(t *testing.T) {
	onBothHosts(t, func(t *testing.T, i infra, run pipeline) {
		run(i.Repo, event{job: "check"}, 0, "0 errors")
		request := gittest.NewRepo(t, gittest.Files{ingressFile: brokenIngress()})
		run(request, event{job: "check"}, 1, ingressFile, "controller-port")
	})
}

func TestPreCommitHook(t *testing.T) {
	type hook struct {
		ID, Entry, Files string
		PassFilenames    *bool `yaml:"pass_filenames"`
	}
	h := decode[[]hook](t, project.File(t, ".pre-commit-hooks.yaml"))[0]
	config := decode[struct{ Repos []struct{ Hooks []hook } }](t, project.File(t, "docs/examples/pre-commit-config.yaml"))
	if id := config.Repos[0].Hooks[0].ID; id != h.ID {
		t.Errorf("the docs name the hook %s, and it is %s", id, h.ID)
	}
	if h.PassFilenames == nil || *h.PassFilenames {
		t.Error("check takes no file names")
	}
	for name, want := range map[string]bool{ingressFile: true, "values.yml": true, ingressFile + "-state.json": true, "package.json": false} {
		if regexp.MustCompile(h.Files).MatchString(name) != want {
			t.Errorf("does %s start the hook? want %t", name, want)
		}
	}
	r := newRunner(t, newInfra(t).Repo)
	r.addPath(filepath.Dir(gittest.Binary(t)))
	r.checkOut()
	r.want(r.bash(h.Entry, nil), 0)
	at.Write(t, filepath.Join(r.dir, ingressFile), brokenIngress())
	r.want(r.bash(h.Entry, nil), 1, "controller-port")
}
