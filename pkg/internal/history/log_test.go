package history_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"portctl/pkg/internal/history"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/testkit/bigrepo"
	"portctl/pkg/internal/testkit/gittest"
	"portctl/pkg/internal/transaction"
	"portctl/pkg/internal/workspace"
)

func TestMain(m *testing.M) { gittest.Main(m) }

func look(t *testing.T, url string, use func(context.Context, history.Reader) error) {
	t.Helper()
	repo, err := transaction.Open(transaction.Config{Repo: url})
	if err != nil {
		t.Fatal(err)
	}
	defer repo.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	if _, err := history.Look(ctx, repo, func(ctx context.Context, past *history.Past) error {
		return use(ctx, history.Reader{Past: past, Env: workspace.Env{Now: time.Now(), Cache: &inventory.Cache{}}})
	}); err != nil {
		t.Fatal(err)
	}
}

func logOf(t *testing.T, url string, filter history.Filter) (log history.Log) {
	t.Helper()
	look(t, url, func(ctx context.Context, r history.Reader) (err error) {
		log, err = r.Log(ctx, filter)
		return err
	})
	return log
}

// repoOf makes a commit of each set of files, on top of the one before.
func repoOf(t *testing.T, commits []gittest.Files) *gittest.Repo {
	var stream strings.Builder
	for i, files := range commits {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Test <test@example.com> now\ndata <<.\nCommit %d\n.\n", i)
		for _, path := range slices.Sorted(maps.Keys(files)) {
			fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", path, len(files[path]), files[path])
		}
	}
	repo := gittest.NewRepo(t, nil)
	repo.Import(stream.String())
	return repo
}

// edit swaps two texts in a file.
type edit struct{ file, one, other string }

func (e edit) apply(files gittest.Files) gittest.Files {
	files[e.file] = strings.NewReplacer(e.one, e.other, e.other, e.one).Replace(files[e.file])
	return gittest.Files{e.file: files[e.file]}
}

func object(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  namespace: flux-system\n%s", apiVersion, kind, name, rest)
}

// indirectRepo has ports that follow from values far from any ingress, and the edits that change them.
func indirectRepo() (gittest.Files, []edit) {
	files := bigrepo.Files(60)
	const controller = "spec:\n  template:\n    spec:\n      containers:\n        - name: main\n          args: [--other-setting=flux-system/raw]\n"
	maps.Copy(files, gittest.Files{
		"clusters/dev/extra.yaml": object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "extra",
			"spec:\n  path: ./extra\n  sourceRef: {kind: GitRepository, name: flux-system}\n  postBuild:\n    substituteFrom: [{kind: ConfigMap, name: vars}]\n"),
		"clusters/dev/vars.yaml": object("v1", "ConfigMap", "vars", "data:\n  TYPE: ClusterIP\n  PORT: \"7001\"\n"),
		"extra/kustomization.yaml": "resources: [variable.yaml, copy.yaml, source.yaml, raw.yaml, controller.yaml, release.yaml, values.yaml]\n" +
			"patches:\n  - path: patch.yaml\n    target: {kind: Service, name: copy}\n" +
			"images: [{name: app, newTag: one}]\n" +
			"replacements:\n  - source: {kind: Deployment, name: source, fieldPath: spec.replicas}\n" +
			"    targets: [{select: {kind: Service, name: copy}, fieldPaths: [spec.ports.0.port]}]\n",
		"extra/variable.yaml":   object("v1", "Service", "variable", "spec:\n  type: ${TYPE}\n  ports:\n    - port: ${PORT}\n"),
		"extra/copy.yaml":       object("v1", "Service", "copy", "spec:\n  ports:\n    - port: 1\n"),
		"extra/source.yaml":     object("apps/v1", "Deployment", "source", "spec:\n  replicas: 81\n"),
		"extra/patch.yaml":      object("apps/v1", "Deployment", "any", "spec:\n  type: LoadBalancer\n"),
		"extra/raw.yaml":        object("v1", "ConfigMap", "raw", "data:\n  \"9000\": a/raw:1\n"),
		"extra/controller.yaml": object("apps/v1", "Deployment", "controller", controller),
		"extra/values.yaml":     object("v1", "ConfigMap", "values", "data:\n  values.yaml: |\n    tcp:\n      \"8000\": a/values:1\n"),
		"extra/release.yaml": object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "second",
			"spec:\n  chart:\n    spec:\n      chart: ingress-nginx\n  valuesFrom: [{kind: ConfigMap, name: values}]\n"),
	})
	return files, []edit{
		{bigrepo.IngressFile, "20001", "21001"},
		{"apps/base/team-0/app-0/service.yaml", "ClusterIP", "LoadBalancer"},
		{"clusters/dev/vars.yaml", "ClusterIP", "NodePort"},
		{"clusters/dev/vars.yaml", "7001", "7002"},
		{"extra/source.yaml", "81", "82"},
		{"extra/patch.yaml", "LoadBalancer", "ClusterIP"},
		{"extra/controller.yaml", "other-setting", "tcp-services-configmap"},
		{"extra/raw.yaml", "a/raw:1", "a/raw:2"},
		{"extra/values.yaml", "a/values:1", "a/values:2"},
		{"extra/release.yaml", "ingress-nginx", "podinfo"},
	}
}

