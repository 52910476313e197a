package operation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
)

// cannotCarry marks a refusal that lies with the ingress, and not with the port's owner or its target.
type cannotCarry struct{ error }

func (c cannotCarry) Unwrap() error { return c.error }

// explain adds to a refusal what the rest of the repo has to do with it.
func explain(r *workspace.Repo, decide Decider, request Request, err error) error {
	if err == nil || fault.From(err).Kind == fault.Failed {
		return err
	}
	switch verb := request.Verb.(type) {
	case Map:
		if r.Where.Via != "" || !verb.suitsService() || strings.Contains(fault.From(err).Hint, "--via service") {
			return err
		}
		if r.HasNoIngress() || errors.As(err, new(cannotCarry)) && serviceWouldDo(r, decide, request) {
			return verb.orViaService(err)
		}
	case Unmap:
		if kind := fault.From(err).Kind; kind == fault.NotFound || kind == fault.Usage && r.Where.File+r.Where.Name == "" {
			return verb.elsewhere(r, err)
		}
	}
	return err
}

// suitsService reports whether the command for a Service of its own would ask for all that the map does.
// A port that is replaced may have a list of clients, which that command would drop.
func (m Map) suitsService() bool {
	return m.Host == "" && !m.Targets[0].Proxied() && m.NodePort == 0 && !m.Replace
}

// serviceWouldDo reports whether a map would pass with a Service of its own, at least once that is told its pods.
func serviceWouldDo(r *workspace.Repo, decide Decider, request Request) bool {
	err := decideInTurn(r.At(r.Where.OnServices()), decide, []Request{request}).Results[0].Err
	return err == nil || errors.As(err, new(ingress.NoSelector))
}

// orViaService adds the command that needs no ingress to a refusal's hint.
func (m Map) orViaService(err error) error {
	cause := *fault.From(err)
	port := "auto"
	if !m.Ports.IsZero() {
		port = m.Ports.String()
	}
	command := fmt.Sprintf("portctl map %s %s %s --via service", ports.JoinProtocols(m.Protocols), port, DescribeTargets(m.Targets))
	if sources := m.Limits.Sources; sources != nil {
		command += " --source-range " + sources.String()
	}
	return cause.WithHint("%s; or give the port a Service of its own: `%s`", cause.Hint, command)
}

// elsewhere says what has a port that the ingress lacks, if anything does.
func (u Unmap) elsewhere(r *workspace.Repo, err error) error {
	if u.Host != "" || fault.From(err).Kind == fault.Usage && r.Where.Via != "" {
		return err
	}
	rows := slices.DeleteFunc(r.Ports(inventory.InCluster(r.Where.Cluster)), func(p inventory.Port) bool {
		if !u.Ports.Contains(p.Port) || !slices.Contains(u.Protocols, p.Protocol) {
			return true
		}
		target, _ := ports.ReadTarget(p.Target)
		return len(u.Targets) > 0 && (target.Namespace != u.Targets[0].Namespace || target.Service != u.Targets[0].Service)
	})
	if len(rows) == 0 {
		return err
	}
	switch p := rows[0]; {
	case p.Status == inventory.Direct:
		return fault.New(fault.Refused, "%s of %s is not portctl's to close", p.MappingKey(), p.Target).At(p.File, p.Line).
			WithHint("remove the port there")
	case p.Via == inventory.ViaService && r.Where.Via == "":
		cause := *fault.From(err)
		return cause.WithHint("it is on the Service %s: `portctl unmap %s %s --via service`", p.Ingress, ports.JoinProtocols(u.Protocols), u.Ports)
	}
	return err
}
