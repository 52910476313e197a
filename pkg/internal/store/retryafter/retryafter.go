// Package retryafter reads how long an HTTP server asks a client to wait.
package retryafter

import (
	"net/http"
	"strconv"
	"time"
)

// Parse returns the wait that a response's Retry-After header names, in seconds or as a date.
func Parse(header http.Header) (wait time.Duration, ok bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return max(0, time.Duration(seconds)*time.Second), true
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(0, date.Sub(Now(header))), true
	}
	return 0, false
}

// Now returns the time of a response by the server's clock, which its other dates count from.
func Now(header http.Header) time.Time {
	if now, err := http.ParseTime(header.Get("Date")); err == nil {
		return now
	}
	return time.Now()
}
