package charts

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// server serves files, and records each request with its login.
type server struct {
	*httptest.Server
	host string

	mu   sync.Mutex
	seen []string
}

func serve(t *testing.T, files map[string]string) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		s.mu.Lock()
		s.seen = append(s.seen, strings.TrimSpace(r.URL.RequestURI()+" "+user))
		s.mu.Unlock()
		text, found := files[r.URL.Path]
		if target, moved := strings.CutPrefix(text, "-> "); moved {
			http.Redirect(w, r, target, http.StatusFound)
		} else if !found {
			http.NotFound(w, r)
		} else {
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
			fmt.Fprint(w, text)
		}
	}))
	t.Cleanup(s.Close)
	s.host = strings.TrimPrefix(s.URL, "http://")
	return s
}

func (s *server) requests() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := strings.Join(s.seen, ", ")
	s.seen = nil
	return seen
}

// configure gives the test its own files of logins.
func configure(t *testing.T, repositories, docker string) {
	dir := t.TempDir()
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(dir, "repositories.yaml"))
	t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(dir, "none.json"))
	t.Setenv("DOCKER_CONFIG", dir)
	for name, text := range map[string]string{"repositories.yaml": repositories, "config.json": docker} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func fetch(t *testing.T, options Options, ref Ref) string {
	got := New(options).Fetch(t.Context(), []Ref{ref})[ref]
	if got.Err != nil {
		return got.Err.Error()
	}
	return string(got.Archive)
}

const index3 = `entries:
  app:
  - {version: 1.2.0, urls: [a.tgz]}
  - {version: 1.10.0, urls: [../b.tgz]}
  - {version: 2.0.0-rc.1, urls: [c.tgz]}
  - {version: 0.1.0, urls: [a.tgz], digest: "00"}
`

func TestAHelmRepository(t *testing.T) {
	configure(t, "", "{}")
	s := serve(t, map[string]string{"/r/index.yaml": index3, "/r/a.tgz": "A", "/b.tgz": "B", "/r/c.tgz": "C", "/page/index.yaml": "<html>"})
	for ref, want := range map[Ref]string{
		{Repository: "/r", Name: "app", Version: "1.2.0"}:     "A",
		{Repository: "/r/", Name: "app", Version: "1.x"}:      "B",
		{Repository: "/r", Name: "app"}:                       "B",
		{Repository: "/r", Name: "app", Version: ">=2.0.0-0"}: "C",
		{Repository: "/r/a.tgz"}:                              "A",
		{Repository: "/r", Name: "app", Version: "3.x"}:       "its repository has no version 3.x",
		{Repository: "/r", Name: "app", Version: "0.1.0"}:     "the download does not have the digest that the index gives",
		{Repository: "/r", Name: "other"}:                     "its repository has no such chart",
		{Repository: "/page", Name: "app"}:                    s.host + " sent no index of a Helm repository",
		{Repository: "/none?token=secret", Name: "app"}:       s.host + " answered 404 Not Found",
	} {
		ref.Repository = s.URL + ref.Repository
		if got := fetch(t, Options{}, ref); got != want {
			t.Errorf("%v: got %q, want %q", ref, got, want)
		}
	}
}

func TestTheCacheSparesAllButTheIndexOfARange(t *testing.T) {
	configure(t, "", "{}")
	s := serve(t, map[string]string{"/index.yaml": index3, "/a.tgz": "A"})
	options := Options{CacheDir: t.TempDir()}
	expect := func(version, requests string) {
		t.Helper()
		got := fetch(t, options, Ref{Repository: s.URL + "?key=k", Name: "app", Version: version})
		if seen := s.requests(); got != "A" || seen != requests {
			t.Errorf("%s: got %q after %q, want A after %q", version, got, seen, requests)
		}
	}
	expect("1.2.0", "/index.yaml?key=k, /a.tgz?key=k")
	expect("1.2.0", "")
	expect("~1.2", "/index.yaml?key=k")
	kept, _ := filepath.Glob(filepath.Join(options.CacheDir, "charts", "*"))
	if err := os.Truncate(kept[0], sha256.Size); err != nil {
		t.Fatal(err)
	}
	expect("1.2.0", "/index.yaml?key=k, /a.tgz?key=k")
}

func TestLoginsAndHostsHoldAcrossARedirect(t *testing.T) {
	other := serve(t, map[string]string{"/a.tgz": "A"})
	s := serve(t, map[string]string{"/index.yaml": index3, "/a.tgz": "-> " + other.URL + "/a.tgz"})
	configure(t, "repositories: [{url: '"+s.URL+"', username: me, password: secret}]", "{}")
	ref := Ref{Repository: s.URL, Name: "app", Version: "1.2.0"}
	if got := fetch(t, Options{}, ref); got != "A" || s.requests() != "/index.yaml me, /a.tgz me" || other.requests() != "/a.tgz" {
		t.Errorf("got %q, or the login went astray", got)
	}
	got := fetch(t, Options{Hosts: []string{s.host}}, ref)
	if got != other.host+" is not among the hosts of --chart-host" || other.requests() != "" {
		t.Errorf("got %q, or the other host was contacted", got)
	}
}

func TestARegistry(t *testing.T) {
	digest := func(text string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))) }
	manifest := fmt.Sprintf(`{"layers": [{"mediaType": %q, "digest": %q, "size": 1}]}`, chartLayer, digest("A"))
	s := serve(t, map[string]string{
		"/v2/c/app/tags/list": `{"tags": ["1.0.0", "1.1.0_b", "latest"]}`, "/v2/c/app/blobs/" + digest("A"): "A",
		"/v2/c/app/manifests/1.1.0_b": manifest, "/v2/c/app/manifests/" + digest(manifest): manifest,
		"/v2/c/app/manifests/latest": "{}",
	})
	configure(t, "", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, s.host, base64.StdEncoding.EncodeToString([]byte("me:secret"))))
	for version, want := range map[string]string{
		"1.x": "A", "": "A", "1.1.0+b": "A", digest(manifest): "A",
		"1.0.0": "its repository has no version 1.0.0", "latest": "the artifact is no Helm chart, or is too large",
	} {
		if got := fetch(t, Options{}, Ref{"oci://" + s.host + "/c", "app", version, true}); got != want {
			t.Errorf("%q: got %q, want %q", version, got, want)
		}
	}
	for host, want := range map[string]string{s.host: "me", "registry.example.com": ""} {
		if login, _ := registryLogin(t.Context(), host); login.Username != want {
			t.Errorf("%s has the login %q", host, login.Username)
		}
	}
}
