package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// fields is the JSON body of a call.
type fields map[string]string

// dialect is how one API spells the same few calls.
type dialect interface {
	// collection is the path of the repo's requests, below the API's root.
	collection() string
	authorize(header http.Header, token string)
	query(head, base string, wide bool) url.Values
	// queryClosed lists the requests that have ended, and perhaps others, the last changed first.
	queryClosed(base string) url.Values
	createFields(Request) fields
	updateFields(Request) fields
	closeFields() fields
	editMethod() string
	autoMerge(ctx context.Context, f *Forge, p pull) error
	decode(json.RawMessage) (pull, error)
}

type gitHub struct{ repo string }

func (g gitHub) collection() string {
	owner, name, _ := strings.Cut(g.repo, "/")
	return "/repos/" + url.PathEscape(owner) + "/" + url.PathEscape(name) + "/pulls"
}

func (gitHub) authorize(header http.Header, token string) {
	header.Set("Authorization", "Bearer "+token)
	header.Set("Accept", "application/vnd.github+json")
	// Later versions no longer say which commit a merge made.
	header.Set("X-GitHub-Api-Version", "2022-11-28")
}

func (g gitHub) query(head, base string, wide bool) url.Values {
	query := url.Values{"state": {"open"}, "base": {base}, "per_page": {"100"}}
	if owner, _, _ := strings.Cut(g.repo, "/"); !wide {
		query.Set("head", owner+":"+head)
	}
	return query
}

func (gitHub) queryClosed(base string) url.Values {
	return url.Values{"state": {"closed"}, "base": {base}, "per_page": {"100"}, "sort": {"updated"}, "direction": {"desc"}}
}

func (gitHub) createFields(r Request) fields {
	return fields{"head": r.Head, "base": r.Base, "title": r.Title, "body": r.Body}
}

func (gitHub) updateFields(r Request) fields { return fields{"title": r.Title, "body": r.Body} }
func (gitHub) closeFields() fields           { return fields{"state": "closed"} }
func (gitHub) editMethod() string            { return http.MethodPatch }

func (gitHub) decode(item json.RawMessage) (pull, error) {
	type branch struct {
		Ref, SHA string
		Repo     struct{ ID int64 } // null for a deleted fork
	}
	var p struct {
		Number      int
		URL         string `json:"html_url"`
		Title, Body string
		Head, Base  branch
		State       string
		NodeID      string `json:"node_id"`
		MergedAs    string `json:"merge_commit_sha"`
		times
	}
	err := json.Unmarshal(item, &p)
	found := pull{
		number: p.Number, url: p.URL, Request: Request{p.Head.Ref, p.Base.Ref, p.Title, p.Body}, fromFork: p.Head.Repo != p.Base.Repo,
		commit: p.Head.SHA, mergedAs: p.MergedAs, nodeID: p.NodeID,
	}
	return p.of(found, p.State == "closed"), err
}

// times are named alike in every API.
type times struct {
	Updated time.Time `json:"updated_at"`
	Closed  time.Time `json:"closed_at"`
	Merged  time.Time `json:"merged_at"`
}

func (t times) of(p pull, ended bool) pull {
	switch p.updated = t.Updated; {
	case !ended:
	case t.Merged.IsZero():
		p.state, p.ended = Closed, t.Closed
	default:
		p.state, p.ended = Merged, t.Merged
	}
	return p
}

// gitea, and so Forgejo, follows GitHub but has no filter on the head branch.
type gitea struct{ gitHub }

func (gitea) authorize(header http.Header, token string) { header.Set("Authorization", "token "+token) }

func (gitea) query(_, base string, _ bool) url.Values {
	return url.Values{"state": {"open"}, "base_branch": {base}, "limit": {"50"}}
}

func (gitea) queryClosed(base string) url.Values {
	return url.Values{"state": {"closed"}, "base_branch": {base}, "limit": {"50"}, "sort": {"recentupdate"}}
}

type gitLab struct{ project string }

func (g gitLab) collection() string {
	return "/projects/" + url.PathEscape(g.project) + "/merge_requests"
}

func (gitLab) authorize(header http.Header, token string) {
	header.Set("Authorization", "Bearer "+token)
}

func (gitLab) query(head, base string, _ bool) url.Values {
	query := url.Values{"state": {"opened"}, "target_branch": {base}, "per_page": {"100"}}
	if head != "" {
		query.Set("source_branch", head)
	}
	return query
}

func (gitLab) queryClosed(base string) url.Values {
	return url.Values{"state": {"all"}, "target_branch": {base}, "per_page": {"100"}, "order_by": {"updated_at"}, "sort": {"desc"}}
}

func (gitLab) createFields(r Request) fields {
	return fields{"source_branch": r.Head, "target_branch": r.Base, "title": r.Title, "description": r.Body}
}

func (gitLab) updateFields(r Request) fields { return fields{"title": r.Title, "description": r.Body} }
func (gitLab) closeFields() fields           { return fields{"state_event": "close"} }
func (gitLab) editMethod() string            { return http.MethodPut }

func (gitLab) decode(item json.RawMessage) (pull, error) {
	var p struct {
		IID                int
		URL                string `json:"web_url"`
		Title, Description string
		Source             string `json:"source_branch"`
		Target             string `json:"target_branch"`
		SourceProject      int64  `json:"source_project_id"`
		TargetProject      int64  `json:"target_project_id"`
		State, SHA         string
		MergedAs           string `json:"merge_commit_sha"`
		SquashedAs         string `json:"squash_commit_sha"`
		times
	}
	err := json.Unmarshal(item, &p)
	found := pull{
		number: p.IID, url: p.URL, Request: Request{p.Source, p.Target, p.Title, p.Description}, fromFork: p.SourceProject != p.TargetProject,
		commit: p.SHA, mergedAs: cmp.Or(p.MergedAs, p.SquashedAs, p.SHA),
	}
	return p.of(found, p.State == "closed" || p.State == "merged"), err
}
