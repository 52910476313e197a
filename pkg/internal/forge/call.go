package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const (
	maxAnswer = 64 << 20
	maxReason = 300
)

var errNotAPI = errors.New("the answer is not that of this forge's API")

// statusError is an answer other than success.
type statusError struct {
	status int
	header http.Header
	// reason is the server's own words, fit to print.
	reason string
	// early marks an answer that may only mean that the call came too soon.
	early bool
	// mayNotMerge marks an answer that refuses the merge to a valid token.
	mayNotMerge bool
}

func (e *statusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", e.status, e.reason), ": ")
}

// duplicate reports whether a create failed because the request is there already.
func (e *statusError) duplicate() bool {
	return (e.status == http.StatusConflict || e.status == http.StatusUnprocessableEntity) && strings.Contains(e.reason, "already exists")
}

// branchUnseen reports whether GitLab has yet to learn of the branch that was just pushed.
func (e *statusError) branchUnseen() bool {
	return e.status == http.StatusBadRequest && strings.Contains(e.reason, "source_branch") && strings.Contains(e.reason, "does not exist")
}

// stillChecking reports whether the forge has yet to find out if a request can be merged.
func (e *statusError) stillChecking() bool {
	return e.early || e.status == http.StatusMethodNotAllowed && strings.Contains(e.reason, "try again later")
}

// call makes one exchange with the repo's collection of requests.
func (f *Forge) call(ctx context.Context, method, suffix string, send, answer any) (http.Header, error) {
	return f.callURL(ctx, method, f.api+f.dialect.collection()+suffix, send, answer)
}

// callURL makes one exchange with the API. With a nil answer the body does not matter.
func (f *Forge) callURL(ctx context.Context, method, url string, send, answer any) (http.Header, error) {
	var body bytes.Buffer
	if send != nil {
		if err := json.NewEncoder(&body).Encode(send); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, url, &body)
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}, "User-Agent": {"portctl"}}
	f.dialect.authorize(req.Header, f.token)
	resp, err := f.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	switch {
	case resp.StatusCode >= http.StatusMultipleChoices:
		return nil, &statusError{status: resp.StatusCode, header: resp.Header, reason: shorten(f.redact(oneLine(reason(data))), maxReason)}
	case err != nil:
		return nil, err
	case answer != nil && json.Unmarshal(data, answer) != nil:
		return nil, errNotAPI
	}
	return resp.Header, nil
}

func (f *Forge) redact(text string) string { return strings.ReplaceAll(text, f.token, "***") }

// reason gathers the words of an error's body. GitLab's message may be a string, a list or an object.
func reason(data []byte) string {
	var body struct {
		Message, Error json.RawMessage
		Description    json.RawMessage `json:"error_description"`
		Errors         []json.RawMessage
	}
	if json.Unmarshal(data, &body) != nil {
		return ""
	}
	var parts []string
	for _, raw := range append([]json.RawMessage{body.Message, body.Error, body.Description}, body.Errors...) {
		if text := messageText(raw); text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, ": ")
}

func messageText(raw json.RawMessage) string {
	var (
		text   string
		list   []string
		object struct{ Message string }
	)
	switch {
	case json.Unmarshal(raw, &text) == nil:
		return text
	case json.Unmarshal(raw, &list) == nil:
		return strings.Join(list, "; ")
	case json.Unmarshal(raw, &object) == nil && object.Message != "":
		return object.Message
	}
	return string(raw)
}
