package proposal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

const rerunHint = "run the command of that proposal again, or close it"

var errNotRepeatable = errors.New("it records no request that can be repeated: run its command again")

// staleProposal is the Own one of open, which was made on an earlier tip.
type staleProposal struct {
	open Open
	// before is the files of the commit parent, on which it was made, and after are its own. They differ in changed.
	parent        string
	before, after store.Snapshot
	changed       []string
	// base is the files of today's tip.
	base store.Snapshot
}

// recorded is a request with the flags that choose its ingress.
type recorded struct {
	operation.Request
	where workspace.Where
}

// rebuilder makes the requests of stale proposals again, all on one tip.
type rebuilder struct {
	env workspace.Env
	// listed has the ports of the commits that several proposals share. The tip's name is "".
	listed map[listedAt][]inventory.Port
}

type listedAt struct {
	commit string
	where  workspace.Where
}

// rebuild decides a proposal's recorded request on today's tip. The record is not trusted, as reviewers
// have seen only the diff: the decision may change no port that the proposal's own files do not.
func (b *rebuilder) rebuild(ctx context.Context, stale staleProposal) (operation.Decision, error) {
	r, err := readRecord(stale.open.Own.Record)
	if err == nil && r.Request == nil {
		return operation.Decision{}, errNotRepeatable
	}
	var request recorded
	if err == nil {
		request.Request, request.where, err = readRequest(r)
	}
	if err != nil {
		return operation.Decision{}, fault.New(fault.Refused, "its recorded request is malformed, or from a newer portctl").WithHint(rerunHint)
	}
	request.Allow = b.neededAllowances(ctx, stale, request)
	d, err := b.decide(ctx, stale.base, stale.open, request)
	if _, releases := request.Verb.(operation.Release); releases && err != nil && fault.From(err).Kind == fault.NotFound {
		return operation.Decision{}, nil
	}
	if err != nil || len(d.Edits) == 0 {
		return d, err
	}
	m, _ := request.Verb.(operation.Map)
	for _, e := range d.Edits {
		if (e.Path == request.where.File || e.Path == m.RouteFile) && !slices.Contains(stale.changed, e.Path) {
			return d, fault.New(fault.Refused, "its request would now edit %s, which the proposal does not", e.Path).WithHint(rerunHint)
		}
	}
	return d, b.requireSameEffect(ctx, stale, request, d)
}

func (b *rebuilder) decide(ctx context.Context, snap store.Snapshot, open Open, request recorded) (operation.Decision, error) {
	r, err := workspace.Read(ctx, snap, request.where, b.env)
	if err != nil {
		return operation.Decision{}, err
	}
	return operation.Alone(operation.DecideIn(r, open.Decide, request.Request))
}

// neededAllowances returns the rules that the request had to be let past when it was proposed.
func (b *rebuilder) neededAllowances(ctx context.Context, stale staleProposal, request recorded) []string {
	alone := Open{Own: stale.open.Own}
	for _, rule := range request.Allow {
		without := request
		without.Allow = slices.DeleteFunc(slices.Clone(request.Allow), func(r string) bool { return r == rule })
		if _, err := b.decide(ctx, stale.before, alone, without); err == nil {
			request = without
		}
	}
	// Where it fails even with them, nothing shows which were needed.
	if len(request.Allow) > 0 {
		if _, err := b.decide(ctx, stale.before, alone, request); err != nil {
			return nil
		}
	}
	return request.Allow
}

