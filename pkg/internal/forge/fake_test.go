package forge

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"sync"
	"testing"
	"time"
)

const (
	token    = "s3cret-token"
	fakePage = 2
	// A request's source is this repo or, with any other id, a fork.
	repoID = 7
)

type object = map[string]any

type record struct {
	Request
	number, source int
	closed         bool
}

// fakeAPI is what tells one forge's REST API from another's, after their documentation.
type fakeAPI struct {
	kind, root, collection, editMethod string
	// The names of fields.
	head, base, body string
	// closing is the field and value that close a request, and open is the state to list.
	closing [2]string
	open    string

	filter          func(query url.Values, r *record) bool
	render          func(r *record) object
	nextPage        func(h http.Header, page int)
	duplicateStatus int
	duplicate       string
}

func link(h http.Header, page int) {
	// The port leads nowhere, as a link does behind a proxy that the server does not know of.
	h.Set("Link", fmt.Sprintf(`<http://127.0.0.1:0/?page=%d>; rel="next", <http://127.0.0.1:0/?page=99>; rel="last"`, page))
}

func fakeGitHub() fakeAPI {
	return fakeAPI{
		kind: "github", root: "/api/v3", collection: "/repos/team/infra/pulls", editMethod: http.MethodPatch,
		head: "head", base: "base", body: "body", closing: [2]string{"state", "closed"}, open: "open", nextPage: link,
		filter: func(q url.Values, r *record) bool {
			return q.Get("base") == r.Base && (!q.Has("head") || q.Get("head") == "team:"+r.Head)
		},
		render: func(r *record) object {
			var source any // null for a deleted fork
			if r.source != 0 {
				source = object{"id": r.source}
			}
			return object{"id": 9000 + r.number, "number": r.number, "url": "api", "html_url": webURL(r.number), "title": r.Title, "body": r.Body,
				"head": object{"ref": r.Head, "repo": source}, "base": object{"ref": r.Base, "repo": object{"id": repoID}}}
		},
		duplicateStatus: http.StatusUnprocessableEntity,
		duplicate:       `{"message":"Validation Failed","errors":[{"resource":"PullRequest","code":"custom","message":"A pull request already exists for team:ports."}]}`,
	}
}

func fakeGitLab() fakeAPI {
	return fakeAPI{
		kind: "gitlab", root: "/api/v4", collection: "/projects/team%2Finfra/merge_requests", editMethod: http.MethodPut,
		head: "source_branch", base: "target_branch", body: "description", closing: [2]string{"state_event", "close"}, open: "opened",
		nextPage: func(h http.Header, page int) { h.Set("X-Next-Page", strconv.Itoa(page)) },
		filter: func(q url.Values, r *record) bool {
			return q.Get("source_branch") == r.Head && q.Get("target_branch") == r.Base
		},
		render: func(r *record) object {
			return object{"id": 9000 + r.number, "iid": r.number, "web_url": webURL(r.number), "title": r.Title, "description": r.Body,
				"source_branch": r.Head, "target_branch": r.Base, "source_project_id": r.source, "target_project_id": repoID}
		},
		duplicateStatus: http.StatusConflict,
		duplicate:       `{"message":["Another open merge request already exists for this source branch: !1"]}`,
	}
}

func webURL(number int) string { return "https://forge.example.com/requests/" + strconv.Itoa(number) }

// fake is a forge with one repo, and a client for it that only notes its pauses.
type fake struct {
	fakeAPI
	*Forge
	mu      sync.Mutex
	records []*record
	writes  int
	pauses  []time.Duration
	// intercept may answer in the forge's place, or call next.
	intercept func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc)
}

func newFake(t *testing.T, api fakeAPI) *fake {
	f := &fake{fakeAPI: api, intercept: func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) { next(w, r) }}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.intercept(w, r, f.serve)
	}))
	t.Cleanup(server.Close)
	var err error
	f.Forge, err = New(Config{Kind: api.kind, Scheme: "http", Host: server.Listener.Addr().String(), Path: "/team/infra.git", Token: token,
		Client: func(string) (*http.Client, error) { return server.Client(), nil }})
	if err != nil {
		t.Fatal(err)
	}
	f.sleep = func(_ context.Context, d time.Duration) error {
		f.pauses = append(f.pauses, d)
		return nil
	}
	return f
}

func onEachForge(t *testing.T, test func(*testing.T, *fake)) {
	for _, api := range []fakeAPI{fakeGitHub(), fakeGitLab()} {
		t.Run(api.kind, func(t *testing.T) { test(t, newFake(t, api)) })
	}
}

func (f *fake) add(r Request, source int) *record {
	f.records = append(f.records, &record{Request: r, number: len(f.records) + 1, source: source})
	return f.records[len(f.records)-1]
}

func (f *fake) serve(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+token {
		http.Error(w, `{"message":"401 Unauthorized"}`, http.StatusUnauthorized)
		return
	}
	if f.kind == "github" && r.Header.Get("X-GitHub-Api-Version") != "2022-11-28" {
		http.Error(w, `{"message":"the version is not pinned"}`, http.StatusBadRequest)
		return
	}
	var sent map[string]string
	if r.Method != http.MethodGet && r.Header.Get("Content-Type") == "application/json" {
		f.writes++
		_ = json.NewDecoder(r.Body).Decode(&sent)
	}
	route := r.Method + " " + r.URL.EscapedPath()
	for _, old := range f.records {
		if route == fmt.Sprintf("%s %s%s/%d", f.editMethod, f.root, f.collection, old.number) {
			if title, ok := sent["title"]; ok {
				old.Title, old.Body = title, sent[f.body]
			}
			old.closed = old.closed || sent[f.closing[0]] == f.closing[1]
			_ = json.NewEncoder(w).Encode(f.render(old))
			return
		}
	}
	switch route {
	case "GET " + f.root + f.collection:
		f.list(w, r.URL.Query())
	case "POST " + f.root + f.collection:
		f.post(w, Request{sent[f.head], sent[f.base], sent["title"], sent[f.body]})
	default:
		http.Error(w, `{"message":"Not Found"}`, http.StatusNotFound)
	}
}

func (f *fake) list(w http.ResponseWriter, query url.Values) {
	items := []object{}
	for _, r := range f.records {
		if f.filter(query, r) && (!r.closed || query.Get("state") != f.open) {
			items = append([]object{f.render(r)}, items...) // newest first
		}
	}
	page, _ := strconv.Atoi(query.Get("page"))
	if items = items[min((page-1)*fakePage, len(items)):]; len(items) > fakePage {
		items = items[:fakePage]
		f.nextPage(w.Header(), page+1)
	}
	_ = json.NewEncoder(w).Encode(items)
}

func (f *fake) post(w http.ResponseWriter, r Request) {
	for _, old := range f.records {
		if !old.closed && old.source == repoID && old.Head == r.Head && old.Base == r.Base {
			http.Error(w, f.duplicate, f.duplicateStatus)
			return
		}
	}
	w.WriteHeader(http.StatusCreated)
	_ = json.NewEncoder(w).Encode(f.render(f.add(r, repoID)))
}

// onFirstCreate lets handle answer the first POST.
func (f *fake) onFirstCreate(handle func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc)) {
	done := false
	f.intercept = func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		if done || r.Method != http.MethodPost {
			next(w, r)
			return
		}
		done = true
		handle(w, r, next)
	}
}
