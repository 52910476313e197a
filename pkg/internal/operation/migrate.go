package operation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
)

// Migrate copies the mappings of one ingress to another, and with Remove clears the old side.
type Migrate struct {
	To, ToName string
	// ToServices gives each target a Service of its own, in place of To.
	ToServices bool
	Remove     bool
	Resolve    []Resolved
	// Skip names the entries to leave behind.
	Skip []Skip
}

// Resolved is a target with a named port, and that port's number.
type Resolved struct {
	Target ports.Target
	Port   ports.Port
}

func (m Migrate) resolved(target ports.Target) (ports.Port, bool) {
	for _, r := range m.Resolve {
		if r.Target == target.Plain() {
			return r.Port, true
		}
	}
	return 0, false
}

// Skip names ports, on one protocol or both, or a malformed key by its text.
type Skip struct {
	Protocol ports.Protocol
	Ports    ports.Range
	Text     string
}

func (m Migrate) validate(Guards) error {
	if m.ToServices && m.To+m.ToName != "" {
		return usage("--to and --via service exclude each other").WithHint("leave one out")
	}
	if m.To == "" && !m.ToServices {
		return usage("migrate needs --to").
			WithHint("give it the path of the new ingress's file, which `portctl ingresses` lists; or pass --via service")
	}
	return nil
}

func (m Migrate) open(r *workspace.Repo) (*workspace.Workspace, error) {
	return r.OpenBoth(workspace.Where{File: m.To, Name: m.ToName})
}

// migration is one run of Migrate.
type migration struct {
	Migrate
	*change
	old, next *ingress.Ingress
	before    map[ports.Key]ledger.Carried
	carried   []ledger.Carried
	// obstacles say what cannot be carried, and how to go on.
	obstacles []string
	// blocked are the mappings among them, as --skip takes them.
	blocked []string
	// shared is the old ingress in each cluster that gets the new one too, and left in each of the others.
	shared, left []*ingress.Ingress
}

func (m Migrate) apply(c *change) error {
	c.shown = c.Home
	run := &migration{Migrate: m, change: c, old: c.In(), next: c.Sides[c.Home].In, before: map[ports.Key]ledger.Carried{}}
	if err := run.next.Sealed; err != nil {
		return err
	}
	source := c.Migrated(c.Sides[0])
	for _, was := range source.Carried {
		run.before[was.Key()] = was
	}
	run.pairClusters()
	run.withdraw()
	run.oddKeys()
	for _, k := range ingress.Sorted(run.old.Mappings) {
		run.carry(k)
	}
	run.checkAccess()
	if len(run.obstacles) > 0 {
		return fault.New(fault.Refused, "cannot carry everything to %s, so nothing was changed", run.next.Object).
			WithDetails(run.obstacles...).
			WithHint("resolve each, or leave it on the old ingress with --skip %s", cmp.Or(strings.Join(run.blocked, ","), "KEY"))
	}
	if stored := c.w.Stored(c.Sides[c.Home].LayerState); stored != nil && !c.Ledger().Settings.Keeps(stored.Settings.PoolSettings) {
		c.Note("the shared pool has the old ingress's settings, in place of the new one's; `portctl init` changes them")
	}
	for _, unseen := range run.old.Unseen {
		c.Note("%s may define ports that portctl cannot see, and so did not carry", unseen.What)
	}
	c.summarize(fmt.Sprintf("migrate the ports to %s", run.next.Object), c.Home)
	if m.Remove {
		if err := run.clear(); err != nil {
			return err
		}
	}
	was := *source
	source.Carried = run.carried
	source.Cleared = !slices.ContainsFunc(ingress.Sorted(run.old.Mappings), func(k ports.Key) bool { return !run.old.Mappings[k].Unrouted }) &&
		(m.Remove || was.Cleared)
	if c.summary == "" && (c.w.Stale(c.Sides[0].LayerState) || was.Cleared != source.Cleared || !slices.Equal(was.Carried, source.Carried)) {
		c.did("share the ports with %s", run.next.Object)
	}
	if source.Cleared && !was.Cleared {
		c.did("move the ports to %s", run.next.Object)
		maps.DeleteFunc(run.old.Pins, func(k ports.Key, _ ingress.Pin) bool { return c.Ledger().Pooled(k.Port) || c.Mapped.Has(k.Port) })
	}
	inventory.Sort(c.result.Ports)
	return nil
}

// withdraw removes the copies of mappings that are gone from the old side.
func (m *migration) withdraw() {
	for _, k := range ingress.Sorted(m.before) {
		copied, ok := m.next.Mappings[k]
		switch {
		case m.old.Has(k) || !ok:
		case copied.Text == m.before[k].To && !copied.HandWritten:
			m.result.Ports = append(m.result.Ports, m.remove(m.next, k))
		default:
			m.Note("%s is gone from the old ingress, but stays on the new ingress, where it was changed", k)
		}
	}
}

func (m Migrate) skipped(k ports.Key) bool {
	return slices.ContainsFunc(m.Skip, func(s Skip) bool {
		return (s.Protocol == "" || s.Protocol == k.Protocol) && s.Ports.Contains(k.Port)
	})
}

func (m *migration) block(at fault.Position, format string, args ...any) {
	m.obstacles = append(m.obstacles, at.String()+": "+fmt.Sprintf(format, args...))
}

func (m *migration) oddKeys() {
	for _, odd := range m.old.InvalidKeys {
		switch {
		case odd.OfPin || odd.Problem == ingress.UnquotedKey:
		case m.skipped(odd.Key) || slices.ContainsFunc(m.Skip, func(s Skip) bool { return s.Text == odd.Text }):
			m.Note("skipped the key %q in %s", odd.Text, odd.Map)
		case odd.Problem == ingress.DuplicateKey:
			m.block(odd.At, "%s is listed twice; delete one", odd.Key)
		case odd.Problem == ingress.DuplicateParent:
			m.block(odd.At, "the key %s is listed twice, and the first may hide ports; join the two", odd.Text)
		default:
			m.block(odd.At, "the key %q in %s is not a port; correct it, or pass --skip with that text", odd.Text, odd.Map)
		}
	}
}

// clear removes what was carried from the old side.
func (m *migration) clear() error {
	var kept []ledger.Carried
	removed := 0
	for _, was := range m.carried {
		if k := (was.Key()); m.skipped(k) {
			kept = append(kept, was)
			continue
		} else if err := cmp.Or(m.mayClear(k), m.mayEdit(k)); err != nil {
			return err
		}
		m.remove(m.old, was.Key())
		removed++
	}
	m.carried = kept
	if removed > 0 {
		m.did("move the ports to %s", m.next.Object)
		m.Detail("remove from %s: %d", m.old.Object, removed)
	}
	return nil
}
