package retryafter

import (
	"net/http"
	"testing"
	"time"
)

func TestParseTakesSecondsOrADate(t *testing.T) {
	const past = "Thu, 01 Jan 1970 00:00:00 GMT"
	for _, c := range []struct {
		value, date string
		want        time.Duration
		ok          bool
	}{
		{"120", "", 2 * time.Minute, true},
		{"-1", "", 0, true},
		{"", "", 0, false},
		{"soon", "", 0, false},
		{past, "", 0, true},
		{time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), "", time.Hour, true},
		{"Thu, 01 Jan 1970 00:05:00 GMT", past, 5 * time.Minute, true},
	} {
		got, ok := Parse(http.Header{"Retry-After": {c.value}, "Date": {c.date}})
		if got.Round(time.Minute) != c.want || ok != c.ok {
			t.Errorf("%q at %q gives %s, %t", c.value, c.date, got, ok)
		}
	}
}
