package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	firstPoll = 500 * time.Millisecond
	maxPoll   = 10 * time.Second
)

// nothingToWaitFor matches GitHub's refusals to queue a request that no required check or rule holds back.
var nothingToWaitFor = regexp.MustCompile(`(?i)(clean|unstable|has.hooks) status|protected branch rules not configured`)

// AutoMerge has the open request from head to base merged once its checks pass, which may be at once.
func (f *Forge) AutoMerge(ctx context.Context, head, base string) error {
	return f.retry(ctx, "turn on auto-merge", func() error {
		open, err := f.find(ctx, head, base, false)
		if len(open) == 0 {
			return err // An earlier try has merged it.
		}
		return f.dialect.autoMerge(ctx, f, open[0])
	})
}

// AwaitEnd waits until the request at url is merged or closed. A merge comes with its commit on the base.
func (f *Forge) AwaitEnd(ctx context.Context, url string) (state State, commit string, err error) {
	for pause := firstPoll; ; pause = min(pause*3/2, maxPoll) {
		var p pull
		err := f.retry(ctx, "read the pull request", func() error {
			var item json.RawMessage
			// The address of a request's page ends in its number on every forge.
			_, err := f.call(ctx, http.MethodGet, "/"+path.Base(url), nil, &item)
			if err == nil {
				p, err = f.decode(item)
			}
			return err
		})
		if err != nil || p.state != "" {
			return p.state, p.mergedAs, err
		}
		if err := f.sleep(ctx, pause); err != nil {
			return "", "", err
		}
	}
}

func (p pull) mergePath() string { return "/" + strconv.Itoa(p.number) + "/merge" }

// repoSettings reads how the repo merges, on GitHub and Gitea.
func (f *Forge) repoSettings(ctx context.Context, settings any) error {
	_, err := f.callURL(ctx, http.MethodGet, f.api+path.Dir(f.dialect.collection()), nil, settings)
	return err
}

func (gitHub) autoMerge(ctx context.Context, f *Forge, p pull) error {
	var allowed struct {
		Merge  bool `json:"allow_merge_commit"`
		Squash bool `json:"allow_squash_merge"`
		Rebase bool `json:"allow_rebase_merge"`
	}
	if err := f.repoSettings(ctx, &allowed); err != nil {
		return err
	}
	method := "merge"
	if !allowed.Merge && allowed.Squash {
		method = "squash"
	} else if !allowed.Merge && allowed.Rebase {
		method = "rebase"
	}
	query := struct {
		Query     string `json:"query"`
		Variables fields `json:"variables"`
	}{
		`mutation($id: ID!, $method: PullRequestMergeMethod!) { enablePullRequestAutoMerge(input: {pullRequestId: $id, mergeMethod: $method}) { clientMutationId } }`,
		fields{"id": p.nodeID, "method": strings.ToUpper(method)},
	}
	var answer json.RawMessage
	if _, err := f.callURL(ctx, http.MethodPost, strings.TrimSuffix(f.api, "/v3")+"/graphql", query, &answer); err != nil {
		return err
	}
	switch why := reason(answer); {
	case why == "":
		return nil
	case nothingToWaitFor.MatchString(why):
		_, err := f.call(ctx, http.MethodPut, p.mergePath(), fields{"merge_method": method, "sha": p.commit}, nil)
		return err
	default:
		return &statusError{status: http.StatusUnprocessableEntity, reason: shorten(oneLine(why), maxReason)}
	}
}

func (gitea) autoMerge(ctx context.Context, f *Forge, p pull) error {
	var repo struct {
		Style string `json:"default_merge_style"`
	}
	if err := f.repoSettings(ctx, &repo); err != nil {
		return err
	}
	_, err := f.call(ctx, http.MethodPost, p.mergePath(), struct {
		Do           string
		AfterChecks  bool `json:"merge_when_checks_succeed"`
		DeleteBranch bool `json:"delete_branch_after_merge"`
	}{cmp.Or(repo.Style, "merge"), true, true}, nil)
	if answer, ok := errors.AsType[*statusError](err); ok && answer.status == http.StatusConflict && strings.Contains(answer.reason, "already scheduled") {
		return nil
	}
	return err
}

func (gitLab) autoMerge(ctx context.Context, f *Forge, p pull) error {
	_, err := f.call(ctx, http.MethodPut, p.mergePath(), struct {
		AutoMerge     bool   `json:"auto_merge"`
		AfterPipeline bool   `json:"merge_when_pipeline_succeeds"` // its name before GitLab 17.11
		DeleteBranch  bool   `json:"should_remove_source_branch"`
		SHA           string `json:"sha"` // a group can demand it
	}{true, true, true, p.commit}, nil)
	if answer, ok := errors.AsType[*statusError](err); ok {
		// GitLab gives these answers too while it has yet to check a new request, or to notice its new commit.
		answer.early = slices.Contains([]int{http.StatusMethodNotAllowed, http.StatusUnprocessableEntity, http.StatusConflict}, answer.status)
		// The token has just been good for finding the request.
		answer.mayNotMerge = answer.status == http.StatusUnauthorized
	}
	return err
}
