// Package rules is the rules that hold for every kind, for `check` and for every write.
package rules

import (
	"slices"
	"time"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/policy"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules/loadbalancer"
	"portctl/pkg/internal/workspace"
)

// The rules' names. Those of kinds and of load balancers are in their own packages.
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
	DoubleClaim        = "double-claim"
	NodePortClients    = "node-port-clients"
	Unpinned           = "unpinned"
	OrphanPin          = "orphan-pin"
	ExpiredReservation = "expired-reservation"
	Overdue            = "overdue"
	StaleOwner         = "stale-owner"
	NetworkPolicy      = "network-policy"
	TargetPort         = "target-port"
	NotDeployed        = inventory.NotDeployedRule
	Unread             = inventory.UnreadRule
	NoEffect           = workspace.NoEffectRule
	StateFilePlace     = "state-file-place"
	SharedNodePort     = "shared-node-port"
	AddressClash       = "address-clash"
	AddressSharing     = "address-sharing"
)

// Names returns every rule's name.
func Names() []string {
	return slices.Concat([]string{
		BadKey, DuplicateKey, UnquotedKey, BadTarget, ControllerPort, NodePortRange, NodePortClash, NodePortType,
		NodeDaemonPort, DoubleClaim, NodePortClients, Unpinned, OrphanPin, ExpiredReservation, Overdue, StaleOwner, SharedNodePort,
		TargetPort, NetworkPolicy, NotDeployed, Unread, NoEffect, StateFilePlace, CannotApply, Delayed, NoPrune, AddressClash, AddressSharing,
		SourceRange, Widened, ClientAddress,
	}, kinds.Rules(), loadbalancer.Rules(), []string{policy.Rule})
}

// Finding is one fault in one place.
type Finding = ingress.Finding

// The severities.
const (
	Error   = ingress.Error
	Warning = ingress.Warning
)

// Subject is one ingress and all that the rules see around it.
type Subject struct {
	In *ingress.Ingress
	// State holds the numbers, and Mapped is those mapped on any ingress that shares it.
	State     *ledger.State
	StateFile string
	StateText []byte
	Mapped    ledger.Set
	// Layers are the states of the ingress's other layers.
	Layers []*ledger.State
	// Pooling is false for an ingress that was cleared by a migration: open numbers do not concern it.
	Pooling bool
	// LoadBalancer is the kind that was set, if any.
	LoadBalancer loadbalancer.Kind
	// Sharing are the other ingresses that share the state.
	Sharing []*ingress.Ingress
	// Others returns who else has a node port. It is nil where that is not looked at.
	Others func(nodePort ports.Port) (inventory.Holder, bool)
	Now    time.Time
}

// Check returns the faults that stand in the files, in the order of their lines.
func Check(s Subject) []Finding {
	c := standing(s, ingress.Sorted(s.In.Mappings))
	c.targetPorts(ingress.Sorted(s.In.Mappings))
	c.addIssues(c.balancerIssues())
	c.overdue()
	return c.Sorted()
}

func standing(s Subject, limited []ports.Key) *checker {
	c := &checker{s, ingress.Report{At: s.In.Position}}
	c.keys()
	c.targets()
	c.ownPorts()
	c.pins()
	c.nodePorts()
	c.sourceRanges(limited)
	s.In.Driver.Check(s.In, &c.Report)
	c.Findings = append(c.Findings, s.In.Caveats...)
	c.state()
	c.splitNumbers()
	return c
}

// checker gathers the findings of one subject.
type checker struct {
	Subject
	ingress.Report
}
