package httpapi

import (
	"fmt"
	"net/http"

	"portctl/pkg/internal/fault"
)

// failure is an answer other than 200. Only a 504 leaves open whether the request was applied.
type failure struct {
	status       int
	reason, hint string
}

const hintRetry = "this request was not applied; send it again"

func (f *failure) send(w http.ResponseWriter) {
	switch f.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="portctl"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	http.Error(w, f.reason+"\nhint: "+f.hint, f.status)
}

// ofRequest is the refusal of one request by the verbs, whose hints are written for the command line.
func ofRequest(err error) *failure {
	f := fault.From(err)
	status := http.StatusConflict
	switch f.Kind {
	case fault.Usage:
		status = http.StatusBadRequest
	case fault.NotFound:
		status = http.StatusNotFound
	case fault.Refused:
	default:
		return ofRepo(err)
	}
	return &failure{status, f.Error(), "on the command line: " + f.Hint}
}

// ofRepo is a failure that is not the client's, for a request that was certainly not applied.
func ofRepo(err error) *failure {
	f := fault.From(err)
	switch f.Kind {
	case fault.Unknown:
		return &failure{http.StatusServiceUnavailable, "git has not answered a push of other requests", hintRetry}
	case fault.Failed:
		return &failure{http.StatusServiceUnavailable, f.Error(), hintRetry}
	}
	return &failure{http.StatusInternalServerError, f.Error(), "for the server's operator: " + f.Hint}
}

func inDoubt(err error) *failure {
	return &failure{http.StatusGatewayTimeout, err.Error(),
		"this request may have been applied; it is safe to send it again, and a reservation that nobody learned of expires"}
}

func queueFull(limit int) *failure {
	return &failure{http.StatusTooManyRequests, fmt.Sprintf("the queue is full: it holds %d", limit), hintRetry}
}

func stopping() *failure {
	return &failure{http.StatusServiceUnavailable, "the server is stopping", hintRetry}
}

func hungUp() *failure {
	return &failure{http.StatusServiceUnavailable, "the client closed its connection", hintRetry}
}

func waitedTooLong() *failure {
	return &failure{http.StatusServiceUnavailable, "timed out in the queue: git is slow or down", hintRetry}
}
