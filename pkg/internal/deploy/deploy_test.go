package deploy_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/deployers"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/testkit/layouts"
)

type countingSnapshot struct {
	layouts.Files
	reads int
}

func (s *countingSnapshot) Read(ctx context.Context, paths ...string) ([]store.Blob, error) {
	s.reads++
	return s.Files.Read(ctx, paths...)
}

func TestFilesAreFetchedInBatches(t *testing.T) {
	snap := &countingSnapshot{Files: layouts.Parse(lists("top", "a.json, b.json, c.yaml") + service("top", "c") +
		file("top/a.json", `{"kind": "Service", "metadata": {"name": "a"}}`) + file("top/b.json", `{"kind": "Service", "metadata": {"name": "b"}}`))}
	files, _ := repofiles.Open(t.Context(), snap)
	before, _ := deployers.Resolve(files, nil, &manifest.Cache{}, helm.Options{})
	after, _ := deployers.Resolve(files.With(repofiles.Edit{Path: "top/c.yaml", New: []byte("{kind: Service, metadata: {name: d}}")}), nil, &manifest.Cache{}, helm.Options{})
	if summary(before) != "top: a b c" || summary(after) != "top: a b d" || snap.reads != 2 {
		t.Errorf("got %q and %q in %d reads", summary(before), summary(after), snap.reads)
	}
	if before.Clusters[0].Find("Service", "", "a").Doc() != after.Clusters[0].Find("Service", "default", "a").Doc() {
		t.Error("a file was parsed twice")
	}
}

func TestAnObjectIsParsedOnlyWhenAskedFor(t *testing.T) {
	d := resolve(t, lists("top", "a.yaml")+file("top/a.yaml", "kind: ConfigMap\nmetadata:\n  name: a\n  namespace: ns\ndata: [broken"))
	c := d.Clusters[0]
	if len(d.Unread()) > 0 || len(c.In("ns")) != 1 || !c.HasNamespace("ns") || c.HasNamespace("other") || !c.Reads("top/a.yaml") || d.HasDeployer() {
		t.Errorf("unread %v, in ns %v", d.Unread(), c.In("ns"))
	}
	if o := c.Find("ConfigMap", "ns", "a"); o.Doc() != nil || len(d.Unread()) != 1 || d.Unread()[0].Object != o.ID {
		t.Errorf("unread %v", d.Unread())
	}
}

func TestLoose(t *testing.T) {
	d := resolve(t, file("list.yaml", "kind: List\nitems:\n- {kind: Service, metadata: {name: a}}")+file("bad.yaml", "kind: Service\n["))
	if c := d.Loose("list.yaml", "bad.yaml", "gone.yaml"); c.Find("Service", "", "a").Doc().Line() != 3 || len(c.Unread()) != 1 || c.Unread()[0].File != "bad.yaml" {
		t.Errorf("unread %v", c.Unread())
	}
}

func TestTakesForManifest(t *testing.T) {
	d := resolve(t, file("argo/apps.yaml", app("net", "net", "in-cluster"), app("built", "built", "in-cluster"))+service("net", "a")+lists("built", "")+
		file("chart/Chart.yaml")+file("k3s/manifests/a.yaml")+file("clusters/prod/sync.yaml", ks("flux-system", "clusters/prod", "")))
	for path, want := range map[string]string{
		"net/.a.json": "the Argo CD Application argocd/net", "net/deep/a.json": "", "net/a.state": "", "built/a.json": "",
		"clusters/prod/a.json": "", "clusters/prod/a.yaml": "the Flux Kustomization flux-system/flux-system",
		"chart/templates/deep/.a.state": "the Helm chart in chart", "chart/templates/.a.json": "",
		"k3s/manifests/a.json": "the k3s or RKE2 manifests folder k3s/manifests", "k3s/manifests/.a.json": "", ".portctl/a.state": "",
	} {
		if got, _, ok := d.TakesForManifest(path); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestDeployersThatNeverEnd(t *testing.T) {
	again := ks("again", "loop", `namePrefix: '${P:=x}', postBuild: {substitute: {P: '${P:=x}x'}}`)
	d := resolve(t, file("clusters/prod/sync.yaml", ks("flux-system", "clusters/prod", ""), ks("first", "loop", "postBuild: {substitute: {P: x}}"))+file("loop/ks.yaml", again))
	if unread := d.Unread(); len(unread) != 1 || !strings.Contains(unread[0].Reason, fmt.Sprint(deploy.MaxRounds, " steps")) {
		t.Errorf("got %v", unread)
	}
}

func TestGeneratedLayoutsAreReadWhole(t *testing.T) {
	for seed := range uint64(30) {
		layout := layouts.Generate(seed)
		d := resolve(t, layout.Files.String())
		for _, c := range d.Clusters {
			if len(c.Objects("HelmRelease")) != 1 || c.Objects("Gateway")[0].Doc() == nil {
				t.Errorf("seed %d: %s lacks an ingress", seed, c.Name)
			}
		}
		if len(d.Clusters) != len(layout.Clusters) || len(d.Unread()) > 0 || d.HasDeployer() != layout.Flux {
			t.Errorf("seed %d: got %s, unread %v", seed, summary(d), d.Unread())
		}
	}
}

// FuzzResolve requires that any repo gives unique names, and objects that lead to its files or are unread.
func FuzzResolve(f *testing.F) {
	for seed := range uint64(6) {
		f.Add(layouts.Generate(seed).Files.String())
	}
	for _, c := range rootCases() {
		f.Add(c.archive)
	}
	f.Fuzz(func(t *testing.T, archive string) {
		files := layouts.Parse(archive)
		for name := range files {
			if clean, err := repofiles.CleanPath(name); err != nil || clean != name {
				t.Skip("git has no such path")
			}
		}
		d, names := resolve(t, archive), map[string]bool{}
		for _, c := range d.Clusters {
			if names[c.Name] || c.Name == "" {
				t.Errorf("the name %q is not a cluster's own", c.Name)
			}
			names[c.Name] = true
			for _, kind := range []string{"Service", "Gateway", "HelmRelease", "TCPRoute", "ConfigMap", "Application", "Kustomization"} {
				for _, o := range c.Objects(kind) {
					if _, exists := files[o.Doc().Position().File]; !exists && (o.Doc() != nil || len(c.Unread()) == 0) {
						t.Errorf("the %s is neither written nor unread", o.ID)
					}
					for _, key := range o.Keys() {
						_, _, _ = o.Data(key)
					}
				}
			}
		}
	})
}
