package ingress

import (
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
)

// Driver is the part of an ingress that depends on its kind.
type Driver interface {
	// Admit returns why the ingress cannot express the mapping, or nil.
	Admit(key ports.Key, m Mapping) error
	// Write queues the edits that turn the ingress as read into after.
	Write(after *Ingress, changes *repofiles.Changes)
	// Check applies the kind's own rules to the ingress as read, or to a changed copy.
	Check(in *Ingress, r *Report)
	// CheckChange applies those of its rules that are about a change itself.
	CheckChange(before, after *Ingress, d Delta, r *Report)
}

// Capabilities are what one ingress can do beyond plain mappings. The zero value is none of it.
type Capabilities struct {
	// Pinning is nil where it cannot fix node ports.
	Pinning *Pinning
	// Fixes describes what Write repairs when Fix is set.
	Fixes []string
	// NumericTargets says that it takes a Service's port by number only.
	NumericTargets bool
	// WritesRoutes says that a mapping can name a file for its route.
	WritesRoutes bool
	// RoutesByHost lets several mappings share a TCP port by TLS server name. Their keys have a Host.
	// The ingress counts such a port among Own, and opens it with the first name and closes it with the last.
	RoutesByHost bool
	// SourceRanges says that a mapping can have Sources. Admit still refuses those that it cannot write.
	SourceRanges bool
	// Way describes what lies between a mapping's port and its target. Without it, Sources go on the Service.
	Way func(k ports.Key, m Mapping) Way
	// TrustsByPort says that each mapping has its own Trusts. Otherwise TrustSetting holds those of the whole
	// ingress, and NoTrustEdit says that Write cannot set it.
	TrustsByPort, NoTrustEdit bool
	TrustSetting              string
	// Pods describes the pods that would carry a change's mappings. It may be nil.
	Pods func(d Delta) Pods
	// OnRequest is the Candidate's. Request is set for a Service of portctl's own, and would make it again.
	OnRequest bool
	Request   *ServiceRequest
	// Observer says what to look for in a running cluster. It may be nil.
	Observer func() Observer
}

// Pinning is how a kind fixes node ports.
type Pinning struct {
	// Setting holds the pins and TypeSetting the Service's type, as hints name them.
	Setting, TypeSetting string
	// Ahead says that a number can be pinned before it is mapped, with no effect on the cluster.
	Ahead bool
}

// Pods are those of an ingress, as far as a NetworkPolicy goes by them. The zero value is pods that none applies to.
type Pods struct {
	Namespace string
	// Labels are those that are known. The pods may have others.
	Labels map[string]string
	// Ports has the pods' port for each key that is written.
	Ports map[ports.Key]PodPort
	// OwnPolicy says that their chart makes a policy, which admits what they need.
	OwnPolicy bool
}

// PodPort is a port of a pod. Its number or its name may be unknown.
type PodPort struct {
	Number ports.Port
	Name   string
}

func (p PodPort) String() string {
	if p.Number == 0 {
		return p.Name
	}
	return p.Number.String()
}
