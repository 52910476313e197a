package proposal

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"portctl/pkg/internal/expose"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/workspace"
)

// recordedRequest is a command as a proposal records it. It has no place for a secret, and none for
// the settings of init, migrate or check --fix, whose effect does not show in the ports.
type recordedRequest struct {
	Verb string `json:"verb"`

	File       string `json:"file,omitempty"`
	Name       string `json:"name,omitempty"`
	Cluster    string `json:"cluster,omitempty"`
	ValuesPath string `json:"valuesPath,omitempty"`

	Service operation.ServiceOptions `json:"service,omitzero"`

	Force         bool     `json:"force,omitempty"`
	Strict        bool     `json:"strict,omitempty"`
	Allow         []string `json:"allow,omitempty"`
	SubjectPrefix *string  `json:"subjectPrefix,omitempty"`

	recordedMapping
	Replace   bool   `json:"replace,omitempty"`
	RouteFile string `json:"routeFile,omitempty"`
	// Time is when a mapping is due, or by when what expire closes was.
	Time *time.Time `json:"time,omitempty"`
	// Wants and Taken are the input of sync, and Open and Count that of open.
	Wants []recordedMapping `json:"wants,omitempty"`
	Taken ports.Ranges      `json:"taken,omitempty"`
	Open  ports.Ranges      `json:"open,omitempty"`
	Count int               `json:"count,omitempty"`
}

// recordedMapping has the texts that the command line takes.
type recordedMapping struct {
	Protocols       string      `json:"protocol,omitempty"`
	Ports           ports.Range `json:"port,omitzero"`
	Target          string      `json:"target,omitempty"`
	NodePort        ports.Port  `json:"nodePort,omitempty"`
	ServiceNodePort ports.Port  `json:"serviceNodePort,omitempty"`
	Host            string      `json:"sni,omitempty"`
	ports.Limits
	ViaService bool   `json:"viaService,omitempty"`
	IP         string `json:"ip,omitempty"`
}

// recordRequest returns a decision's request as it can be made again, or nil, and who is to make it.
func recordRequest(d operation.Decision) (_ json.RawMessage, owner string) {
	w, request := d.Workspace, d.Request
	at, owner := d.Where, request.Owner
	r := recordedRequest{
		File: at.File, Name: at.Name, Cluster: at.Cluster, ValuesPath: at.ValuesPath, Service: request.Service,
		Force: request.Force, Strict: request.Strict, Allow: request.Allow, SubjectPrefix: request.SubjectPrefix,
	}
	// A secret is recorded as force, which a rebuild confines to the very reservations that the proposal ends.
	useSecret := func(secret string, numbers ports.Range) {
		for p := range numbers.All() {
			if held, ok := w.AsRead.LedgerOf(p).Reservations[p]; ok && !held.Expired(w.Env.Now) && held.Opens(secret) {
				r.Force, owner = true, cmp.Or(owner, held.Owner)
			}
		}
	}
	switch v := request.Verb.(type) {
	case operation.Map:
		r.Verb, r.Replace, r.RouteFile, r.Time = "map", v.Replace, v.RouteFile, v.ExpiresAt
		r.recordedMapping = recordedMapping{ports.JoinProtocols(v.Protocols), v.Ports, operation.DescribeTargets(v.Targets), v.NodePort, 0, v.Host, v.Limits, false, ""}
		useSecret(v.Secret, v.Ports)
	case operation.Unmap:
		r.Verb, r.recordedMapping = "unmap", recordedMapping{Protocols: ports.JoinProtocols(v.Protocols), Ports: v.Ports, Host: v.Host}
		if at.Via != "" && len(v.Targets) > 0 {
			r.Target = operation.DescribeTargets(v.Targets) // it says which Service is meant
		}
	case operation.UnmapAll:
		r.Verb = "unmap-all"
	case operation.Expire:
		r.Verb, r.Time = "expire", &v.Due
	case operation.Release:
		r.Verb, r.Ports = "release", v.Ports
		useSecret(v.Secret, v.Ports)
	case operation.Open:
		r.Verb, r.Count = "open", v.Count
		if len(v.Ports) > 0 {
			var named []ports.Port
			for _, p := range d.Results[0].Ports {
				named = append(named, p.Port)
			}
			r.Open = ports.Join(named)
		}
	case operation.Sync:
		r.Verb, r.Taken = "sync", ports.Join(slices.DeleteFunc(slices.Clone(v.Input.NodePorts), func(p ports.Port) bool { return !p.Valid() }))
		for _, w := range v.Input.Wants {
			r.Wants = append(r.Wants, recordedMapping{string(w.Protocol), ports.Single(w.Port), w.Target.String(), w.NodePort, w.ServiceNodePort, w.Host, w.Limits, w.ViaService, w.IP})
		}
	default:
		return nil, owner
	}
	r.ViaService = at.Via != ""
	data, _ := json.Marshal(r) // It holds only text and numbers.
	return data, owner
}

