package forge

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	at "portctl/pkg/internal/testkit/accesstest"
)

func request() Request {
	return Request{Head: "portctl/a+b", Base: "main", Title: "ingress: map tcp 53", Body: "tcp 53"}
}

func (f *fake) wantEnsure(t *testing.T, r Request, number int, wantCreated bool) {
	t.Helper()
	if url, created, err := f.Ensure(t.Context(), r); url != webURL(number) || created != wantCreated || err != nil {
		t.Fatalf("got %q, created %v, %v; want number %d, created %v", url, created, err, number, wantCreated)
	}
}

func (f *fake) wantOpen(t *testing.T, numbers ...int) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	var open []int
	for _, r := range f.records {
		if !r.closed {
			open = append(open, r.number)
		}
	}
	if !slices.Equal(open, numbers) {
		t.Errorf("open: %v, want %v", open, numbers)
	}
}

func TestOpenUpdateClose(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fake) {
		r := request()
		f.wantEnsure(t, r, 1, true)
		if f.wantEnsure(t, r, 1, false); f.writes != 1 {
			t.Errorf("%d writes for one request", f.writes)
		}
		r.Title, r.Body = "new title", "new body"
		if f.wantEnsure(t, r, 1, false); f.records[0].Request != (Request{r.Head, r.Base, "new title", "```\nnew body\n```"}) {
			t.Errorf("got %+v", f.records[0])
		}
		for _, want := range []string{webURL(1), ""} {
			if url, err := f.Close(t.Context(), r.Head, r.Base); url != want || err != nil {
				t.Errorf("closed %q, %v; want %q", url, err, want)
			}
		}
		f.wantEnsure(t, r, 2, true)
		f.wantOpen(t, 2)
	})
}

func TestOwnRequestIsFoundBehindPagesOfForks(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fake) {
		f.add(request(), repoID)
		for fork := range 5 {
			f.add(request(), fork)
		}
		f.add(Request{Head: request().Head, Base: "release"}, repoID)
		f.wantEnsure(t, request(), 1, false)
		_, err := f.Close(t.Context(), request().Head, "main")
		at.Check(t, err)
		f.wantOpen(t, 2, 3, 4, 5, 6, 7)
		f.wantEnsure(t, request(), 8, true)
	})
}

func TestLostAnswerOpensNoSecondRequest(t *testing.T) {
	for _, lose := range []func(http.ResponseWriter){
		func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) },
	} {
		onEachForge(t, func(t *testing.T, f *fake) {
			f.onFirstCreate(func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
				next(httptest.NewRecorder(), r)
				lose(w)
			})
			f.wantEnsure(t, request(), 1, true)
			if f.wantOpen(t, 1); f.writes != 1 {
				t.Errorf("%d writes", f.writes)
			}
		})
	}
}

func TestLostRaceUsesTheWinnersRequest(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fake) {
		f.onFirstCreate(func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
			f.add(request(), repoID)
			next(w, r)
		})
		f.wantEnsure(t, request(), 1, false)
		f.wantOpen(t, 1)
	})
}

func TestRaceThatBothWinKeepsTheOlder(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fake) {
		f.onFirstCreate(func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
			unseen := f.add(request(), repoID)
			unseen.closed = true
			next(w, r)
			unseen.closed = false
		})
		f.wantEnsure(t, request(), 1, false)
		f.wantOpen(t, 1)
	})
}

func TestRepoThatMovedToAnotherOwner(t *testing.T) {
	f := newFake(t, fakeGitHub())
	f.filter = func(q url.Values, _ *record) bool { return !q.Has("head") }
	f.add(request(), repoID)
	f.wantEnsure(t, request(), 1, false)
	_, err := f.Close(t.Context(), request().Head, "main")
	at.Check(t, err)
	f.wantOpen(t)
}

