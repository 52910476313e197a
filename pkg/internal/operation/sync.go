package operation

import (
	"cmp"
	"reflect"
	"slices"

	"portctl/pkg/internal/expose"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
)

// Sync makes the mappings of the request's owner exactly those of the input.
type Sync struct{ Input *expose.Input }

// wantedPort is the wants that share one number.
type wantedPort struct {
	claim
	first expose.Want
}

func (Sync) addsMappings() {}

func (Sync) validate(g Guards) error { return g.RequireOwner("sync") }

func (s Sync) apply(c *change) error {
	c.result.Notes = slices.Clone(s.Input.Notes)
	named, drawn, err := s.group(c)
	if err != nil {
		return err
	}
	// What the owner has through another layer is that layer's to sync.
	owned := c.owned(c.Ledger().OwnerOf)
	kept := map[ports.Key]bool{}
	if err := c.makeRoom(named, owned); err != nil {
		return err
	}
	if err := c.grant(named, kept); err != nil {
		return err
	}
	// Numbers that the owner has are all spoken for before a new one is drawn.
	old, fresh := c.recall(drawn, kept)
	if err := c.grant(old, kept); err != nil {
		return err
	}
	if len(fresh) > 0 || c.numbers.Pending() {
		if err := s.avoidNodePorts(c); err != nil {
			return err
		}
	}
	if err := c.grant(fresh, kept); err != nil {
		return err
	}
	closing := slices.DeleteFunc(owned, func(k ports.Key) bool { return kept[k] })
	for _, k := range closing {
		if !c.In().Has(k) {
			continue
		}
		if err := c.unmap(k); err != nil {
			return err
		}
	}
	if len(closing) > 0 {
		on := ""
		if c.In().Can.OnRequest {
			on = " on " + c.In().String()
		}
		c.Note("this closes %d of the ports of %q%s, which the input no longer asks for", len(closing), c.Owner, on)
	}
	if left := slices.DeleteFunc(c.owned(c.OwnerOf), func(k ports.Key) bool { return kept[k] }); len(left) > 0 {
		c.Note("%q has %d more, such as %s, through another layer: those stay until they are synced or unmapped there", c.Owner, len(left), left[0])
	}
	inventory.Sort(c.result.Ports)
	c.summarize("sync the ports of "+c.Owner, 0)
	return nil
}

// avoidNodePorts keeps the change off the node ports that the input asks for, or that its own Services hold.
func (s Sync) avoidNodePorts(c *change) error {
	c.elsewhere = s.Input.NodePorts
	taken := slices.Clone(s.Input.NodePorts)
	for _, want := range s.Input.Wants {
		taken = append(taken, want.NodePort)
	}
	return c.numbers.Avoid(taken)
}

// group groups the wants: by number where they name one, else by target.
func (s Sync) group(c *change) (named, drawn []*wantedPort, err error) {
	byPort, byTarget := map[ports.Port]*wantedPort{}, map[ports.Target]*wantedPort{}
	namedFor := map[ports.Target]*wantedPort{}
	wants := slices.Clone(s.Input.Wants)
	for i, want := range wants {
		wants[i].Target = c.In().Resolve(want.Target, want.Protocol)
		if !c.In().IsNodePort() {
			wants[i].Port = cmp.Or(want.Port, want.ServiceNodePort)
		}
	}
	slices.SortStableFunc(wants, func(a, b expose.Want) int { return cmp.Compare(min(b.Port, 1), min(a.Port, 1)) })
	for _, want := range wants {
		if want.Owner != "" && want.Owner != c.Owner {
			return nil, nil, fault.New(fault.Refused, "this entry names the owner %q, not %q", want.Owner, c.Owner).
				At(want.File, want.Line).WithHint("remove the entry or its owner; `portctl list --owner NAME -o yaml` prints one owner's ports")
		}
		if want.Host != "" {
			if named, drawn, err = addWantedHost(named, drawn, want); err != nil {
				return nil, nil, err
			}
			continue
		}
		target := want.Target.Plain()
		w := byPort[want.Port]
		if want.Port == 0 {
			w = byTarget[target]
			// TCP and UDP of one Service port share a number, also where only one names it.
			if twin := namedFor[target]; twin != nil && twin.mappings[want.Protocol] == (ports.Mapping{}) {
				w = twin
			}
		}
		switch {
		case w != nil:
		case want.Port != 0:
			w = newWantedPort(want)
			byPort[want.Port], named = w, append(named, w)
			namedFor[target] = cmp.Or(namedFor[target], w)
		default:
			w = newWantedPort(want)
			byTarget[target], drawn = w, append(drawn, w)
		}
		if err := w.add(want); err != nil {
			return nil, nil, err
		}
	}
	return named, drawn, nil
}

func newWantedPort(want expose.Want) *wantedPort {
	return &wantedPort{claim{
		port: want.Port, host: want.Host, replace: true,
		mappings: map[ports.Protocol]ports.Mapping{}, limits: map[ports.Protocol]ports.Limits{},
	}, want}
}

