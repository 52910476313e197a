package kindtest

//nolint:depguard // only tests import this package, and they drive a kind from above
import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"portctl/pkg/internal/expose"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/rules/loadbalancer"
	"portctl/pkg/internal/testkit/layouts"
	"portctl/pkg/internal/workspace"
)

// repo is files in memory, on which commands run with no flags.
type repo struct {
	t     *testing.T
	files layouts.Files
	env   workspace.Env
	owner string
	// ip makes every write one with --via service and that --ip.
	ip string
}

func newRepo(t *testing.T, files layouts.Files) *repo {
	return &repo{t: t, files: files, env: workspace.Env{Now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Random: rand.NewChaCha8([32]byte{})}}
}

// want reads "tcp 5432 db/postgres:5432", where the target may be left out.
func want(line string) (w expose.Want) {
	var target string
	_, _ = fmt.Sscan(line, &w.Protocol, &w.Port, &target)
	w.Target, _ = ports.ParseTarget(target)
	return w
}

func mapping(line string) operation.Map {
	w := want(line)
	return operation.Map{Protocols: []ports.Protocol{w.Protocol}, Ports: ports.Single(w.Port), Targets: []ports.Target{w.Target}}
}

func unmapping(line string) operation.Unmap {
	w := want(line)
	return operation.Unmap{Protocols: []ports.Protocol{w.Protocol}, Ports: ports.Single(w.Port)}
}

func reservation() operation.Reserve { return operation.Reserve{} }

func syncing(lines ...string) operation.Sync {
	input := &expose.Input{}
	for _, line := range lines {
		input.Wants = append(input.Wants, want(line))
	}
	return operation.Sync{Input: input}
}

func (r *repo) fail(format string, args ...any) {
	r.t.Helper()
	r.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), r.files)
}

// write applies a verb, and returns its result and how many files it edited.
func (r *repo) write(verb operation.Verb) (operation.Result, int) {
	var where workspace.Where
	if r.ip != "" {
		where.Via = inventory.ViaService
	}
	request := operation.Request{Verb: verb, Guards: operation.Guards{Owner: r.owner}, Service: operation.ServiceOptions{IP: r.ip}}
	d, err := operation.Decide(r.t.Context(), r.files, where, r.env, request)
	if err != nil {
		return operation.Result{Err: err}, 0
	}
	for _, e := range d.Edits {
		if r.files[e.Path] = string(e.New); e.Deleted {
			delete(r.files, e.Path)
		}
	}
	return d.Results[0], len(d.Edits)
}

func (r *repo) changes(verb operation.Verb) operation.Result {
	r.t.Helper()
	result, edits := r.write(verb)
	if result.Err != nil || !result.Changed || edits == 0 {
		r.fail("%#v changed %d files, with the error %v", verb, edits, result.Err)
	}
	return result
}

func (r *repo) changesNothing(verb operation.Verb) {
	r.t.Helper()
	if result, edits := r.write(verb); result.Err != nil || result.Changed || edits > 0 {
		r.fail("%#v should change nothing, and changed %d files, with the error %v", verb, edits, result.Err)
	}
}

func (r *repo) refuses(kind fault.Kind, verb operation.Verb) {
	r.t.Helper()
	if result, edits := r.write(verb); result.Err == nil || fault.From(result.Err).Kind != kind || edits > 0 {
		r.fail("%#v should be refused, and changed %d files, with the error %v", verb, edits, result.Err)
	}
}

func (r *repo) requireFoundOnce(kind, name string) {
	r.t.Helper()
	found, unread, err := report.Ingresses(r.t.Context(), r.files, workspace.Where{}, r.env, operation.TryMaps)
	if r.ip != "" && err == nil && !slices.ContainsFunc(found, func(i report.Ingress) bool { return i.Name != r.ip }) {
		return
	}
	if err != nil || len(unread) > 0 || len(found) != 1 || found[0].Kind != kind || found[0].Name != name || !found[0].Writable {
		r.fail("want one writable %s called %s; found %+v, with %v unread and the error %v", kind, name, found, unread, err)
	}
}

// requireListed compares the rows that have a target, and requires that each names a place in the repo.
func (r *repo) requireListed(lines []string) {
	r.t.Helper()
	listing, err := report.ListAll(r.t.Context(), r.files, workspace.Where{}, r.env)
	var got []string
	for _, p := range listing.Ports {
		if p.Status == inventory.Mapped && p.Target != "" {
			got = append(got, fmt.Sprintf("%s %d %s", p.Protocol, p.Port, p.Target))
			if p.Line < 1 || p.Line > strings.Count(r.files[p.File], "\n") {
				r.fail("%+v is said to be written where there is no line", p)
			}
		}
	}
	if slices.Sort(got); err != nil || len(listing.Unread) > 0 || !slices.Equal(got, slices.Sorted(slices.Values(lines))) {
		r.fail("listed %q, with %v unread and the error %v; want %q", got, listing.Unread, err, lines)
	}
}

func (r *repo) requireClean() {
	r.t.Helper()
	report, err := report.Check(r.t.Context(), r.files, workspace.Where{}, r.env, nil)
	if err != nil || len(report.Sources) == 0 && r.ip == "" || len(report.Findings)+len(report.Unreadable)+len(report.Skipped) > 0 {
		r.fail("check found %+v and %v, with the error %v", report.Findings, report.Unreadable, err)
	}
}

// requireBalanced requires that `lb` has a listener for each port.
func (r *repo) requireBalanced(lines ...string) {
	r.t.Helper()
	plans, err := report.Plans(r.t.Context(), r.files, workspace.Where{}, r.env, "")
	if err != nil || len(plans) != 1 && r.ip == "" {
		r.fail("lb gave %d plans, with the error %v", len(plans), err)
	}
	for _, plan := range plans[1:] {
		plans[0].Listeners = append(plans[0].Listeners, plan.Listeners...)
	}
	for _, line := range lines {
		w := want(line)
		if !slices.ContainsFunc(plans[0].Listeners, func(l loadbalancer.Listener) bool { return l.Protocol == w.Protocol.Upper() && l.Port == w.Port }) {
			r.fail("lb has no listener for %s: %+v", line, plans[0])
		}
	}
}

// requireSavedAs requires that each file still has its byte order mark, and its one sort of line ending.
func (r *repo) requireSavedAs(start layouts.Files) {
	r.t.Helper()
	style := func(text string) [3]bool {
		crlf := strings.Count(text, "\r\n")
		return [3]bool{strings.HasPrefix(text, "\ufeff"), crlf > 0, crlf < strings.Count(text, "\n")}
	}
	for name, text := range start {
		if style(r.files[name]) != style(text) {
			r.fail("%s is now saved in another way: %q", name, r.files[name])
		}
	}
}

// requireRestored requires the files that there were, byte for byte, but for state files and a map that was emptied.
func (r *repo) requireRestored(start layouts.Files) {
	r.t.Helper()
	emptied := regexp.MustCompile(`(?m)^ *\w+: \{\}\r?\n`)
	all := maps.Clone(start)
	maps.Copy(all, r.files)
	for name := range all {
		was, existed := start[name]
		now, exists := r.files[name]
		// k3s prunes only within a file, so that stays, with its comment alone.
		if !existed && strings.HasPrefix(name, "k3s/") && strings.HasPrefix(now, "#") && strings.Count(now, "\n") == 1 {
			continue
		}
		if !ledger.IsStateFile(name) && (existed != exists || emptied.ReplaceAllString(was, "") != emptied.ReplaceAllString(now, "")) {
			r.fail("%s was not restored:\n got %q\nwant %q", name, now, was)
		}
	}
}
