package forge

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/retryafter"
)

const (
	maxTries     = 6
	firstBackoff = 500 * time.Millisecond
	// limitPause is what GitHub asks for where a rate limit names no time.
	limitPause = time.Minute
	// A pushed branch gets a minute to show in the API, and to be checked for conflicts.
	branchPause = 2 * time.Second
	branchTries = 30
)

// retry runs step until it works, fails for good, or would have to wait beyond ctx's deadline.
func (f *Forge) retry(ctx context.Context, what string, step func() error) error {
	for try, branchTry := 1, 0; ; {
		err := step()
		if err == nil {
			return nil
		}
		pause, again := pauseAfter(err, firstBackoff<<(try-1))
		if answer, ok := errors.AsType[*statusError](err); ok && (answer.branchUnseen() || answer.stillChecking()) {
			branchTry++
			pause, again = branchPause, branchTry <= branchTries
		} else {
			try++
		}
		deadline, hasDeadline := ctx.Deadline()
		if !again || try > maxTries || ctx.Err() != nil || hasDeadline && time.Until(deadline) < pause {
			return f.explain(what, err)
		}
		if f.progress != nil {
			f.progress(fmt.Sprintf("waiting %s for %s's API", pause, f.kind))
		}
		if err := f.sleep(ctx, pause); err != nil {
			return f.explain(what, err)
		}
	}
}

func pauseAfter(err error, backoff time.Duration) (pause time.Duration, again bool) {
	if answer, ok := errors.AsType[*statusError](err); ok {
		if pause, ok := answer.askedPause(); ok {
			return pause, true
		}
		return backoff, answer.duplicate() || answer.status >= http.StatusInternalServerError || answer.status == http.StatusRequestTimeout
	}
	dns, isDNS := errors.AsType[*net.DNSError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, explained := errors.AsType[*fault.Error](err)
	permanent := isDNS && dns.IsNotFound || badCertificate || explained || errors.Is(err, errNotAPI) || errors.Is(err, http.ErrSchemeMismatch)
	return backoff, !permanent
}

func (e *statusError) rateLimited() bool {
	return e.status == http.StatusTooManyRequests || e.status == http.StatusForbidden &&
		(e.header.Get("Retry-After") != "" || e.header.Get("X-RateLimit-Remaining") == "0" || strings.Contains(strings.ToLower(e.reason), "rate limit"))
}

// askedPause returns how long the server wants to be left alone. Times count by its own clock.
func (e *statusError) askedPause() (time.Duration, bool) {
	if !e.rateLimited() && e.status != http.StatusServiceUnavailable {
		return 0, false
	}
	now := retryafter.Now(e.header)
	until := func(t time.Time) time.Duration { return max(t.Sub(now), time.Second).Round(time.Second) }
	if wait, ok := retryafter.Parse(e.header); ok {
		return until(now.Add(wait)), true
	}
	if !e.rateLimited() {
		return 0, false
	}
	for _, prefix := range []string{"X-RateLimit-", "RateLimit-"} {
		// With requests remaining, the reset is that of another limit than the one that was hit.
		remaining := e.header.Get(prefix + "Remaining")
		if reset, err := strconv.ParseInt(e.header.Get(prefix+"Reset"), 10, 64); err == nil && (remaining == "0" || remaining == "") {
			if reset < now.Unix()/2 {
				reset += now.Unix() // some gateways count seconds from now
			}
			return until(time.Unix(reset, 0)), true
		}
	}
	return limitPause, true
}

func (f *Forge) explain(what string, err error) error {
	return fault.New(fault.Failed, "cannot %s for %s on %s: %w", what, f.repo, f.api, redacted{err, f.redact(err.Error())}).WithHint("%s", f.hint(err))
}

// redacted keeps an error's chain under a message without the token.
type redacted struct {
	cause   error
	message string
}

func (r redacted) Error() string { return r.message }
func (r redacted) Unwrap() error { return r.cause }

func (f *Forge) hint(err error) string {
	const checkAPI = "check --forge, --api-url and the path in --repo"
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "for a private CA, give its certificate with --ca-file"
	}
	answer, ok := errors.AsType[*statusError](err)
	switch {
	case errors.Is(err, errNotAPI):
		return checkAPI
	case !ok:
		return "check the network and --api-url, then run the command again"
	case answer.rateLimited():
		pause, _ := answer.askedPause()
		return fmt.Sprintf("the API's rate limit is used up: run the command again in %s, or give it a longer --timeout", pause)
	case answer.branchUnseen():
		return "the API does not show the pushed branch yet: run the command again"
	case answer.mayNotMerge:
		return "the token's user may not merge into this branch: allow that in the branch's protection, or have somebody else merge"
	case answer.status == http.StatusUnauthorized:
		return "give a valid API token with --token-file or PORTCTL_TOKEN; a password does not do"
	case answer.status == http.StatusForbidden:
		return "the token needs " + f.kind.permission()
	case answer.status == http.StatusNotFound:
		return checkAPI + "; the token needs " + f.kind.permission()
	case answer.status < http.StatusBadRequest:
		return "the API has moved, and the token does not follow: name the current URL in --repo or --api-url"
	case answer.status >= http.StatusInternalServerError:
		return "run the command again when the forge is working again"
	}
	return "fix what the forge reports, then run the command again"
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
