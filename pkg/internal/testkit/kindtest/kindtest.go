// Package kindtest is the contract that each kind of ingress passes, under each deployer.
// Only tests use it, and they must be in the kind's _test package.
package kindtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/fault"
)

// Namespace is where the ingress is deployed. Each of a subject's manifests names it.
const Namespace = "edge"

// Subject is a sound ingress behind a LoadBalancer Service: a chart with values, manifests, or both.
type Subject struct {
	// Kind and Name are as `ingresses` shows them. A release gets that name.
	Kind, Name string
	// Chart, Version and Repository say where a release comes from. Values must not be empty then.
	Chart, Version, Repository, Values string
	// Manifests are deployed as they are, beside the release if there is one.
	Manifests string
	// Has lists the mappings that it starts with, as "tcp 2222 edge/git:22". It leaves 5000 to 5999 free.
	Has []string
	// IP is set for the kind that has no ingress until it is asked for one. Every write then asks for that address.
	IP string
}

// Run holds the subject to the contract, with its files saved in each usual way.
func Run(t *testing.T, s Subject) {
	t.Helper()
	encodings := map[string]func(string) string{
		"plain": func(text string) string { return text },
		"crlf":  func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"bom":   func(text string) string { return "\ufeff" + text },
	}
	for _, l := range s.layouts() {
		for name, encode := range encodings {
			t.Run(l.name+"/"+name, func(t *testing.T) {
				files := maps.Clone(l.files)
				for file, text := range files {
					files[file] = encode(text)
				}
				r := newRepo(t, files)
				r.ip = s.IP
				s.contract(r)
			})
		}
	}
}

func (s Subject) contract(r *repo) {
	start := maps.Clone(r.files)
	has := func(more ...string) {
		r.t.Helper()
		r.requireListed(slices.Concat(s.Has, more))
		r.requireClean()
		r.requireSavedAs(start)
	}
	r.requireFoundOnce(s.Kind, s.Name)
	has()

	r.changes(mapping("tcp 5432 db/postgres:5432"))
	has("tcp 5432 db/postgres:5432")
	r.changesNothing(mapping("tcp 5432 db/postgres:5432"))
	r.refuses(fault.Refused, mapping("tcp 5432 db/postgres:5433"))
	for _, existing := range s.Has {
		r.changesNothing(mapping(existing))
	}

	// The second target is in another namespace, so a route has to move.
	for _, line := range []string{"tcp 5432 db/postgres:5433", "tcp 5432 dns/coredns:853"} {
		replacement := mapping(line)
		replacement.Replace = true
		r.changes(replacement)
		has(line)
	}
	r.changes(unmapping("tcp 5432"))
	has()
	r.requireRestored(start)

	reserved := r.changes(reservation()).Ports[0]
	held := fmt.Sprintf("udp %d dns/coredns:53", reserved.Port)
	claim := mapping(held)
	r.refuses(fault.Refused, claim)
	claim.Secret = reserved.Secret
	r.changes(claim)
	has(held)

	r.owner = "team"
	r.changes(syncing("tcp 5001 db/postgres:5432", "udp 5053 dns/coredns:53"))
	has(held, "tcp 5001 db/postgres:5432", "udp 5053 dns/coredns:53")
	r.requireBalanced(held, "tcp 5001", "udp 5053")
	r.changesNothing(syncing("tcp 5001 db/postgres:5432", "udp 5053 dns/coredns:53"))
	r.changes(syncing("tcp 5001 db/postgres:5433", "tcp 5002 db/postgres:5432"))
	has(held, "tcp 5001 db/postgres:5433", "tcp 5002 db/postgres:5432")
	r.changes(syncing())
	r.owner = ""

	r.changes(unmapping(held))
	r.refuses(fault.NotFound, unmapping(held))
	has()
	r.requireRestored(start)
	r.requireFoundOnce(s.Kind, s.Name)
}
