// Package rules is the one set of rules, for `check` and for every write.
package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/loadbalancer"
	"portctl/pkg/internal/ports"
)

// The rules' names. Those of load balancers are in their own package.
const (
	BadKey             = "bad-key"
	DuplicateKey       = "duplicate-key"
	UnquotedKey        = "unquoted-key"
	BadTarget          = "bad-target"
	ControllerPort     = "controller-port"
	NodePortRange      = "node-port-range"
	NodePortClash      = "node-port-clash"
	NodePortType       = "node-port-type"
	NodeDaemonPort     = "node-daemon-port"
	PortNameLength     = "port-name-length"
	DoubleClaim        = "double-claim"
	ValuesOverride     = "values-override"
	ListenerLimit      = "listener-limit"
	NodePortClients    = "node-port-clients"
	ClientSidePair     = "client-side-pair"
	ValuesFrom         = "values-from"
	PreserveValues     = "preserve-values"
	MisplacedMap       = "misplaced-map"
	PatchOnly          = "patch-only"
	Unpinned           = "unpinned"
	OrphanPin          = "orphan-pin"
	ExpiredReservation = "expired-reservation"
	StaleOwner         = "stale-owner"
	RestartOutage      = "restart-outage"
	SharedNodePort     = "shared-node-port"
	DetachedRoute      = "detached-route"
)

// Names returns every rule's name.
func Names() []string {
	return append([]string{
		BadKey, DuplicateKey, UnquotedKey, BadTarget, ControllerPort, NodePortRange, NodePortClash, NodePortType,
		NodeDaemonPort, PortNameLength, DoubleClaim, ValuesOverride, ListenerLimit, NodePortClients, ClientSidePair,
		ValuesFrom, PreserveValues, MisplacedMap, PatchOnly, Unpinned, OrphanPin, ExpiredReservation, StaleOwner,
		RestartOutage, SharedNodePort, DetachedRoute,
	}, loadbalancer.Rules()...)
}

// Severity says whether a finding refuses a write.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one fault in one place.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Message  string   `json:"message"`
	Hint     string   `json:"hint"`

	// Port is the number that the finding is about, if it is about one.
	Port ports.Port `json:"-"`
	// about tells the same fault before and after a change, when lines and wording may differ.
	about string
	// refusesIfNew marks a warning that no write may add.
	refusesIfNew bool
}

func (f Finding) String() string {
	return fmt.Sprintf("%s: %s [%s]", fault.Place(f.File, f.Line), f.Message, f.Rule)
}

// Subject is one ingress and all that the rules see around it.
type Subject struct {
	In *ingress.Ingress
	// State holds the numbers, and Mapped is those mapped on any ingress that shares it.
	State     *ledger.State
	StateFile string
	StateText []byte
	Mapped    ledger.Set
	// Pooling is false for an ingress that was cleared by a migration: open numbers do not concern it.
	Pooling bool
	// LoadBalancer is the kind that was set, if any.
	LoadBalancer loadbalancer.Kind
	// Sharing are the other ingresses that share the state.
	Sharing []*ingress.Ingress
	// Peers are in the same cluster. Neighbours are in the same repo, and may be.
	Peers, Neighbours []*ingress.Ingress
	Now               time.Time
}

// Check returns the faults that stand in the files, in the order of their lines.
func Check(s Subject) []Finding {
	c := standing(s)
	c.addIssues(c.balancerIssues())
	return c.sorted()
}

func standing(s Subject) *checker {
	c := &checker{Subject: s}
	c.keys()
	c.targets()
	c.ownPorts()
	c.portNames()
	c.listenerLimit()
	c.detachedRoutes()
	c.pins()
	c.nodePorts()
	c.overrides()
	c.deployment()
	c.state()
	c.parties()
	return c
}

// checker gathers the findings of one subject.
type checker struct {
	Subject
	found []Finding
}

// add records a finding in the ingress file. An entry that is not written yet has no line.
func (c *checker) add(rule string, severity Severity, line int, about any, format string, args ...any) *Finding {
	c.found = append(c.found, Finding{
		Rule: rule, Severity: severity, File: c.In.File, Line: cmp.Or(line, c.In.Line, 1),
		Message: fmt.Sprintf(format, args...), about: identity(rule, about), Port: portOf(about),
	})
	return &c.found[len(c.found)-1]
}

func identity(rule string, about any) string { return fmt.Sprint(rule, " ", about) }

func portOf(about any) ports.Port {
	switch about := about.(type) {
	case ports.Port:
		return about
	case ports.Key:
		return about.Port
	case use:
		return about.number
	}
	return 0
}

func (f *Finding) hint(format string, args ...any) *Finding {
	f.Hint = fmt.Sprintf(format, args...)
	return f
}

func (c *checker) sorted() []Finding {
	slices.SortFunc(c.found, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.about, b.about))
	})
	return c.found
}
