package live

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
)

// The stages, in order.
const (
	Synced  = "synced"
	Exposed = "exposed"
	Routed  = "routed"
	Target  = "target"
	Probe   = "probe"
)

// Stages returns their names, in order.
func Stages() []string { return []string{Synced, Exposed, Routed, Target, Probe} }

// Report is how a cluster stands. Scripts depend on its JSON.
type Report struct {
	Live  bool    `json:"live"`
	Ports []Port  `json:"ports"`
	Drift []Drift `json:"drift"`
	// Unchecked says which drift could not be looked for.
	Unchecked []string `json:"unchecked,omitempty"`
}

// Port is a mapping and its stages. One that was freed is live once it is gone.
type Port struct {
	inventory.Port
	Live    bool    `json:"live"`
	Address string  `json:"address"`
	Stages  []Stage `json:"stages"`

	defaultCertificate string
}

// Stage is one question about a port, and its answer.
type Stage struct {
	Name string `json:"name"`
	ingress.Verdict
}

// The ways in which a cluster can differ from the repo.
const (
	NotInCluster  = "not-in-cluster"
	NotInGit      = "not-in-git"
	NodePortTaken = "node-port-taken"
)

// Drift is one such difference.
type Drift struct {
	Kind     string         `json:"kind"`
	Ingress  string         `json:"ingress"`
	Port     ports.Port     `json:"port"`
	Protocol ports.Protocol `json:"protocol,omitempty"`
	SNI      string         `json:"sni,omitempty"`
	Target   string         `json:"target,omitempty"`
	Message  string         `json:"message"`
}

// Stage returns the named one, or zero.
func (p Port) Stage(name string) Stage {
	if i := slices.IndexFunc(p.Stages, func(s Stage) bool { return s.Name == name }); i >= 0 {
		return p.Stages[i]
	}
	return Stage{}
}

func (p Port) first(state ingress.State) Stage {
	if i := slices.IndexFunc(p.Stages, func(s Stage) bool { return s.State == state }); i >= 0 {
		return p.Stages[i]
	}
	return Stage{}
}

// Blocker returns the stage that keeps the port from being live, or zero.
func (p Port) Blocker() Stage {
	blocker := cmp.Or(p.first(ingress.Failed), p.first(ingress.Waiting))
	if exposed := p.Stage(Exposed); blocker.Name == "" && exposed.State != ingress.OK {
		return exposed
	}
	return blocker
}

// conclude works out which ports are live.
func (r *Report) conclude() {
	r.Live = true
	for i, p := range r.Ports {
		r.Ports[i].Live = p.Blocker().Name == ""
		r.Live = r.Live && r.Ports[i].Live
	}
}

// final reports whether waiting longer is of no use: a stage has failed, or none waits.
func (r *Report) final() bool { return r.has(ingress.Failed) || !r.has(ingress.Waiting) }

func (r *Report) has(state ingress.State) bool {
	return slices.ContainsFunc(r.Ports, func(p Port) bool { return p.first(state).Name != "" })
}