func (w *wantedPort) add(want expose.Want) error {
	had, twice := w.mappings[want.Protocol]
	differs := had != ports.To(want.Target) || !reflect.DeepEqual(w.limits[want.Protocol], want.Limits)
	if twice && differs || w.nodePort != 0 && want.NodePort != 0 && w.nodePort != want.NodePort {
		return fault.New(fault.Usage, "this entry and the one at %s want different things of one port",
			fault.Place(w.first.File, w.first.Line)).At(want.File, want.Line).WithHint("give one of them another port")
	}
	w.limits[want.Protocol] = want.Limits
	w.mappings[want.Protocol], w.nodePort = ports.To(want.Target), cmp.Or(w.nodePort, want.NodePort)
	return nil
}

// recall gives each the number that its target already has for this owner, if any.
func (c *change) recall(wanted []*wantedPort, kept map[ports.Key]bool) (old, fresh []*wantedPort) {
	had := map[ports.Target][]ports.Key{}
	for _, s := range c.base.Sides {
		for _, k := range ingress.Sorted(s.In.Mappings) {
			if target := s.In.Mappings[k].Target.Plain(); c.base.OwnerOf(k) == c.Owner {
				had[target] = append(had[target], k)
			}
		}
	}
	claimed := map[ports.Key]bool{}
	// A match on the same protocol goes first, so that the other cannot take its number away.
	for _, sameProtocol := range []bool{true, false} {
		for _, w := range wanted {
			for _, k := range had[w.first.Target.Plain()] {
				_, onProtocol := w.mappings[k.Protocol]
				if w.port != 0 || onProtocol != sameProtocol || k.Host != w.host {
					continue
				}
				if w.port = k.Port; slices.ContainsFunc(w.keys(), func(k ports.Key) bool { return kept[k] || claimed[k] }) {
					w.port = 0
					continue
				}
				for _, k := range w.keys() {
					claimed[k] = true
				}
				old = append(old, w)
			}
		}
	}
	return old, slices.DeleteFunc(wanted, func(w *wantedPort) bool { return w.port != 0 })
}

// grant places the wanted ports, and draws a number for each that has none.
func (c *change) grant(wanted []*wantedPort, kept map[ports.Key]bool) error {
	for _, w := range wanted {
		if w.port == 0 {
			run, err := c.numbers.Take(1, w.first.Target.Plain().String()+forHost(w.host))
			if err != nil {
				return w.blame(err)
			}
			w.port = run.First
		}
		// Taken over along with its number, it would be removed by the next run.
		if twin, ok := c.strayTwin(w.claim); ok && c.Force && c.OwnerOf(twin) != c.Owner {
			return w.blame(fault.New(fault.Refused, "port %d is also somebody else's on %s, which the input does not name", w.port, twin.Protocol).
				WithHint("name both protocols to take the number over, or unmap %s first", twin))
		}
		// A list that `list` has printed says what all lists on the way admit, which asks for none of the port's own.
		for _, k := range w.keys() {
			l := w.limits[k.Protocol]
			if admitted, _ := c.In().Admits(k); c.In().HasProxy() && !admitted.Open() && orElse(l.Sources, ports.Anybody) == admitted {
				w.limits[k.Protocol] = ports.Limits{Trusts: l.Trusts}
			}
		}
		changed, err := c.place(w.claim)
		if err != nil {
			return w.blame(err)
		}
		for _, k := range w.keys() {
			if c.changedHands(k) {
				c.clearExpiry(k)
			}
			kept[k] = true
			c.report(k)
			c.asked[k.Port] = fault.Place(w.first.File, w.first.Line)
		}
		if changed {
			c.did("sync the ports of %s", c.Owner)
		}
	}
	return nil
}

// blame names the place in the input that an error comes from.
func (w *wantedPort) blame(err error) error {
	cause := fault.From(err)
	return fault.New(cause.Kind, "%w", err).At(w.first.File, w.first.Line).WithHint("%s", cause.Hint)
}

// summarize lists what changed on one side in the commit's body.
func (c *change) summarize(summary string, side int) {
	in := c.Sides[side].In
	d := ingress.Diff(c.base.Sides[side].In, in)
	for _, k := range d.Written() {
		c.Detail("map %s to %s", k, in.Mappings[k].Text)
	}
	for _, k := range d.Removed {
		c.Detail("unmap %s", k)
	}
	if len(c.details) > 0 {
		c.summary = summary
	}
}

// mayPin refuses a node port that a Service of the input holds.
func (c *change) mayPin(p, nodePort ports.Port) error {
	if slices.Contains(c.elsewhere, nodePort) && !slices.Contains(c.Allow, rules.NodePortClash) {
		return fault.New(fault.Refused, "%s: node port %d of port %d is held by a Service of the input [%s]", c.asked[p], nodePort, p, rules.NodePortClash).
			WithHint("choose another public port, or remove the Service's nodePort")
	}
	return nil
}
