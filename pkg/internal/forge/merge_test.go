package forge

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"portctl/pkg/internal/fault"
)

// answer has the fake give these answers to a route in turn, the last one for good, and returns the bodies that it got there.
// An answer that starts with a status, such as 405, has that status.
func (f *fake) answer(route string, answers ...string) (got *[]string) {
	got = new([]string)
	others := f.intercept
	f.intercept = func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		if method, end, _ := strings.Cut(route, " "); r.Method != method || !strings.HasSuffix(r.URL.Path, end) {
			others(w, r, next)
			return
		}
		body, _ := io.ReadAll(r.Body)
		text := answers[min(len(*got), len(answers)-1)]
		*got = append(*got, string(body))
		if status, err := strconv.Atoi(text[:min(len(text), 3)]); err == nil {
			w.WriteHeader(status)
			text = text[3:]
		}
		_, _ = io.WriteString(w, text)
	}
	return got
}

func TestAutoMergeOnGitHub(t *testing.T) {
	f, r := newFake(t, fakeGitHub()), request()
	f.add(r, repoID)
	f.answer("GET /repos/team/infra", `{"allow_merge_commit": false, "allow_squash_merge": true}`)
	merges := f.answer("PUT /pulls/1/merge", `{}`)
	queries := f.answer("POST /api/graphql", `{"data": {}}`, `{"errors": [{"message": "Pull request is in clean status"}]}`,
		`{"errors": [{"message": "Auto merge is not allowed for this repository"}]}`)
	if err := f.AutoMerge(t.Context(), r.Head, r.Base); err != nil || !strings.Contains((*queries)[0], `"method":"SQUASH"`) || len(*merges) > 0 {
		t.Errorf("%v; sent %q and %q", err, *queries, *merges)
	}
	if err := f.AutoMerge(t.Context(), r.Head, r.Base); err != nil || len(*merges) != 1 {
		t.Errorf("with no check left: %v; sent %q", err, *merges)
	}
	if err := f.AutoMerge(t.Context(), r.Head, r.Base); err == nil || !strings.Contains(err.Error(), "not allowed") {
		t.Errorf("got %v", err)
	}
}

func TestAutoMergeOnGitLabWaitsForItsCheck(t *testing.T) {
	f, r := newFake(t, fakeGitLab()), request()
	f.add(r, repoID)
	merges := f.answer("PUT /merge_requests/1/merge", `405{"message": "405 Method Not Allowed"}`, `{}`)
	if err := f.AutoMerge(t.Context(), r.Head, r.Base); err != nil || len(*merges) != 2 || !strings.Contains((*merges)[1], `"auto_merge":true`) {
		t.Errorf("%v; sent %q", err, *merges)
	}
}

func TestGitHubMergesWhatItWillNotQueue(t *testing.T) {
	for _, why := range []string{"Pull request is in unstable status", "Protected branch rules not configured for this branch"} {
		f, r := newFake(t, fakeGitHub()), request()
		f.add(r, repoID)
		f.answer("GET /repos/team/infra", `{"allow_merge_commit": true}`)
		f.answer("POST /api/graphql", `{"errors": [{"message": "`+why+`"}]}`)
		merges := f.answer("PUT /pulls/1/merge", `{}`)
		if err := f.AutoMerge(t.Context(), r.Head, r.Base); err != nil || len(*merges) != 1 {
			t.Errorf("%s: %v; sent %q", why, err, *merges)
		}
	}
}

func TestGitLabGetsTheCommitToMerge(t *testing.T) {
	f, r := newFake(t, fakeGitLab()), request()
	open := f.add(r, repoID)
	f.answer("GET /merge_requests", "["+f.rendered(open, object{"sha": "old"})+"]", "["+f.rendered(open, object{"sha": "new"})+"]")
	merges := f.answer("PUT /merge_requests/1/merge", `409{"message": "SHA does not match HEAD of source branch"}`, `{}`)
	if err := f.AutoMerge(t.Context(), r.Head, r.Base); err != nil || len(*merges) != 2 || !strings.Contains((*merges)[1], `"sha":"new"`) {
		t.Errorf("%v; sent %q", err, *merges)
	}
}

func TestGitLabUserWhoMayNotMerge(t *testing.T) {
	f, r := newFake(t, fakeGitLab()), request()
	f.add(r, repoID)
	f.answer("PUT /merge_requests/1/merge", `401{"message": "401 Unauthorized"}`)
	if err := f.AutoMerge(t.Context(), r.Head, r.Base); err == nil || !strings.Contains(fault.From(err).Hint, "may not merge") {
		t.Errorf("got %v", err)
	}
}

func (f *fake) rendered(r *record, more object) string {
	fields := f.render(r)
	maps.Copy(fields, more)
	data, _ := json.Marshal(fields)
	return string(data)
}

func (f *fake) mergedState() string {
	return map[string]string{"github": "closed", "gitlab": "merged"}[f.kind]
}

func TestAwaitEnd(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fake) {
		r := f.add(request(), repoID)
		f.answer("GET /1", f.rendered(r, object{"state": f.open, "merge_commit_sha": "trial"}),
			f.rendered(r, object{"state": f.mergedState(), "merged_at": time.Now(), "merge_commit_sha": "abc"}), f.rendered(r, object{"state": "closed"}))
		if state, commit, err := f.AwaitEnd(t.Context(), webURL(1)); state != Merged || commit != "abc" || err != nil {
			t.Errorf("got %s, %s, %v", state, commit, err)
		}
		if state, _, err := f.AwaitEnd(t.Context(), webURL(1)); state != Closed || err != nil {
			t.Errorf("got %s, %v", state, err)
		}
	})
}

func TestEnded(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fake) {
		now := time.Now()
		item := func(head string, source int, state, field string, age time.Duration) string {
			return f.rendered(f.add(Request{Head: head, Base: "main"}, source), object{"state": state, field: now.Add(-age), "updated_at": now})
		}
		f.answer("GET s", "["+strings.Join([]string{
			item("closed", repoID, "closed", "closed_at", 0), item("merged", repoID, f.mergedState(), "merged_at", 0), item("fork", 8, "closed", "closed_at", 0),
			item("asked-again", repoID, "closed", "closed_at", time.Hour), item("reopened", repoID, "closed", "closed_at", 0),
		}, ",")+"]", "["+item("reopened", repoID, f.open, "created_at", 0)+"]")
		asked := map[string]time.Time{}
		for _, head := range []string{"closed", "merged", "fork", "asked-again", "reopened", "just-pushed"} {
			asked[head] = now.Add(-time.Minute)
		}
		if got, err := f.Ended(t.Context(), "main", asked); err != nil || !maps.Equal(got, map[string]State{"closed": Closed, "merged": Merged}) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}