func TestLogAgreesWithADiffOfEveryCommit(t *testing.T) {
	files, edits := indirectRepo()
	random := rand.New(rand.NewPCG(1, 2))
	commits, paths := []gittest.Files{maps.Clone(files)}, slices.Sorted(maps.Keys(files))
	for len(commits) < 150 {
		switch path := paths[random.IntN(len(paths))]; {
		case random.IntN(6) == 0:
			commits = append(commits, edits[random.IntN(len(edits))].apply(files))
		case random.IntN(40) == 0:
			commits = append(commits, edit{"extra/kustomization.yaml", "newTag: one", "newTag: two"}.apply(files))
		case bigrepo.Revise(files[path], random) != files[path]:
			files[path] = bigrepo.Revise(files[path], random)
			commits = append(commits, gittest.Files{path: files[path]})
		}
	}
	repo := repoOf(t, commits)
	log, ids := logOf(t, repo.Dir, history.Filter{}), repo.Commits("main")
	got := map[string][]history.Change{}
	for _, e := range log.Changes {
		got[e.Commit] = append(got[e.Commit], e.Change)
	}
	effective := map[string]bool{}
	look(t, repo.Dir, func(ctx context.Context, r history.Reader) error {
		for i := 1; i < len(ids); i++ {
			want, err := r.Diff(ctx, ids[i-1], ids[i])
			if err != nil {
				return err
			}
			if !slices.Equal(got[ids[i]], want.Changes) {
				t.Errorf("commit %d, of %s:\nlog has %+v\ndiff has %+v", i, slices.Collect(maps.Keys(commits[i])), got[ids[i]], want.Changes)
			}
			for path := range commits[i] {
				effective[path] = effective[path] || len(want.Changes) > 0
			}
		}
		return nil
	})
	for _, e := range edits {
		if !effective[e.file] {
			t.Errorf("no edit of %s changed a port, so the test shows nothing about it", e.file)
		}
	}
	if log.Commits != len(ids) {
		t.Errorf("looked at %d of %d commits", log.Commits, len(ids))
	}
}

// busyRepo has many commits to apps, and maps a port in the second and in the last but one.
func busyRepo(t *testing.T, count int) *gittest.Repo {
	files, random := bigrepo.Files(60), rand.New(rand.NewPCG(3, 4))
	commits, paths := []gittest.Files{maps.Clone(files)}, slices.Sorted(maps.Keys(files))
	for len(commits) < count {
		switch path := paths[random.IntN(len(paths))]; {
		case len(commits) == 1 || len(commits) == count-2:
			commits = append(commits, edit{bigrepo.IngressFile, "20001", "21001"}.apply(files))
		case bigrepo.Revise(files[path], random) != files[path]:
			commits = append(commits, gittest.Files{path: bigrepo.Revise(files[path], random)})
		}
	}
	return repoOf(t, commits)
}

func TestLogFetchesInBatches(t *testing.T) {
	server := gittest.Serve(t, busyRepo(t, 200), gittest.ServerOptions{})
	all := logOf(t, server.URL, history.Filter{})
	whole := server.Traffic()
	if all.Commits != 200 || whole.Requests > 12 {
		t.Errorf("worked out %d of %d commits, with %d requests", all.WorkedOut, all.Commits, whole.Requests)
	}
	last := logOf(t, server.URL, history.Filter{Count: 1})
	if part := server.Traffic(); last.Commits != 2 || !slices.Equal(last.Changes, all.Changes[:1]) || part.Bytes > whole.Bytes/2 {
		t.Errorf("for one change it looked at %d commits, and fetched %d of %d bytes: %+v", last.Commits, part.Bytes, whole.Bytes, last.Changes)
	}
}

func TestEveryKindOfServerGivesTheSameHistory(t *testing.T) {
	repo := busyRepo(t, 50)
	repo.Git("tag", "-a", "-m", "Early", "early", "main~40")
	want, short := logOf(t, repo.Dir, history.Filter{}), repo.Git("rev-parse", "--short", "main~45")
	for _, s := range []struct{ v0, filter, anyObject bool }{{true, true, true}, {false, false, false}, {true, false, true}, {true, false, false}} {
		t.Run(fmt.Sprintf("%+v", s), func(t *testing.T) {
			repo.Git("config", "uploadpack.allowFilter", fmt.Sprint(s.filter))
			repo.Git("config", "uploadpack.allowAnySHA1InWant", fmt.Sprint(s.anyObject))
			url := gittest.Serve(t, repo, gittest.ServerOptions{V0: s.v0}).URL
			if got := logOf(t, url, history.Filter{}); !slices.Equal(got.Changes, want.Changes) || len(got.Unread) > 0 {
				t.Errorf("got %+v, want %+v", got, want)
			}
			for _, from := range []string{"early", short, "main~3"} {
				look(t, url, func(ctx context.Context, r history.Reader) error {
					d, err := r.Diff(ctx, from, "")
					if len(d.Changes) != 2*len(bigrepo.Clusters()) {
						t.Errorf("since %s: %+v", from, d)
					}
					return err
				})
			}
		})
	}
}

func TestLogOutlastsBrokenRequests(t *testing.T) {
	repo := busyRepo(t, 50)
	var requests atomic.Int32
	proxy := gittest.NewProxy(t, gittest.Serve(t, repo, gittest.ServerOptions{}), func(gittest.Request) gittest.Fault {
		if requests.Add(1)%3 == 0 {
			return gittest.CutDuring
		}
		return gittest.None
	})
	if got, want := logOf(t, proxy.URL, history.Filter{}), logOf(t, repo.Dir, history.Filter{}); !slices.Equal(got.Changes, want.Changes) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestLogHandsOverRowsAsItGoes(t *testing.T) {
	var commits []gittest.Files
	for n := range 4 {
		commits = append(commits, gittest.Files{"ingress.yaml": gittest.Ingress(n)})
	}
	var found [][]history.Entry
	log := logOf(t, repoOf(t, commits).Dir, history.Filter{Found: func(rows []history.Entry) { found = append(found, rows) }})
	if len(found) != 3 || !slices.Equal(slices.Concat(found...), log.Changes) {
		t.Errorf("got %v, and in the end %v", found, log.Changes)
	}
}
