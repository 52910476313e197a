package forge

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
)

// fields is the JSON body of a call.
type fields map[string]string

// dialect is how one API spells the same few calls.
type dialect interface {
	// collection is the path of the repo's requests, below the API's root.
	collection() string
	authorize(header http.Header, token string)
	query(head, base string, wide bool) url.Values
	createFields(Request) fields
	updateFields(Request) fields
	closeFields() fields
	editMethod() string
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
}

func (g gitHub) query(head, base string, wide bool) url.Values {
	query := url.Values{"state": {"open"}, "base": {base}, "per_page": {"100"}}
	if owner, _, _ := strings.Cut(g.repo, "/"); !wide {
		query.Set("head", owner+":"+head)
	}
	return query
}

func (gitHub) createFields(r Request) fields {
	return fields{"head": r.Head, "base": r.Base, "title": r.Title, "body": r.Body}
}

func (gitHub) updateFields(r Request) fields { return fields{"title": r.Title, "body": r.Body} }
func (gitHub) closeFields() fields           { return fields{"state": "closed"} }
func (gitHub) editMethod() string            { return http.MethodPatch }

func (gitHub) decode(item json.RawMessage) (pull, error) {
	type branch struct {
		Ref  string
		Repo struct{ ID int64 } // null for a deleted fork
	}
	var p struct {
		Number      int
		URL         string `json:"html_url"`
		Title, Body string
		Head, Base  branch
	}
	err := json.Unmarshal(item, &p)
	return pull{p.Number, p.URL, Request{p.Head.Ref, p.Base.Ref, p.Title, p.Body}, p.Head.Repo != p.Base.Repo}, err
}

// gitea, and so Forgejo, follows GitHub but has no filter on the head branch.
type gitea struct{ gitHub }

func (gitea) authorize(header http.Header, token string) { header.Set("Authorization", "token "+token) }

func (gitea) query(_, base string, _ bool) url.Values {
	return url.Values{"state": {"open"}, "base_branch": {base}, "limit": {"50"}}
}

type gitLab struct{ project string }

func (g gitLab) collection() string {
	return "/projects/" + url.PathEscape(g.project) + "/merge_requests"
}

func (gitLab) authorize(header http.Header, token string) {
	header.Set("Authorization", "Bearer "+token)
}

func (gitLab) query(head, base string, _ bool) url.Values {
	return url.Values{"state": {"opened"}, "source_branch": {head}, "target_branch": {base}, "per_page": {"100"}}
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
	}
	err := json.Unmarshal(item, &p)
	return pull{p.IID, p.URL, Request{p.Source, p.Target, p.Title, p.Description}, p.SourceProject != p.TargetProject}, err
}
