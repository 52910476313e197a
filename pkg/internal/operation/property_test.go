package operation

import (
	"context"
	"flag"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"portctl/pkg/internal/expose"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/rules"
)

// seeded fixes rapid's seed, unless -rapid.seed was given.
func seeded(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	_ = flag.Set("rapid.nofailfile", "true")
	rapid.Check(t, property)
}

const cooldown = time.Hour

// model is who holds what, kept in the plainest way.
type model struct {
	*world
	nodePort bool
	// namespaces says where each key goes.
	namespaces map[ports.Key]string
	owners     map[ports.Port]string
	held       map[ports.Port]hold
	freed      map[ports.Port]time.Time
}

type hold struct {
	owner, secret string
	until         time.Time
}

func (m *model) mapped(p ports.Port) bool {
	keys := p.Keys()
	return m.namespaces[keys[0]] != "" || m.namespaces[keys[1]] != "" || p == handTCP || p == handUDP
}

func (m *model) holder(p ports.Port) (hold, bool) {
	h, ok := m.held[p]
	return h, ok && m.env.Now.Before(h.until)
}

// drawn requires that a number which portctl chose was nobody's.
func (m *model) drawn(t *rapid.T, p ports.Port) {
	_, reserved := m.held[p]
	if when, freed := m.freed[p]; m.mapped(p) || reserved && m.env.Now.Before(m.held[p].until.Add(cooldown)) || freed && m.env.Now.Before(when.Add(cooldown)) {
		t.Fatalf("drew %d, which is held or cooling down", p)
	}
}

func (m *model) expect(t *rapid.T, r Result, allowed bool) bool {
	if r.Err != nil && fault.From(r.Err).Kind != fault.Refused && fault.From(r.Err).Kind != fault.NotFound {
		t.Fatalf("%v", r.Err)
	}
	if (r.Err == nil) != allowed {
		t.Fatalf("allowed: %v, got: %v", allowed, r.Err)
	}
	return allowed
}

func (m *model) set(k ports.Key, namespace, owner string) {
	m.namespaces[k], m.owners[k.Port] = namespace, owner
	delete(m.held, k.Port)
	delete(m.freed, k.Port)
}

func (m *model) unset(k ports.Key) {
	if delete(m.namespaces, k); !m.mapped(k.Port) {
		m.freed[k.Port] = m.env.Now
		delete(m.owners, k.Port)
	}
}

func genOwner(t *rapid.T) string { return rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "owner") }

// genKey draws from a few low numbers and from those in play, so that requests collide.
func (m *model) genKey(t *rapid.T) ports.Key {
	numbers := slices.Concat([]ports.Port{5, 53, 5000}, slices.Sorted(maps.Keys(m.held)), slices.Sorted(maps.Keys(m.owners)))
	return ports.Key{Protocol: rapid.SampledFrom(ports.Protocols()).Draw(t, "protocol"), Port: rapid.SampledFrom(numbers).Draw(t, "port")}
}

func (m *model) genSecret(t *rapid.T, p ports.Port) string {
	return rapid.SampledFrom([]string{"", "wrong", m.held[p].secret}).Draw(t, "secret")
}

func (h hold) admits(owner, secret string) bool {
	return h.owner != "" && h.owner == owner || secret == h.secret && (h.owner == "" || owner == "")
}

func (m *model) reserve(t *rapid.T) {
	owner, count := genOwner(t), rapid.IntRange(1, 3).Draw(t, "count")
	r := m.do(Reserve{Count: count}, owner)
	if m.expect(t, r, true); len(r.Ports) != count {
		t.Fatalf("got %v", r.Ports)
	}
	for _, p := range r.Ports {
		m.drawn(t, p.Port)
		m.held[p.Port] = hold{owner, p.Secret, m.env.Now.Add(ledger.DefaultTTL)}
	}
}

