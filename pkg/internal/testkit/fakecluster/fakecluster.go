// Package fakecluster stands in for an API server in tests that have none. It lists and watches what it is given.
package fakecluster

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/kio"

	at "portctl/pkg/internal/testkit/accesstest"
)

// Cluster serves the core API, EndpointSlices, and each API group that it has been given an object of.
type Cluster struct {
	// Kubeconfig is the path of a file that leads to it, as the context "test".
	Kubeconfig string

	t         testing.TB
	mu        sync.Mutex
	objects   map[string]object
	groups    map[string]bool
	forbidden []string
	requests  int
	version   int
	changed   chan struct{}
}

type object struct {
	group, resource, namespace, name string
	json                             json.RawMessage
}

// Start serves the objects of some YAML texts until the test ends.
func Start(t *testing.T, texts ...string) *Cluster {
	c := &Cluster{t: t, objects: map[string]object{}, groups: map[string]bool{"": true, "discovery.k8s.io": true}, changed: make(chan struct{})}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	c.Kubeconfig = at.Write(t, filepath.Join(t.TempDir(), "kubeconfig"), fmt.Sprintf(
		"{apiVersion: v1, kind: Config, current-context: test, contexts: [{name: test, context: {cluster: test}}], clusters: [{name: test, cluster: {server: %q}}]}\n", server.URL))
	c.Set(texts...)
	return c
}

// Set adds objects, or replaces those of the same names.
func (c *Cluster) Set(texts ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	nodes, err := (&kio.ByteReader{Reader: strings.NewReader(strings.Join(texts, "\n---\n")), OmitReaderAnnotations: true}).Read()
	if err != nil {
		c.t.Error(err)
	}
	for _, n := range nodes {
		o := object{resource: strings.Replace(strings.ToLower(n.GetKind())+"s", "torys", "tories", 1), namespace: n.GetNamespace(), name: n.GetName()}
		if group, _, ok := strings.Cut(n.GetApiVersion(), "/"); ok {
			o.group = group
		}
		fields, err := n.Map()
		if err == nil {
			o.json, err = json.Marshal(fields)
		}
		if err != nil {
			c.t.Error(err)
		}
		c.objects[o.resource+"/"+o.namespace+"/"+o.name], c.groups[o.group] = o, true
	}
	c.version++
	close(c.changed)
	c.changed = make(chan struct{})
}

// Forbid makes it refuse some resources, as RBAC does.
func (c *Cluster) Forbid(resources ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forbidden = resources
}

// Requests returns how many it has had.
func (c *Cluster) Requests() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.requests
}

var listPath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/[^/]+(?:/namespaces/([^/]+))?/([^/]+)$`)

// ServeHTTP passes over label selectors. It ends a watch at the next change, so that the client lists again.
func (c *Cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := listPath.FindStringSubmatch(r.URL.Path)
	if path == nil || r.Method != http.MethodGet {
		c.t.Errorf("%s %s is no list and no watch", r.Method, r.URL)
		return
	}
	_, name, _ := strings.Cut(r.URL.Query().Get("fieldSelector"), "metadata.name=")
	c.mu.Lock()
	c.requests++
	served, forbidden, changed, items := c.groups[path[1]], slices.Contains(c.forbidden, path[3]), c.changed, []json.RawMessage{}
	for _, key := range slices.Sorted(maps.Keys(c.objects)) {
		if o := c.objects[key]; o.group == path[1] && o.resource == path[3] && (path[2] == "" || o.namespace == path[2]) && (name == "" || o.name == name) {
			items = append(items, o.json)
		}
	}
	version := strconv.Itoa(c.version)
	c.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case forbidden:
		w.WriteHeader(http.StatusForbidden)
	case !served:
		w.WriteHeader(http.StatusNotFound)
	case r.URL.Query().Get("watch") == "":
		_ = json.NewEncoder(w).Encode(map[string]any{"apiVersion": "v1", "kind": "List", "metadata": map[string]string{"resourceVersion": version}, "items": items})
	case r.URL.Query().Get("resourceVersion") == version:
		w.(http.Flusher).Flush()
		select {
		case <-changed:
		case <-r.Context().Done():
		}
	}
}

// Target returns a Service with one port and, if ready, an endpoint.
func Target(namespace, name, protocol string, port int, ready bool) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Service
metadata: {namespace: %[1]s, name: %[2]s}
spec: {ports: [{name: main, protocol: %[3]s, port: %[4]d}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: %[1]s, name: %[2]s, labels: {kubernetes.io/service-name: %[2]s}}
addressType: FQDN
ports: [{name: main}]
endpoints: [{addresses: [127.0.0.1], conditions: {ready: %[5]t}}]
`, namespace, name, protocol, port, ready)
}

// Nginx returns the Service and the ConfigMaps of a release called ingress-nginx, at 127.0.0.1.
// Each mapping is written as "tcp 53 dns/coredns:53".
func Nginx(namespace string, mappings ...string) string {
	open, entries := []string{"{name: http, port: 80}", "{name: https, port: 443}"}, map[string][]string{}
	for _, mapping := range mappings {
		words := strings.Fields(mapping)
		open = append(open, fmt.Sprintf("{name: %s-%s, port: %[1]s, protocol: %[3]s}", words[1], words[0], strings.ToUpper(words[0])))
		entries[words[0]] = append(entries[words[0]], fmt.Sprintf("%q: %q", words[1], words[2]))
	}
	text := fmt.Sprintf(`apiVersion: v1
kind: Service
metadata: {namespace: %s, name: ingress-nginx-controller}
spec: {type: LoadBalancer, ports: [%s]}
status: {loadBalancer: {ingress: [{ip: 127.0.0.1}]}}
`, namespace, strings.Join(open, ", "))
	for _, protocol := range []string{"tcp", "udp"} {
		text += fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: %s, name: ingress-nginx-%s}\ndata: {%s}\n",
			namespace, protocol, strings.Join(entries[protocol], ", "))
	}
	return text
}
