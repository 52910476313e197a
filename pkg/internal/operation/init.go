package operation

import (
	"cmp"
	"reflect"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress/nginx"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/rules"
)

const routesHeader = "# TCPRoutes and UDPRoutes, written by portctl. Apply this file without overriding namespaces.\n"

// Init records the settings that are given and leaves the others.
type Init struct {
	Pool ledger.PoolSettings
	// A nil field is not given, and an empty one clears the setting.
	Peers                                             []string
	LoadBalancer, Namespace, RoutesFile, RouteVersion *string
	// Create writes a new ingress with this many replicas, in Namespace.
	Create   bool
	Replicas int
}

func (i Init) open(r *repo, where Where) (*workspace, error) {
	if !i.Create {
		return r.open(where)
	}
	if err := r.prefetch(where.File); err != nil {
		return nil, err
	}
	for _, name := range []string{where.File, where.File + ledger.Suffix} {
		if blob, err := r.blob(name); err != nil {
			return nil, err
		} else if blob.Exists {
			return nil, fault.New(fault.Usage, "%s already exists", name).
				WithHint("leave out --create to record settings for it, or give --file a new path")
		}
	}
	r.create(where.File, nginx.Create(cmp.Or(orElse(i.Namespace, ""), "ingress-nginx"), i.Replicas))
	return r.open(where)
}

func orElse(given *string, otherwise string) string {
	if given == nil {
		return otherwise
	}
	return *given
}

func (i Init) apply(c *change) error {
	c.ledger().Settings.PoolSettings = i.Pool.Over(c.ledger().Settings.PoolSettings)
	if len(c.ledger().Settings.Exclude) == 0 {
		c.ledger().Settings.Exclude = nil
	}
	own := &c.sides[0].state.Settings.IngressSettings
	own.LoadBalancer = orElse(i.LoadBalancer, own.LoadBalancer)
	if i.Peers != nil {
		own.Peers = slices.Compact(slices.Sorted(slices.Values(i.Peers)))
	}
	if err := i.routes(c, own); err != nil {
		return err
	}
	// The node port range may be one of the new settings.
	c.base = c.clone()
	pool, err := c.view()
	if err != nil {
		return err
	}
	if n := c.numbers; n.pinned && !n.nodePortRange.Covers(pool.Range) && !slices.Contains(c.Allow, rules.NodePortRange) &&
		(!i.Pool.Range.IsZero() || !i.Pool.NodePortRange.IsZero()) {
		return outsideNodePorts(pool.Range, n.nodePortRange)
	}
	stored, home := c.w.states[c.sides[0].stateFile], c.w.states[c.sides[c.home].stateFile]
	switch {
	case i.Create:
		c.did("create %s", c.in().Object)
	case stored == nil || stored.Legacy || len(c.w.created) > 0 || stored.Ingress != c.sides[0].state.Ingress ||
		!reflect.DeepEqual(stored.Settings, c.sides[0].state.Settings) || !reflect.DeepEqual(home.Settings, c.ledger().Settings):
		c.did("record settings")
	default:
		return nil
	}
	if err := c.dropUnusable(c.w.asRead.ledger().Settings.Range); err != nil {
		return err
	}
	return i.reveal(c)
}

// routes records where a Gateway's routes go.
func (i Init) routes(c *change, own *ledger.IngressSettings) error {
	s := c.sides[0]
	if i.RoutesFile == nil && i.RouteVersion == nil && (i.Namespace == nil || i.Create) {
		return nil
	}
	if !s.candidate.Successor {
		return fault.New(fault.Usage, "%s is no Gateway, and has no routes", s.in.Object).
			WithHint("--routes-file and --route-version are for a Gateway, and --namespace for a Gateway or --create")
	}
	own.Namespace, own.RoutesFile = orElse(i.Namespace, own.Namespace), orElse(i.RoutesFile, own.RoutesFile)
	own.RouteVersion = orElse(i.RouteVersion, own.RouteVersion)
	reread, err := s.candidate.Load(c.w.repo, settingsOf(s.state))
	if err != nil {
		return err
	}
	for k, m := range s.in.Mappings {
		if !m.Foreign && reread.Mappings[k].Foreign {
			return fault.New(fault.Refused, "with these settings portctl would lose sight of the route for %s", k).
				WithHint("move or correct its routes by hand first, or unmap them")
		}
	}
	if own.RoutesFile != "" && !c.w.blobs[own.RoutesFile].Exists {
		c.w.create(own.RoutesFile, []byte(routesHeader))
		c.note("created %s; add it to a kustomization that sets no namespace", own.RoutesFile)
	}
	return nil
}

// reveal warns of the faults that the new settings bring to light. They were in the
// cluster before, so they must not keep the user from recording the truth.
func (i Init) reveal(c *change) error {
	c.judged = true
	after, err := c.w.surround(c.w.subject(c.draft, c.sides[0]), c.sides[0])
	if err != nil {
		return err
	}
	before := c.w.subject(c.w.asRead, c.w.asRead.sides[0])
	before.Neighbours = after.Neighbours
	before.Peers, _ = c.w.peers(c.w.asRead.sides[0]) // a lost peer is a reason to set them anew
	revealed := rules.Beyond(rules.Check(after), rules.Check(before))
	for i := range revealed {
		revealed[i].Severity = rules.Warning
	}
	return c.weigh(revealed)
}