func (m *model) reserveNamed(t *rapid.T) {
	p, owner := m.genKey(t).Port, genOwner(t)
	_, reserved := m.holder(p)
	pinnable := !m.nodePort || ports.DefaultNodePorts().Contains(p) && !m.isNodePortOfAnother(t, p)
	if r := m.do(Reserve{Ports: ports.Single(p)}, owner); m.expect(t, r, !reserved && !m.mapped(p) && pinnable) {
		m.held[p] = hold{owner, r.Ports[0].Secret, m.env.Now.Add(ledger.DefaultTTL)}
		delete(m.freed, p)
	}
}

func (m *model) release(t *rapid.T) {
	p, owner := m.genKey(t).Port, genOwner(t)
	secret := m.genSecret(t, p)
	h, ok := m.holder(p)
	if m.expect(t, m.do(Release{Ports: ports.Single(p), Secret: secret}, owner), ok && h.admits(owner, secret)) {
		delete(m.held, p)
	}
}

func (m *model) mapPort(t *rapid.T) {
	k, owner, namespace := m.genKey(t), genOwner(t), rapid.SampledFrom([]string{"x", "y"}).Draw(t, "namespace")
	verb := mapOne(k.Protocol, k.Port, namespace)
	verb.Secret = m.genSecret(t, k.Port)
	h, reserved := m.holder(k.Port)
	allowed, newOwner := true, owner
	switch was, holder := m.namespaces[k], m.owners[k.Port]; {
	case reserved:
		if allowed = h.admits(owner, verb.Secret); owner == "" {
			newOwner = h.owner
		}
	case was != "":
		allowed, newOwner = was == namespace && (owner == "" || owner == holder), holder
	case m.mapped(k.Port):
		allowed = owner == holder && (holder != "" || m.namespaces[k.Twin()] == namespace)
	case m.isNodePortOfAnother(t, k.Port):
		allowed = false
	}
	if m.expect(t, m.do(verb, owner), allowed) {
		m.set(k, namespace, newOwner)
	}
}

func (m *model) isNodePortOfAnother(t *rapid.T, p ports.Port) bool {
	return slices.ContainsFunc(m.rows(t), func(row inventory.Port) bool { return row.NodePort == p })
}

func (m *model) mapAuto(t *rapid.T) {
	protocol, owner := m.genKey(t).Protocol, genOwner(t)
	r := m.do(mapOne(protocol, 0, "auto"), owner)
	m.expect(t, r, true)
	k := ports.Key{Protocol: protocol, Port: r.Ports[0].Port}
	if m.namespaces[k] != "auto" || m.owners[k.Port] != owner {
		m.drawn(t, k.Port)
	} else if r.Changed {
		t.Fatalf("auto changed something for a target that has a port")
	}
	m.set(k, "auto", owner)
}

func (m *model) unmap(t *rapid.T) {
	k, owner := m.genKey(t), genOwner(t)
	if m.expect(t, m.do(unmapOne(k.Protocol, k.Port), owner), m.namespaces[k] != "" && m.owners[k.Port] == owner) {
		m.unset(k)
	}
}

func (m *model) sync(t *rapid.T) {
	input := &expose.Input{}
	for _, namespace := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"x", "y", "z"}), rapid.ID).Draw(t, "namespaces") {
		input.Wants = append(input.Wants, expose.Want{Protocol: ports.TCP, Target: mapOne(ports.TCP, 0, namespace).Targets[0]})
	}
	r := m.do(Sync{input}, "a")
	m.expect(t, r, true)
	kept := map[ports.Key]string{}
	for _, row := range r.Ports {
		if target, _ := ports.ReadTarget(row.Target); row.Status == inventory.Mapped {
			if kept[ports.Key{Protocol: row.Protocol, Port: row.Port}] = target.Namespace; m.owners[row.Port] != "a" {
				m.drawn(t, row.Port)
			}
		}
	}
	for k, namespace := range kept {
		m.set(k, namespace, "a")
	}
	for k := range m.namespaces {
		if m.owners[k.Port] == "a" && kept[k] == "" {
			m.unset(k)
		}
	}
	if again := m.do(Sync{input}, "a"); len(kept) != len(input.Wants) || again.Changed || again.Err != nil {
		t.Fatalf("got %v, then %+v", r.Ports, again)
	}
}

