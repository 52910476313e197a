package operation

import (
	"reflect"
	"slices"

	"portctl/pkg/internal/allocate"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/workspace"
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

func (i Init) open(r *workspace.Repo, where workspace.Where) (*workspace.Workspace, error) {
	if !i.Create {
		return r.Open(where)
	}
	return r.CreateIngress(where, orElse(i.Namespace, ""), i.Replicas)
}

func orElse(given *string, otherwise string) string {
	if given == nil {
		return otherwise
	}
	return *given
}

func (i Init) apply(c *change) error {
	c.Ledger().Settings.PoolSettings = i.Pool.Over(c.Ledger().Settings.PoolSettings)
	if len(c.Ledger().Settings.Exclude) == 0 {
		c.Ledger().Settings.Exclude = nil
	}
	own := &c.Sides[0].State.Settings.IngressSettings
	own.LoadBalancer = orElse(i.LoadBalancer, own.LoadBalancer)
	if i.Peers != nil {
		own.Peers = slices.Compact(slices.Sorted(slices.Values(i.Peers)))
	}
	if err := i.routes(c, own); err != nil {
		return err
	}
	// The node port range may be one of the new settings.
	c.base = c.Clone()
	c.numbers = allocate.New(c.w, c.base, c.Draft, c)
	if _, err := c.numbers.View(); err != nil {
		return err
	}
	if !slices.Contains(c.Allow, rules.NodePortRange) && (!i.Pool.Range.IsZero() || !i.Pool.NodePortRange.IsZero()) {
		if err := c.numbers.CheckRange(); err != nil {
			return err
		}
	}
	stored, home := c.w.Stored(c.Sides[0]), c.w.Stored(c.Sides[c.Home])
	switch {
	case i.Create:
		c.did("create %s", c.In().Object)
	case stored == nil || stored.Legacy || c.w.Creates() || stored.Ingress != c.Sides[0].State.Ingress ||
		!reflect.DeepEqual(stored.Settings, c.Sides[0].State.Settings) || !reflect.DeepEqual(home.Settings, c.Ledger().Settings):
		c.did("record settings")
	default:
		return nil
	}
	if err := c.dropUnusable(c.w.AsRead.Ledger().Settings.Range); err != nil {
		return err
	}
	return i.reveal(c)
}

// routes records where a Gateway's routes go.
func (i Init) routes(c *change, own *ledger.IngressSettings) error {
	s := c.Sides[0]
	if i.RoutesFile == nil && i.RouteVersion == nil && (i.Namespace == nil || i.Create) {
		return nil
	}
	if !s.Candidate.Successor {
		return fault.New(fault.Usage, "%s is no Gateway, and has no routes", s.In.Object).
			WithHint("--routes-file and --route-version are for a Gateway, and --namespace for a Gateway or --create")
	}
	own.Namespace, own.RoutesFile = orElse(i.Namespace, own.Namespace), orElse(i.RoutesFile, own.RoutesFile)
	own.RouteVersion = orElse(i.RouteVersion, own.RouteVersion)
	reread, err := c.w.Reread(s)
	if err != nil {
		return err
	}
	for k, m := range s.In.Mappings {
		if !m.Foreign && reread.Mappings[k].Foreign {
			return fault.New(fault.Refused, "with these settings portctl would lose sight of the route for %s", k).
				WithHint("move or correct its routes by hand first, or unmap them")
		}
	}
	if own.RoutesFile != "" && !c.w.Files.Has(own.RoutesFile) {
		c.w.Create(own.RoutesFile, []byte(routesHeader))
		c.Note("created %s; add it to a kustomization that sets no namespace", own.RoutesFile)
	}
	return nil
}

// reveal warns of the faults that the new settings bring to light. They were in the
// cluster before, so they must not keep the user from recording the truth.
func (i Init) reveal(c *change) error {
	c.judged = true
	after, err := c.w.AddPeers(c.w.Subject(c.Draft, c.Sides[0]), c.Sides[0])
	if err != nil {
		return err
	}
	before := c.w.Subject(c.w.AsRead, c.w.AsRead.Sides[0])
	before.Neighbours = after.Neighbours
	before.Peers, _ = c.w.Peers(c.w.AsRead.Sides[0]) // a lost peer is a reason to set them anew
	revealed := rules.Beyond(rules.Check(after), rules.Check(before))
	for i := range revealed {
		revealed[i].Severity = rules.Warning
	}
	return c.refuseOrWarn(revealed)
}
