package deploy_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"portctl/pkg/internal/charts"
	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/deployers"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/testkit/layouts"
)

// appOfApps deploys the chart app to two clusters, and a chart from elsewhere to each.
const appOfApps = `
-- root/Chart.yaml --
{apiVersion: v2, name: root, version: 1.0.0}
-- root/templates/apps.yaml --
{{- range $cluster := list "one" "two" }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: app-{{ $cluster }}, labels: {by: "{{ required "it is set by hand" $.Values.owner }}"}}
spec:
  destination: {name: {{ $cluster }}, namespace: apps}
  sources:
  - {repoURL: "https://git.example.com/fleet", path: app, helm: {releaseName: app}}
  - {repoURL: "https://charts.example.com", chart: for-{{ $cluster }}}
{{- end }}
-- app/Chart.yaml --
apiVersion: v2
name: app
version: 1.0.0
dependencies:
- {name: shared, version: 1.0.0, repository: "file://../shared", alias: part}
- {name: db, version: 1.x, repository: "https://charts.example.com"}
- {name: off, version: 1.x, repository: "file://../nowhere", condition: wanted}
-- app/Chart.lock --
dependencies: [{name: db, version: 1.2.3}]
-- app/values.yaml --
replicas: 53
service:
  port: 53
wanted: false
global: {zone: a}
db: {size: 1}
-- app/templates/plain.yaml --
apiVersion: example.com/v1
kind: Plain
metadata: {name: plain}
-- app/templates/service.yaml --
apiVersion: v1
kind: Service
metadata: {name: "app{{ if .Capabilities.APIVersions.Has "example.com/v1/Plain" }}-capable{{ end }}"}
spec:
  ports:
  - port: {{ .Values.service.port }}
  - port: 8053
-- shared/Chart.yaml --
{apiVersion: v2, name: shared, version: 1.0.0}
-- shared/values.yaml --
port: 5353
-- shared/templates/service.yaml --
{apiVersion: v1, kind: Service, metadata: {name: {{ .Chart.Name }}}, spec: {ports: [{port: {{ .Values.port }} }]}}
`

func resolveCharts(t *testing.T, files layouts.Files, cache *manifest.Cache, source charts.Source) []*deploy.Cluster {
	d, err := deployers.Resolve(files.Open(t), []string{"Service"}, cache, helm.Options{Fetch: source})
	if err != nil || len(d.Clusters) != 2 {
		t.Fatalf("got %v, %v, %v", d.Clusters, d.Unread(), err)
	}
	return d.Clusters
}

func TestAChartsObjectsStandWhereTheyAreEdited(t *testing.T) {
	c := resolveCharts(t, layouts.Parse(appOfApps), &manifest.Cache{}, nil)[0]
	var got []string
	for _, o := range c.Objects("Service") {
		for _, port := range o.Doc().Get("spec", "ports").Items() {
			got = append(got, fmt.Sprint(o.Chart, " ", o.FullName(), " ", port.Position().File, ":", port.Line()))
			if !o.Templated || !port.IsPlaced() || o.Delivery().By.Name != "app-one" {
				t.Errorf("%s may be edited, or has no delivery", o.ID)
			}
		}
	}
	want := "shared apps/part shared/values.yaml:1, app apps/app-capable app/values.yaml:3, app apps/app-capable app/templates/service.yaml:7"
	if text := strings.Join(got, ", "); text != want {
		t.Errorf("got  %s\nwant %s\n%v", text, want, c.UnreadCharts())
	}
	if plain := c.Objects("Plain"); len(plain) != 1 || plain[0].Templated || plain[0].Namespace != "apps" {
		t.Errorf("the plain manifest came as %v", plain)
	}
	absent := c.AbsentCharts()
	if len(absent) != 2 || absent[0].Chart.Name != "db" || absent[0].Values.Get("global", "zone").Text() != "a" || absent[1].Chart.Name != "for-one" {
		t.Errorf("absent are %+v", absent)
	}
}

func TestOnlyTheClustersThatAreAskedAreRendered(t *testing.T) {
	var asked []string
	clusters := resolveCharts(t, layouts.Parse(appOfApps), &manifest.Cache{}, func(refs []charts.Ref) map[charts.Ref]charts.Download {
		downloads := map[charts.Ref]charts.Download{}
		for _, ref := range refs {
			asked = append(asked, ref.Name+ref.Version)
			downloads[ref] = charts.Download{Err: errors.New("it is away")}
		}
		return downloads
	})
	clusters[0].Releases()
	clusters[0].WithoutCharts(func() { clusters[0].Objects("Service") })
	clusters[1].Objects("Service")
	if got := strings.Join(asked, " "); got != "db1.2.3 for-two" {
		t.Errorf("asked for %q", got)
	}
	if unread := clusters[1].UnreadCharts(); len(unread) != 2 || !strings.HasSuffix(unread[0].Reason, "cannot be downloaded: it is away") {
		t.Errorf("unread are %v", unread)
	}
}

func TestACachedRenderHidesNoEdit(t *testing.T) {
	cache, files := &manifest.Cache{}, layouts.Parse(appOfApps)
	for _, edit := range []struct{ file, old, new, want string }{
		{"app/values.yaml", "", "", "part 5353 app/values.yaml:3"},
		{"app/values.yaml", "replicas", "# moved\nreplicas", "part 5353 app/values.yaml:4"},
		{"shared/values.yaml", "5353", "5354", "part 5354 app/values.yaml:4"},
		{"shared/templates/service.yaml", "{{ .Chart.Name }}", "other", "other 5354 app/values.yaml:4"},
	} {
		files[edit.file] = strings.Replace(files[edit.file], edit.old, edit.new, 1)
		services := resolveCharts(t, files, cache, nil)[0].Objects("Service")
		first, second := services[0].Doc().Get("spec", "ports").Items()[0], services[1].Doc().Get("spec", "ports").Items()[0]
		if got := fmt.Sprint(services[0].Name, " ", first.Get("port").Text(), " ", second.Position().File, ":", second.Line()); got != edit.want {
			t.Errorf("got %s, want %s", got, edit.want)
		}
	}
}