// roundTrip requires that map and then unmap leave the ingress file as it was.
func (m *model) roundTrip(t *rapid.T) {
	m.expect(t, m.do(Open{}, ""), true) // frees what has expired, which changes pins
	before := m.files[m.where.File]
	k := ports.Key{Protocol: m.genKey(t).Protocol, Port: rapid.SampledFrom([]ports.Port{1, 100, 20000}).Draw(t, "port")}
	m.expect(t, m.do(mapOne(k.Protocol, k.Port, "x"), ""), true)
	m.expect(t, m.do(unmapOne(k.Protocol, k.Port), ""), true)
	if after := m.files[m.where.File]; after != before {
		t.Fatalf("before:\n%q\nafter:\n%q", before, after)
	}
}

func (m *model) rows(t *rapid.T) []inventory.Port {
	rows, err := m.list()
	if err != nil {
		t.Fatalf("%v\n%s", err, m.files[m.where.File])
	}
	return rows
}

// agrees requires that the files say what the model says, and that no number has two holders.
func (m *model) agrees(t *rapid.T) {
	statuses, nodePorts, seen := map[ports.Port]inventory.Status{}, map[ports.Port]ports.Port{}, 0
	for _, row := range m.rows(t) {
		if status, ok := statuses[row.Port]; ok && (status != inventory.Mapped || row.Status != inventory.Mapped) {
			t.Fatalf("%d is both %s and %s", row.Port, status, row.Status)
		}
		statuses[row.Port] = row.Status
		if row.Status != inventory.Mapped {
			row.NodePort = row.Port
		}
		if other, ok := nodePorts[row.NodePort]; m.nodePort && (row.NodePort == 0 || ok && other != row.Port) {
			t.Fatalf("%d has node port %d, as has %d", row.Port, row.NodePort, other)
		}
		nodePorts[row.NodePort] = row.Port
		if row.Status == inventory.Mapped && row.Port != handTCP && row.Port != handUDP {
			seen++
			if row.Target != m.namespaces[ports.Key{Protocol: row.Protocol, Port: row.Port}]+"/svc:80" || row.Owner != m.owners[row.Port] {
				t.Fatalf("the model does not have %+v", row)
			}
		}
	}
	for p := range m.held {
		if _, ok := m.holder(p); ok && statuses[p] != inventory.Reserved {
			t.Fatalf("the reservation of %d is lost", p)
		}
	}
	if seen != len(m.namespaces) || statuses[handTCP] != inventory.Mapped || statuses[handUDP] != inventory.Mapped {
		t.Fatalf("mappings are lost: %v", statuses)
	}
}

func TestCommandsFollowTheModel(t *testing.T) {
	seeded(t, func(t *rapid.T) {
		kind := rapid.SampledFrom(homes()).Draw(t, "kind")
		m := &model{
			nodePort: kind != "Gateway" && rapid.Bool().Draw(t, "NodePort"), namespaces: map[ports.Key]string{},
			owners: map[ports.Port]string{}, held: map[ports.Port]hold{}, freed: map[ports.Port]time.Time{},
		}
		m.world = newWorld("ingress.yaml", genIngress(t, kind, m.nodePort))
		m.expect(t, m.do(Init{Pool: ledger.PoolSettings{MinOpen: new(2), Batch: 3, Cooldown: new(ledger.Duration(cooldown))}}, ""), true)
		t.Repeat(map[string]func(*rapid.T){
			"": m.agrees, "reserve": m.reserve, "release": m.release, "map": m.mapPort, "map again": m.mapPort,
			"auto": m.mapAuto, "unmap": m.unmap, "sync": m.sync, "round trip": m.roundTrip, "reserve named": m.reserveNamed,
			"wait": func(t *rapid.T) {
				m.env.Now = m.env.Now.Add(time.Duration(rapid.IntRange(1, 70).Draw(t, "minutes")) * time.Minute)
			},
		})
		checked, err := report.Check(context.Background(), m, m.where, m.env, nil)
		for _, f := range checked.Findings {
			if f.Severity == rules.Error && f.Rule != rules.UnquotedKey || f.Rule == rules.OrphanPin {
				t.Fatalf("check finds %+v", f)
			}
		}
		if err != nil || len(checked.Unreadable) > 0 {
			t.Fatal(err, checked.Unreadable)
		}
	})
}