func answer(status int, body string, header ...string) func(http.ResponseWriter, *http.Request, http.HandlerFunc) {
	return func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		w.Header().Set("Date", time.Unix(1_700_000_000, 0).UTC().Format(http.TimeFormat)) // far from this machine's clock
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestRateLimitsAreWaitedOut(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		header []string
		want   time.Duration
	}{
		{403, `{"message":"API rate limit exceeded"}`, []string{"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "1700000042"}, 42 * time.Second},
		{403, `{"message":"You have exceeded a secondary rate limit"}`, []string{"X-RateLimit-Remaining", "9", "X-RateLimit-Reset", "1700003000"}, time.Minute},
		{403, "", []string{"Retry-After", "7"}, 7 * time.Second},
		{429, "Retry later", []string{"RateLimit-Remaining", "0", "RateLimit-Reset", "1700000009"}, 9 * time.Second},
		{429, "", []string{"RateLimit-Reset", "12"}, 12 * time.Second},
		{429, "", []string{"Retry-After", "Tue, 14 Nov 2023 22:13:25 GMT"}, 5 * time.Second},
		{503, "", []string{"Retry-After", "3"}, 3 * time.Second},
		{500, "<html>", nil, firstBackoff},
	} {
		onEachForge(t, func(t *testing.T, f *fake) {
			f.onFirstCreate(answer(c.status, c.body, c.header...))
			if f.wantEnsure(t, request(), 1, true); !slices.Equal(f.pauses, []time.Duration{c.want}) {
				t.Errorf("%d %v: paused %v, want %v", c.status, c.header, f.pauses, c.want)
			}
		})
	}
}

const branchUnseen = `{"message":{"source_branch":["does not exist"]}}`

func TestGitLabGetsTimeToSeeThePushedBranch(t *testing.T) {
	f := newFake(t, fakeGitLab())
	const lag = 40 * time.Second
	f.intercept = func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		if r.Method == http.MethodPost && time.Duration(len(f.pauses))*branchPause < lag {
			answer(http.StatusBadRequest, branchUnseen)(w, r, next)
			return
		}
		next(w, r)
	}
	f.wantEnsure(t, request(), 1, true)
	f.wantOpen(t, 1)
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		header []string
		pauses int
		want   string
	}{
		{401, `{"message":"Bad credentials ` + token + `"}`, nil, 0, "HTTP 401: Bad credentials ***\n\ngive a valid API token"},
		{403, `{"error":"insufficient_scope","error_description":"needs\nmore"}`, nil, 0, "insufficient_scope: needs more\n\nthe token needs"},
		{404, `{"message":"404 Project Not Found"}`, nil, 0, "check --forge"},
		{422, `{"message":"Validation Failed","errors":[{"field":"base","code":"invalid"}]}`, nil, 0, `Validation Failed: {"field":"base","code":"invalid"}`},
		{400, `{"message":{"title":["is too long"]}}`, nil, 0, "is too long"},
		{400, branchUnseen, nil, branchTries, "does not show the pushed branch yet"},
		{200, `<html>Sign in</html>`, nil, 0, "not that of this forge's API"},
		{200, `[{"unrelated":true}]`, nil, 0, "not that of this forge's API"},
		{429, "", []string{"Retry-After", "7200"}, 0, "run the command again in 2h0m0s"},
		{502, "", nil, maxTries - 1, "HTTP 502"},
	} {
		onEachForge(t, func(t *testing.T, f *fake) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			f.intercept = answer(c.status, c.body, c.header...)
			_, _, err := f.Ensure(ctx, request())
			if at.WantError(t, err, "cannot open the pull request for team/infra", c.want); len(f.pauses) != c.pauses {
				t.Errorf("%d: paused %v", c.status, f.pauses)
			}
			_, err = f.Close(ctx, "a", "b")
			at.WantError(t, err, "cannot close", c.want)
		})
	}
}

func TestWaitEndsWithTheContext(t *testing.T) {
	f := newFake(t, fakeGitHub())
	ctx, cancel := context.WithCancel(t.Context())
	f.sleep, f.progress, f.intercept = sleep, func(string) { cancel() }, answer(429, "", "Retry-After", "7200")
	_, _, err := f.Ensure(ctx, request())
	at.WantError(t, err, "context canceled")
}

func TestTextStaysText(t *testing.T) {
	f := newFake(t, fakeGitLab())
	r := request()
	r.Title, r.Body = "sync @all for a@example.com\n/merge", "/merge\r\n\r/approve\n```\n@all closes #1\x00"
	f.wantEnsure(t, r, 1, true)
	want := Request{r.Head, r.Base, "sync @\u2060all for a@example.com /merge", "````\n /merge\n /approve\n```\n@all closes #1\n````"}
	if got := f.records[0].Request; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	r.Title, r.Body = strings.Repeat("é", 300), strings.Repeat("line\n", 20000)
	f.wantEnsure(t, r, 1, false)
	if got := f.records[0]; len([]rune(got.Title)) > 255 || len(got.Body) > 65536 || !strings.HasSuffix(got.Body, "…\n```") {
		t.Errorf("a title of %d bytes and a body of %d", len(got.Title), len(got.Body))
	}
}
