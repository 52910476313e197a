package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Access says who may use the server.
type Access struct {
	// Token, if set, must come with every request but the probes.
	Token string
	// NoAuth says that the server is meant to be reached without one, under names that it cannot know.
	NoAuth bool
	// Hosts are further names under which a server without a token answers.
	Hosts []string
}

// admit returns nil for a request that may go on.
//
// A web page can point its own domain at this server, and then counts as the same origin (DNS
// rebinding). It cannot know the token, forge Host, or keep Origin out of a POST.
func (a Access) admit(r *http.Request) *failure {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	sameOrigin := origin == "" || strings.EqualFold(origin, "http://"+r.Host) || strings.EqualFold(origin, "https://"+r.Host)
	switch {
	case !sameOrigin, site != "" && site != "none" && site != "same-origin":
		return &failure{http.StatusForbidden, "requests from another origin are refused", "call the API from a program, not from a web page"}
	case a.Token != "" && !a.opens(r.Header.Get("Authorization")):
		return &failure{http.StatusUnauthorized, "the token is missing or wrong", "send the header Authorization: Bearer TOKEN"}
	case a.Token != "", a.knows(r.Host), a.NoAuth && r.Method == http.MethodPost && origin == "":
		return nil
	}
	return &failure{http.StatusForbidden, "this server does not answer under that host name",
		"use its IP address, or start it with --allow-host NAME or --api-token-file"}
}

// opens compares hashes, so that the time does not even tell the token's length.
func (a Access) opens(authorization string) bool {
	scheme, token, _ := strings.Cut(authorization, " ")
	given, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(a.Token))
	return subtle.ConstantTimeCompare(given[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

// knows reports a host that was allowed, or that nobody can register in the public DNS.
func (a Access) knows(host string) bool {
	name := hostName(host)
	if _, err := netip.ParseAddr(name); err == nil || !strings.Contains(name, ".") {
		return true
	}
	return slices.ContainsFunc([]string{".localhost", ".svc", ".cluster.local"}, func(end string) bool { return strings.HasSuffix(name, end) }) ||
		slices.ContainsFunc(a.Hosts, func(allowed string) bool { return hostName(allowed) == name })
}

func hostName(host string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
}