// During a migration, whatever is done on either side, a number serves one party.
func TestMigrationKeepsOneOwner(t *testing.T) {
	seeded(t, func(t *rapid.T) {
		kind := rapid.SampledFrom(homes()[:len(homes())-1]).Draw(t, "kind")
		w := newWorld("old.yaml", genIngress(t, kind, rapid.Bool().Draw(t, "NodePort")))
		w.files["new.yaml"] = genIngress(t, "Gateway", false)
		migrate := func(remove bool) error {
			w.where.File = "old.yaml"
			d, err := w.batch(Request{
				Verb:   Migrate{To: "new.yaml", Remove: remove, Skip: []Skip{{Ports: ports.Single(handTCP)}, {Ports: ports.Single(handUDP)}}},
				Guards: Guards{Allow: []string{rules.NodePortClients}},
			})
			if err != nil {
				t.Fatal(err)
			}
			return d.Results[0].Err
		}
		if err := migrate(false); err != nil {
			t.Fatal(err)
		}
		sides := func(t *rapid.T) (all [2][]inventory.Port) {
			for i, file := range []string{"old.yaml", "new.yaml"} {
				w.where.File = file
				all[i] = (&model{world: w}).rows(t)
			}
			return all
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				w.where.File = rapid.SampledFrom([]string{"old.yaml", "new.yaml"}).Draw(t, "side")
				protocol, port := rapid.SampledFrom(ports.Protocols()).Draw(t, "protocol"), rapid.SampledFrom([]ports.Port{0, 53, 54}).Draw(t, "port")
				verb := mapOne(protocol, port, rapid.SampledFrom([]string{"x", "y"}).Draw(t, "namespace"))
				verb.Replace = rapid.Bool().Draw(t, "replace")
				r := w.do(rapid.SampledFrom([]Verb{verb, verb, verb, unmapOne(protocol, max(port, 53)), Reserve{}}).Draw(t, "verb"), genOwner(t))
				if r.Err != nil && fault.From(r.Err).Kind == fault.BadFile {
					t.Fatal(r.Err)
				}
			},
			"migrate": func(t *rapid.T) {
				old := sides(t)[0]
				if migrate(rapid.IntRange(0, 4).Draw(t, "remove") == 0) != nil {
					return
				}
				gateway := sides(t)[1]
				for _, row := range old {
					if !slices.ContainsFunc(gateway, func(g inventory.Port) bool {
						return g.Port == row.Port && g.Protocol == row.Protocol && g.Owner == row.Owner
					}) {
						t.Fatalf("%+v was dropped", row)
					}
				}
			},
			"": func(t *rapid.T) {
				parties := map[ports.Port]string{}
				all := sides(t)
				for _, row := range slices.Concat(all[0], all[1]) {
					party := string(row.Status) + " " + row.Owner
					if target, _ := ports.ReadTarget(row.Target); row.Owner == "" {
						party += target.Namespace
					}
					if other, ok := parties[row.Port]; ok && other != party && row.Port != handTCP && row.Port != handUDP {
						t.Fatalf("%d serves %q and %q", row.Port, other, party)
					}
					parties[row.Port] = party
				}
			},
		})
	})
}
