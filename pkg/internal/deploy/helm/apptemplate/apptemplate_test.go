package apptemplate

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/deploy/helm/render"
	"portctl/pkg/internal/yamledit"
)

func parse(t *testing.T, text string) *node {
	t.Helper()
	file, err := yamledit.Parse("values.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file.Docs()[0]
}

func servesNothing(string) bool { return false }

func TestNamesByVersion(t *testing.T) {
	const one, two = "service: {dns: {ports: {a: {port: 53}}}}", "service: {dns: {primary: true}, web: {}, off: {enabled: false}}"
	for _, c := range []struct{ version, values, want string }{
		{"2.6.0", one, "rel-dns rel"},
		{"3.7.3", one, "rel"},
		{"3.x", two, "rel rel-web"},
		{">=3.0.0 <5.0.0", two, "rel-dns rel-web"},
		{"5.0.1", "fullnameOverride: web\n" + two, "web-dns web"},
		{"${VERSION}", "service: {a: {forceRename: '{{ .Release.Name }}-x'}, b: {prefix: p, suffix: s}}", "rel-x p-rel-b-s"},
		{"", "global: {nameOverride: app}\n" + one, "rel-app"},
		{"1.5.1", one, "unknown"},
		{"6.0.0", one, "unknown"},
	} {
		docs, known := Objects(Release{"rel", "ns", c.version, parse(t, c.values), servesNothing})
		var names []string
		for _, doc := range docs {
			if doc.Get("kind").Text() == "Service" {
				names = append(names, doc.Get("metadata", "name").Text())
			}
		}
		if !known {
			names = []string{"unknown"}
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%s with %s: got %q, want %q", c.version, c.values, got, c.want)
		}
	}
}

func TestVersion5(t *testing.T) {
	docs, _ := Objects(Release{"rel", "ns", "5.0.0", parse(t, `
service: {app: {ports: {ssh: {port: 22}}}}
route: {ssh: {kind: TCPRoute, rules: [{backendRefs: [{identifier: app, port: ssh}]}]}}
rawResources: {raw: {manifest: {apiVersion: v1, kind: Service, spec: {type: NodePort}}}}`), servesNothing})
	port := docs[1].Get("spec", "rules").Items()[0].Get("backendRefs").Items()[0].Get("port")
	if port.Text() != "22" || port.Line() != 2 {
		t.Errorf("the backend's port is %q, from line %d", port.Text(), port.Line())
	}
	if raw := docs[2]; raw.Get("kind").Text() != "Service" || raw.Get("metadata", "name").Text() != "rel" {
		t.Errorf("got %s", yamledit.Flow(raw))
	}
}

// TestAgainstTheRealChart holds the reader to what Helm makes of the real chart, on seeded values.
func TestAgainstTheRealChart(t *testing.T) {
	charts, _ := filepath.Glob(filepath.Join(os.Getenv("APP_TEMPLATE_CHARTS"), "*", "Chart.yaml"))
	if os.Getenv("APP_TEMPLATE_CHARTS") == "" {
		t.Skip("APP_TEMPLATE_CHARTS names no folder of unpacked app-template charts")
	} else if charts == nil {
		t.Fatal("APP_TEMPLATE_CHARTS has no chart")
	}
	for _, chart := range charts {
		files := readChart(t, filepath.Dir(chart))
		own := slices.IndexFunc(files, func(f render.File) bool { return f.Name == "Chart.yaml" })
		version := parse(t, string(files[own].Data)).Get("version").Text()
		t.Run(version, func(t *testing.T) {
			const seeds = 30
			rendered := 0
			for seed := range uint64(seeds) {
				g := generator{rand.New(rand.NewPCG(seed, 0)), &reader{version: newest(version)}}
				values, _ := json.Marshal(g.values())
				apis := pick(g, nil, []string{gatewayGroup + "/v1/TCPRoute", gatewayGroup + "/v1beta1/HTTPRoute"})
				name := pick(g, "rel", "dns", "my-web")
				made, err := render.Chart(render.Request{Files: files, Name: name, Namespace: "ns", Values: string(values), APIVersions: apis})
				if err != nil {
					t.Fatal(err)
				}
				if made.Failure != "" {
					t.Logf("seed %d: %s", seed, made.Failure)
					continue
				}
				rendered++
				serves := func(api string) bool { return slices.Contains(apis, api) }
				docs, _ := Objects(Release{name, "ns", version, parse(t, string(values)), serves})
				if problem := compare(t, docs, made.Objects); problem != "" {
					t.Fatalf("seed %d: %s\nrelease %s: %s", seed, problem, name, values)
				}
			}
			if rendered < seeds*2/3 {
				t.Errorf("the chart took only %d of %d sets of values", rendered, seeds)
			}
		})
	}
}

func readChart(t *testing.T, dir string) (files []render.File) {
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(filepath.Join(dir, name))
			files = append(files, render.File{Name: name, Data: data})
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// compare requires the same objects. Each field of the reader's must be the chart's, and so must be those that bear on ports.
func compare(t *testing.T, docs []*node, made []render.Object) string {
	made = slices.DeleteFunc(made, func(o render.Object) bool { return o.Kind == "ServiceAccount" })
	if len(docs) != len(made) {
		return fmt.Sprintf("%d objects, and the chart makes %d", len(docs), len(made))
	}
	for _, doc := range docs {
		problem := "the chart makes no such object"
		for _, o := range made {
			if o.Kind == doc.Get("kind").Text() && o.Name == doc.Get("metadata", "name").Text() && problem != "" {
				problem = differs(doc, parse(t, string(o.JSON)), "")
			}
		}
		if problem != "" {
			return problem + " in " + yamledit.Flow(doc)
		}
	}
	return ""
}

func differs(got, made *node, path string) string {
	if got.Kind() != made.Kind() || got.Text() != made.Text() || len(got.Items()) != len(made.Items()) {
		return fmt.Sprintf("%s is %s, and the chart has %s", path, yamledit.Flow(got), yamledit.Flow(made))
	}
	for i, item := range got.Items() {
		if problem := differs(item, made.Items()[i], path+"[]"); problem != "" {
			return problem
		}
	}
	keys := strings.Fields(`ports port nodePort targetPort hostNetwork externalIPs loadBalancerIP loadBalancerClass
		loadBalancerSourceRanges externalTrafficPolicy sectionName backendRefs`)
	keys = slices.DeleteFunc(keys, func(key string) bool { return !isSet(made.Get(key)) })
	for _, e := range got.Entries() {
		keys = append(keys, e.Key.Text())
	}
	for _, key := range keys {
		if problem := differs(got.Get(key), made.Get(key), path+"."+key); problem != "" {
			return problem
		}
	}
	return ""
}

type generator struct {
	*rand.Rand
	*reader
}

type object = map[string]any

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// some returns the fixed fields, and each of the others with a chance of one in three.
func (g generator) some(fixed object, others ...any) object {
	for i := 0; i < len(others); i += 2 {
		if g.IntN(3) == 0 {
			fixed[others[i].(string)] = others[i+1]
		}
	}
	return fixed
}

func (g generator) naming(id string) []any {
	if g.since("4.0.0") {
		return pick(g, nil, []any{"prefix", "pre", "suffix", id + "x"}, []any{"forceRename", "forced-" + id})
	}
	return pick(g, nil, []any{"nameOverride", id + "x"})
}

func (g generator) values() object {
	controllers, services, routes := object{}, object{}, object{}
	for _, id := range []string{"main", "worker"}[:1+g.IntN(2)] {
		port := g.some(object{"containerPort": 8000}, "hostPort", 8000, "protocol", "UDP")
		container := g.some(object{"image": object{"repository": "app", "tag": "1"}}, "ports", []any{port})
		controllers[id] = g.some(object{"containers": object{"main": container}},
			append(g.naming(id), "type", pick(g, "daemonset", "statefulset"),
				"pod", object{"hostNetwork": g.IntN(2) == 0, "labels": object{"tier": id}})...)
	}
	ids := []string{"main", "dns", "web"}[:1+g.IntN(3)]
	for i, id := range ids {
		ports := object{}
		for j, name := range []string{"http", "game"}[:1+g.IntN(2)] {
			ports[name] = g.some(object{"port": 1000 + 10*i + j}, "targetPort", pick[any](g, 9000, "named"),
				"protocol", pick(g, "HTTP", "HTTPS", "TCP", "UDP"), "nodePort", 30000+10*i+j, "primary", true, "enabled", j == 0)
		}
		service := g.some(object{"controller": "main", "ports": ports, "type": pick(g, "ClusterIP", "LoadBalancer", "NodePort")},
			append(g.naming(id), "primary", i == 0, "enabled", i < 2, "externalIPs", []any{"192.0.2.1"},
				"loadBalancerIP", "192.0.2.2", "loadBalancerSourceRanges", []any{"192.0.2.0/24"}, "loadBalancerClass", "lb",
				"externalTrafficPolicy", "Local", "annotations", object{"a": "b"}, "extraSelectorLabels", object{"tier": "main"})...)
		if g.since("4.1.0") && len(controllers) == 1 {
			delete(service, "controller")
		}
		services[id] = service
	}
	for i, id := range []string{"ssh", "voice"}[:g.IntN(3)] {
		backend := g.some(object{"name": "other", "port": 7}, "namespace", "far", "weight", g.IntN(3))
		if g.IntN(3) > 0 {
			key := map[bool]string{true: "identifier", false: "name"}[g.since("4.0.0")]
			backend = g.some(object{key: "main"}, "port", 8)
		}
		parent := g.some(object{"name": "gw", "namespace": "edge"}, "sectionName", id, "port", 22)
		routes[id] = g.some(object{
			"kind": pick(g, "TCPRoute", "UDPRoute", "TLSRoute"), "parentRefs": []any{parent},
			"rules": []any{object{"backendRefs": []any{backend}}},
		}, append(g.naming(id), "enabled", true, "primary", i == 1, "hostnames", []any{"a.example.com"})...)
	}
	values := g.some(object{"controllers": controllers, "service": services, "route": routes},
		"defaultPodOptions", object{"hostNetwork": true},
		"global", g.some(object{}, "nameOverride", "web", "fullnameOverride", "dns", "alwaysAppendIdentifierToResourceName", true))
	if g.since("3.3.0") && !g.since("5.0.0") {
		spec := object{"spec": object{"type": "NodePort", "ports": []any{object{"port": 5}}}}
		g.some(values, "rawResources", object{"raw": object{"apiVersion": "example.com/v1", "kind": "Raw", "spec": spec}})
	}
	return values
}
