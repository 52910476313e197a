// Package forge keeps one pull request open for a branch, on GitHub, GitLab, Gitea or Forgejo.
package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"portctl/pkg/internal/fault"
)

// maxPages ends the search on a server that never stops offering a next page.
const maxPages = 1000

// Config says where the repo is, and how to reach its API.
type Config struct {
	// Kind (github, gitlab, gitea or forgejo) and APIURL may be "" where the remote tells.
	Kind, APIURL string
	// Scheme, Host and Path are those of the git remote.
	Scheme, Host, Path string
	Token              string
	Client             func(apiURL string) (*http.Client, error)
	// Progress hears what is being waited for. It may be nil.
	Progress func(text string)
}

// Request is a pull request from one branch of the repo to another. Title and Body are plain text.
type Request struct{ Head, Base, Title, Body string }

// Forge is the pull requests of one repo.
type Forge struct {
	dialect dialect
	place
	token    string
	client   *http.Client
	progress func(text string)
	sleep    func(context.Context, time.Duration) error
}

// pull is an existing request.
type pull struct {
	number int
	url    string
	Request
	// fromFork is set where Head is a branch of another repo.
	fromFork bool
	// state is "" while it is open.
	state          State
	updated, ended time.Time
	// commit is the tip of Head, and mergedAs what a merge made of it.
	commit, mergedAs string
	// nodeID names it in GitHub's GraphQL API.
	nodeID string
}

// New finds the repo's API. It uses no network.
func New(c Config) (*Forge, error) {
	at, err := locate(c)
	if err != nil {
		return nil, err
	}
	if c.Token == "" {
		return nil, fault.New(fault.Usage, "a pull request needs a token for %s", at.api).
			WithHint("give one with --token-file or PORTCTL_TOKEN; --push-branch without --pr needs none")
	}
	client, err := c.Client(at.api)
	if err != nil {
		return nil, err
	}
	return &Forge{dialect: at.kind.dialect(at.repo), place: at, token: c.Token, client: client, progress: c.Progress, sleep: sleep}, nil
}

// Ensure opens a request, or gives the open one for these branches this title and body.
func (f *Forge) Ensure(ctx context.Context, r Request) (url string, created bool, err error) {
	r.Title, r.Body = plainTitle(r.Title), plainBody(r.Body)
	var p pull
	exists := false
	// Every try looks first, since a create whose answer was lost may have worked.
	err = f.retry(ctx, "open the pull request", func() error {
		open, err := f.find(ctx, r.Head, r.Base, exists)
		if err != nil {
			return err
		}
		if len(open) > 0 {
			p = open[0]
			return f.update(ctx, p, r)
		}
		p, err = f.create(ctx, r)
		answer, answered := errors.AsType[*statusError](err)
		exists = answered && answer.duplicate()
		created = created || !answered || answer.status >= http.StatusInternalServerError
		return err
	})
	if err != nil {
		return "", false, err
	}
	if created {
		p, created = f.keepOldest(ctx, p, r)
	}
	return p.url, created, nil
}

// keepOldest keeps the oldest request where two creates at once both worked, as they can on
// Gitea and GitLab. Its own failure is no reason to hide the request that was opened.
func (f *Forge) keepOldest(ctx context.Context, mine pull, r Request) (kept pull, isMine bool) {
	open, _ := f.find(ctx, r.Head, r.Base, false)
	if len(open) > 0 && open[0].number < mine.number && f.edit(ctx, mine, f.dialect.closeFields()) == nil {
		return open[0], false
	}
	return mine, true
}

// Update gives the open request for these branches, if there is one, this title and body.
func (f *Forge) Update(ctx context.Context, r Request) error {
	r.Title, r.Body = plainTitle(r.Title), plainBody(r.Body)
	return f.retry(ctx, "update the pull request", func() error {
		open, err := f.find(ctx, r.Head, r.Base, false)
		if len(open) == 0 {
			return err
		}
		return f.update(ctx, open[0], r)
	})
}

// Close closes the open request from head to base. Its URL is "" where there was none.
func (f *Forge) Close(ctx context.Context, head, base string) (url string, err error) {
	err = f.retry(ctx, "close the pull request", func() error {
		open, err := f.find(ctx, head, base, true)
		for _, p := range open {
			url = cmp.Or(url, p.url)
			if err := f.edit(ctx, p, f.dialect.closeFields()); err != nil {
				return err
			}
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return url, nil
}

// find returns the open requests from head to base, oldest first. A wide search does without the
// server's filter on head, which misses a request after the repo has moved to another owner.
func (f *Forge) find(ctx context.Context, head, base string, wide bool) ([]pull, error) {
	var found []pull
	err := f.list(ctx, f.dialect.query(head, base, wide), maxPages, func(p pull) bool {
		if p.Head == head && p.Base == base && !p.fromFork {
			found = append(found, p)
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(found, func(a, b pull) int { return a.number - b.number })
	return found, nil
}

// list hands each request to visit, until that returns false or the pages end.
func (f *Forge) list(ctx context.Context, query url.Values, pages int, visit func(pull) bool) error {
	for page, more := 1, true; more && page <= pages; page++ {
		// Counting pages, and not following the server's links, keeps the token on this host.
		query.Set("page", strconv.Itoa(page))
		var items []json.RawMessage
		header, err := f.call(ctx, http.MethodGet, "?"+query.Encode(), nil, &items)
		if err != nil {
			return err
		}
		for _, item := range items {
			if p, err := f.decode(item); err != nil || !visit(p) {
				return err
			}
		}
		more = len(items) > 0 && (header.Get("X-Next-Page") != "" || strings.Contains(strings.Join(header.Values("Link"), ","), `rel="next"`))
	}
	return nil
}

func (f *Forge) create(ctx context.Context, r Request) (pull, error) {
	var item json.RawMessage
	if _, err := f.call(ctx, http.MethodPost, "", f.dialect.createFields(r), &item); err != nil {
		return pull{}, err
	}
	return f.decode(item)
}

func (f *Forge) update(ctx context.Context, p pull, r Request) error {
	if p.Title == r.Title && strings.TrimSpace(p.Body) == r.Body {
		return nil
	}
	return f.edit(ctx, p, f.dialect.updateFields(r))
}

func (f *Forge) edit(ctx context.Context, p pull, change fields) error {
	_, err := f.call(ctx, f.dialect.editMethod(), "/"+strconv.Itoa(p.number), change, new(json.RawMessage))
	return err
}

func (f *Forge) decode(item json.RawMessage) (pull, error) {
	p, err := f.dialect.decode(item)
	if err != nil || p.number <= 0 || p.url == "" || strings.ContainsFunc(p.url, isUnprintable) {
		return pull{}, errNotAPI
	}
	return p, nil
}