// readRequest holds a recorded request to all that the command line would.
func readRequest(r record) (request operation.Request, where workspace.Where, err error) {
	var q recordedRequest
	if err := decodeStrictly(string(r.Request), &q); err != nil {
		return request, where, err
	}
	request.Guards = operation.Guards{Owner: r.Owner, Force: q.Force, Strict: q.Strict, Allow: q.Allow, SubjectPrefix: q.SubjectPrefix, Propose: true}
	where = workspace.Where{File: q.File, Name: q.Name, Cluster: q.Cluster, ValuesPath: q.ValuesPath}
	request.Service = q.Service
	if q.ViaService {
		where.Via = inventory.ViaService
	}
	if len(q.Allow) > len(rules.Names()) || !isOneLine(q.Name+q.Cluster+q.ValuesPath, 1000) ||
		!staysSame(q.File, repofiles.CleanPath) || !staysSame(q.RouteFile, repofiles.CleanYAMLPath) || !isAscending(q.Taken) || !isAscending(q.Open) {
		return request, where, errMalformed
	}
	if request.Verb, err = q.verb(); err != nil {
		return request, where, err
	}
	return request, where, request.Validate()
}

// staysSame reports whether a text is empty, or as its parser would leave it.
func staysSame(text string, parse func(string) (string, error)) bool {
	parsed, err := parse(text)
	return text == "" || err == nil && parsed == text && isOneLine(text, 4096)
}

func (q recordedRequest) verb() (operation.Verb, error) {
	switch {
	case q.Verb == "map":
		m, err := q.parse()
		m.Replace, m.RouteFile, m.ExpiresAt = q.Replace, q.RouteFile, q.Time
		return m, err
	case q.Verb == "unmap" && staysSame(q.Host, ports.ParseHost):
		protocols, err := ports.ParseProtocols(q.Protocols)
		unmap := operation.Unmap{Protocols: protocols, Ports: q.Ports, Host: q.Host, IgnoreNotFound: true}
		if err == nil && q.Target != "" {
			unmap.Targets, err = ports.ParseTargets(q.Target)
		}
		return unmap, err
	case q.Verb == "unmap-all":
		return operation.UnmapAll{}, nil
	case q.Verb == "expire" && q.Time != nil:
		return operation.Expire{Due: *q.Time}, nil
	case q.Verb == "release":
		return operation.Release{Ports: q.Ports}, nil
	case q.Verb == "open":
		return operation.Open{Ports: q.Open, Count: q.Count}, nil
	case q.Verb == "sync":
		return q.sync()
	}
	return nil, errMalformed
}

func (q recordedRequest) sync() (operation.Verb, error) {
	input := &expose.Input{}
	for _, r := range q.Taken {
		input.NodePorts = slices.AppendSeq(input.NodePorts, r.All())
	}
	for i, w := range q.Wants {
		m, err := w.parse()
		if err != nil || len(m.Protocols) != 1 || len(m.Targets) != 1 || (operation.Request{Verb: m, Service: operation.ServiceOptions{IP: w.IP}}).Validate() != nil {
			return nil, errMalformed
		}
		input.Wants = append(input.Wants, expose.Want{
			Protocol: m.Protocols[0], Port: w.Ports.First, Host: w.Host, Target: m.Targets[0], ViaService: w.ViaService, IP: w.IP, Limits: w.Limits,
			NodePort: w.NodePort, ServiceNodePort: w.ServiceNodePort, File: "the recorded input", Line: i + 1,
		})
	}
	return operation.Sync{Input: input}, nil
}

func (m recordedMapping) parse() (operation.Map, error) {
	protocols, protocolErr := ports.ParseProtocols(m.Protocols)
	targets, targetErr := ports.ParseTargets(m.Target)
	if errors.Join(protocolErr, targetErr) != nil || !staysSame(m.Host, ports.ParseHost) ||
		m.ServiceNodePort != 0 && !m.ServiceNodePort.Valid() {
		return operation.Map{}, errMalformed
	}
	return operation.Map{Protocols: protocols, Ports: m.Ports, Targets: targets, NodePort: m.NodePort, Host: m.Host, Limits: m.Limits}, nil
}
