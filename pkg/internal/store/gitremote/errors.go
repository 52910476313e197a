package gitremote

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/retryafter"
	"portctl/pkg/internal/store/transport"
)

// Transient is a failure that another try may not meet.
type Transient struct {
	// After is how long the server asked to be left alone, or 0.
	After time.Duration

	cause *fault.Error
}

func (t *Transient) Error() string { return t.cause.Error() }

func (t *Transient) Unwrap() error { return t.cause }

const hintRetry = "check the network and the server, and run this again"

var (
	errStalled    = errors.New("the server stopped answering")
	errIncomplete = errors.New("the server left out objects that were asked for")
)

// statusError is an HTTP answer other than 200.
type statusError struct {
	code          int
	retryAfter    time.Duration
	hasRetryAfter bool
	text          string
}

func newStatusError(resp *http.Response) *statusError {
	e := &statusError{code: resp.StatusCode, hasRetryAfter: resp.Header.Get("Retry-After") != ""}
	e.retryAfter, _ = retryafter.Parse(resp.Header)
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/plain") {
		text, _ := io.ReadAll(io.LimitReader(resp.Body, 2<<10))
		e.text = string(text)
	}
	return e
}

func (e *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.code, http.StatusText(e.code)))
}

func (e *statusError) temporary() bool {
	switch e.code {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return false
	}
	return e.code >= 500
}

// notActedOn reports whether the request was not acted on. A bare 503 does not say so: some
// proxies send it when they lose the server halfway.
func (e *statusError) notActedOn() bool {
	return e.code >= 300 && e.code < 500 || e.code == http.StatusServiceUnavailable && e.hasRetryAfter
}

// explain turns the error of an exchange into one for users, and marks it if it is transient.
func (r *Remote) explain(err error) error {
	if status, ok := errors.AsType[*statusError](err); ok {
		cause := fault.New(fault.Failed, "%s answered %w", r.link, status).WithDetails(r.link.Quote(status.text)...)
		if status.temporary() {
			return &Transient{After: status.retryAfter, cause: cause.WithHint(hintRetry)}
		}
		return cause.WithHint("check --repo, and any proxy or limit in front of the server")
	}
	if said, ok := errors.AsType[*serverError](err); ok {
		return fault.New(fault.Failed, "%s %w", r.link, hiddenText{said}).WithDetails(r.link.Quote(said.text)...).
			WithHint("see whether `git clone` works with this URL and these credentials")
	}
	if errors.Is(err, errNotGit) {
		return fault.New(fault.Failed, "%s does not answer as a git server", r.link).
			WithHint("check --repo; over SSH, see that the remote shell prints nothing at login")
	}
	cause, known := errors.AsType[*fault.Error](err)
	if known && !transport.Temporary(err) {
		return err
	}
	if !known {
		cause = fault.New(fault.Failed, "cannot talk to %s: %s", r.link, r.link.Redact(err.Error())).WithHint(hintRetry)
	}
	return &Transient{cause: cause}
}

// hiddenText keeps a server's own words out of a one-line message.
type hiddenText struct{ error }

func (hiddenText) Error() string { return "reported an error" }

func (q hiddenText) Unwrap() error { return q.error }
