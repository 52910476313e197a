package helm

import (
	"strings"
	"testing"

	"portctl/pkg/internal/charts"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/testkit/layouts"
	"portctl/pkg/internal/yamledit"
)

func parse(t *testing.T, text string) *yamledit.Node {
	t.Helper()
	file, err := yamledit.Parse("values.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file.Docs()[0]
}

func TestValuesAreMergedAsHelmDoes(t *testing.T) {
	files := layouts.Parse(`
-- chart/Chart.yaml --
name: chart
-- chart/values.yaml --
{a: {b: 1}, list: [own, own]}
-- chart/prod.yaml --
{a: {b: 2, c: 2}, given: [{x: 1, y: 1}]}
`).Open(t)
	for _, c := range []struct{ steps, key, want string }{
		{"prod.yaml", "a", "{b: 2, c: 2}"},
		{"prod.yaml values.yaml", "a", "{b: 1, c: 2}"},
		{"missing.yaml", "a", "{b: 1}"},
		{"a.c=3", "a", "{b: 1, c: 3}"},
		{`a.c\.d=007`, "a", `{b: 1, c.d: "007"}`},
		{"a.b=null a.c=TRUE a.d={x,1}", "a", "{b: null, c: true, d: [x, 1]}"},
		{"list[1]=set", "list", "[null, set]"},
		{"prod.yaml given[0].y=2 given[1].x=3", "given", "[{x: 1, y: 2}, {x: 3}]"},
		{"list[99999999]=far", "list", "[own, own]"},
	} {
		var r Release
		r.UseFolder(files, "chart")
		for step := range strings.FieldsSeq(c.steps) {
			if keys, value, isSetting := strings.Cut(step, "="); isSetting {
				origin := parse(t, "origin")
				r.Set(keys, Typed(yamledit.DerivedScalar(origin, value, true)), origin, Setting{})
			} else {
				r.AddFile(files, "chart/"+step, step, fault.Position{})
			}
		}
		r.merge(manifest.NewReader(files, nil, &manifest.Cache{}))
		if got := r.Values.Get(c.key); !yamledit.Equal(got, parse(t, c.want)) {
			t.Errorf("%s: %s is %s, want %s", c.steps, c.key, yamledit.Flow(got), c.want)
		}
		if (r.Unseen != nil) != strings.Contains(c.steps, "missing") {
			t.Errorf("%s: %v is unseen", c.steps, r.Unseen)
		}
	}
}

func TestFullName(t *testing.T) {
	nginx, long := Chart{Name: "ingress-nginx"}, strings.Repeat("x", 62)
	for _, c := range []struct {
		release      Release
		values, want string
	}{
		{Release{Name: "edge", Chart: nginx}, "{}", "edge-ingress-nginx"},
		{Release{Name: "my-ingress-nginx", Chart: nginx}, "{}", "my-ingress-nginx"},
		{Release{Chart: Chart{Origin: Unknown}}, "{}", "ingress-nginx"},
		{Release{Name: "edge", Chart: nginx}, "nameOverride: lb", "edge-lb"},
		{Release{Name: "edge", Chart: nginx}, "fullnameOverride: lb", "lb"},
		{Release{Name: "edge", Chart: nginx, Keys: []string{"public"}}, "{}", "edge-public"},
		{Release{Name: "edge", Chart: Chart{Name: "wrapper"}, Keys: []string{"settings"}}, "{}", "edge-ingress-nginx"},
		{Release{Name: "edge", Chart: Chart{Name: "rke2-ingress-nginx"}}, "{}", "edge-rke2-ingress-nginx"},
		{Release{Name: long, Chart: nginx}, "{}", long},
	} {
		c.release.Values = parse(t, c.values)
		if got := c.release.FullName("ingress-nginx"); got != c.want {
			t.Errorf("%s of %s with %s: got %s, want %s", c.release.Name, c.release.Chart.Name, c.values, got, c.want)
		}
	}
}

func TestShortName(t *testing.T) {
	// The long name and its outcome are those of Flux's documentation.
	for name, want := range map[string]string{
		strings.Repeat("x", 53):                                   strings.Repeat("x", 53),
		"a-very-lengthy-target-namespace-with-a-nice-object-name": "a-very-lengthy-target-namespace-with-a-n-97af5d7f41f3",
	} {
		if got := ShortName(name); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWhatIsDownloaded(t *testing.T) {
	const web, oci = "https://charts.example.com", "oci://registry.example.com/charts"
	for _, c := range []struct {
		chart Chart
		want  charts.Ref
	}{
		{Chart{Name: "a", Version: "1.x", Repository: web}, charts.Ref{Repository: web, Name: "a", Version: "1.x"}},
		{Chart{Name: "a", Repository: "registry.example.com/charts"}, charts.Ref{Repository: oci, Name: "a"}},
		{Chart{Name: oci, Repository: oci, Version: "1", Digest: "sha256:0"}, charts.Ref{Repository: oci, Version: "sha256:0"}},
		{Chart{Name: web + "/a-1.0.0.tgz"}, charts.Ref{Repository: web + "/a-1.0.0.tgz"}},
		{Chart{Name: "a", Repository: web, InGit: true}, charts.Ref{}},
		{Chart{Name: "a", Repository: web, Origin: Folder}, charts.Ref{}},
		{Chart{Name: "a", Repository: "file://../a"}, charts.Ref{}},
		{Chart{Name: "a", Repository: "@stable"}, charts.Ref{}},
		{Chart{Name: "stable/a"}, charts.Ref{}},
	} {
		if got, ok := c.chart.Ref(); got != c.want || ok != (got != charts.Ref{}) {
			t.Errorf("%+v: got %+v", c.chart, got)
		}
	}
}

func TestChartIs(t *testing.T) {
	wrapper := Chart{Name: "traefik", Dependencies: []Dependency{{Chart: Chart{Name: "traefik"}}}}
	for name, want := range map[string]bool{
		"traefik": true, "oci://ghcr.io/traefik/helm/traefik:34.0.0": true, "https://a.example.com/traefik-34.2.1.tgz": true,
		"rke2-traefik": true, "traefik-crds": false, "traefik/whoami": false,
	} {
		if got := (Chart{Name: name}).Is("traefik"); got != want || wrapper.Is("traefik") {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