func (b *rebuilder) requireSameEffect(ctx context.Context, stale staleProposal, request recorded, d operation.Decision) error {
	// --name and --cluster would hide what happens to the others that get the same file.
	where := workspace.Where{File: request.where.File, ValuesPath: request.where.ValuesPath}
	if d.Parts != nil {
		where = workspace.Where{}
	}
	var failure error
	list := func(snap store.Snapshot, edits ...repofiles.Edit) []inventory.Port {
		rows, err := b.list(ctx, snap, where, edits)
		failure = cmp.Or(failure, err)
		return rows
	}
	shared := func(commit string, snap store.Snapshot) []inventory.Port {
		if b.listed == nil {
			b.listed = map[listedAt][]inventory.Port{}
		}
		if at := (listedAt{commit, where}); b.listed[at] == nil {
			b.listed[at] = list(snap)
		}
		return b.listed[listedAt{commit, where}]
	}
	proposed, rebuilt := effectOf(shared(stale.parent, stale.before), list(stale.after)), effectOf(shared("", stale.base), list(stale.base, d.Edits...))
	if failure != nil {
		return failure
	}
	open, opens := request.Verb.(operation.Open)
	drawn := map[ports.Port]bool{}
	for _, p := range d.Given.Drawn {
		drawn[p] = true
	}
	// The pool and expired reservations change along with any write.
	incidental := func(p inventory.Port) bool {
		return p.Status == inventory.Opened && !opens || p.Status == inventory.Reserved && !b.env.Now.Before(p.ExpiresAt)
	}
	for _, p := range rebuilt.gone {
		if !incidental(p) && p.Status != inventory.Opened && !slices.Contains(proposed.gone, p) {
			return goesFurther("remove or change", p)
		}
	}
	for _, p := range slices.DeleteFunc(rebuilt.added, incidental) {
		anyPort := drawn[p.Port] || p.Status == inventory.Opened && len(open.Ports) == 0
		i := slices.IndexFunc(proposed.added, func(o inventory.Port) bool {
			if anyPort {
				o.Port = p.Port
			}
			if p.NodePort == d.Given.NodePorts[p.Port] || p.NodePort == p.Port && anyPort {
				o.NodePort = p.NodePort
			}
			return o == p
		})
		if i < 0 {
			return goesFurther("add", p)
		}
		proposed.added = slices.Delete(proposed.added, i, i+1)
	}
	return nil
}

// list returns every port in a form that does not depend on where it is written.
func (b *rebuilder) list(ctx context.Context, snap store.Snapshot, where workspace.Where, edits []repofiles.Edit) ([]inventory.Port, error) {
	files, err := repofiles.Open(ctx, snap)
	if err != nil {
		return nil, err
	}
	r, err := workspace.OpenRepo(files.With(edits...), where, b.env)
	if err != nil {
		return nil, err
	}
	listing, err := report.ListEach(r, false)
	services := r.OwnServices()
	for i := range listing.Ports {
		p := &listing.Ports[i]
		// Which pods a Service has, and what its annotations ask for, shows in no row.
		for _, s := range services {
			if made := s.In.Can.Request; made != nil && s.Layer.File == p.File {
				p.Key += fmt.Sprint(made.Selector, made.Annotations)
			}
		}
		p.File, p.Line, p.ExpiresAt = "", 0, p.ExpiresAt.UTC()
	}
	return listing.Ports, err
}

// effect is how two lists of ports differ. A port that changed is in both.
type effect struct{ gone, added []inventory.Port }

func effectOf(before, after []inventory.Port) effect {
	without := func(rows, others []inventory.Port) []inventory.Port {
		known := map[inventory.Port]bool{}
		for _, p := range others {
			known[p] = true
		}
		return slices.DeleteFunc(slices.Clone(rows), func(p inventory.Port) bool { return known[p] })
	}
	return effect{without(before, after), without(after, before)}
}

func goesFurther(verb string, p inventory.Port) error {
	what := fmt.Sprintf("the %s port %d", p.Status, p.Port)
	if p.Status == inventory.Mapped {
		what = fmt.Sprintf("%s to %s", p.MappingKey(), cmp.Or(p.Target, "nothing"))
	}
	if p.Owner != "" {
		what += fmt.Sprintf(" of %q", p.Owner)
	}
	if p.Cluster != "" {
		what += " in cluster " + p.Cluster
	}
	return fault.New(fault.Refused, "its request would now %s %s, which the proposal does not", verb, what).WithHint(rerunHint)
}
