package operation

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"portctl/pkg/internal/expose"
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

	Force         bool     `json:"force,omitempty"`
	Strict        bool     `json:"strict,omitempty"`
	Allow         []string `json:"allow,omitempty"`
	SubjectPrefix *string  `json:"subjectPrefix,omitempty"`

	recordedMapping
	Replace   bool   `json:"replace,omitempty"`
	RouteFile string `json:"routeFile,omitempty"`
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
}

// recordRequest returns the request as it can be made again, or nil. It may change who makes it.
func (c *change) recordRequest(request Request, owner *string) json.RawMessage {
	at := request.where
	r := recordedRequest{
		File: at.File, Name: at.Name, Cluster: at.Cluster, ValuesPath: at.ValuesPath,
		Force: c.Force, Strict: c.Strict, Allow: c.Allow, SubjectPrefix: c.SubjectPrefix,
	}
	// A secret is recorded as force, which a rebuild confines to the very reservations that the proposal ends.
	useSecret := func(secret string, numbers ports.Range) {
		for p := range numbers.All() {
			if held, ok := c.base.LedgerOf(p).Reservations[p]; ok && held.Opens(secret) {
				r.Force, *owner = true, cmp.Or(*owner, held.Owner)
			}
		}
	}
	switch v := request.Verb.(type) {
	case Map:
		r.Verb, r.Replace, r.RouteFile = "map", v.Replace, v.RouteFile
		r.recordedMapping = recordedMapping{ports.JoinProtocols(v.Protocols), v.Ports, describeTargets(v.Targets), v.NodePort, 0, v.Host}
		useSecret(v.Secret, v.Ports)
	case Unmap:
		r.Verb, r.recordedMapping = "unmap", recordedMapping{Protocols: ports.JoinProtocols(v.Protocols), Ports: v.Ports, Host: v.Host}
	case UnmapAll:
		r.Verb = "unmap-all"
	case Release:
		r.Verb, r.Ports = "release", v.Ports
		useSecret(v.Secret, v.Ports)
	case Open:
		r.Verb, r.Count = "open", v.Count
		if len(v.Ports) > 0 {
			var named []ports.Port
			for _, p := range c.result.Ports {
				named = append(named, p.Port)
			}
			r.Open = ports.Join(named)
		}
	case Sync:
		r.Verb, r.Taken = "sync", ports.Join(slices.DeleteFunc(slices.Clone(v.Input.NodePorts), func(p ports.Port) bool { return !p.Valid() }))
		for _, w := range v.Input.Wants {
			r.Wants = append(r.Wants, recordedMapping{string(w.Protocol), ports.Single(w.Port), w.Target.String(), w.NodePort, w.ServiceNodePort, w.Host})
		}
	default:
		return nil
	}
	data, _ := json.Marshal(r) // It holds only text and numbers.
	return data
}

// readRequest holds a recorded request to all that the command line would.
func readRequest(r record) (request Request, err error) {
	var q recordedRequest
	if err := decodeStrictly(string(r.Request), &q); err != nil {
		return request, err
	}
	request.Guards = Guards{Owner: r.Owner, Force: q.Force, Strict: q.Strict, Allow: q.Allow, SubjectPrefix: q.SubjectPrefix, Propose: true}
	request.where = workspace.Where{File: q.File, Name: q.Name, Cluster: q.Cluster, ValuesPath: q.ValuesPath}
	unknownRule := slices.ContainsFunc(q.Allow, func(rule string) bool { return !slices.Contains(rules.Names(), rule) })
	if unknownRule || len(q.Allow) > len(rules.Names()) || !isOneLine(orElse(q.SubjectPrefix, ""), 100) || !isOneLine(q.Name+q.Cluster+q.ValuesPath, 1000) ||
		!staysSame(q.File, repofiles.CleanPath) || !staysSame(q.RouteFile, repofiles.CleanYAMLPath) || !isAscending(q.Taken) || !isAscending(q.Open) {
		return request, errMalformed
	}
	request.Verb, err = q.verb(r.Owner)
	return request, err
}

// staysSame reports whether a text is empty, or as its parser would leave it.
func staysSame(text string, parse func(string) (string, error)) bool {
	parsed, err := parse(text)
	return text == "" || err == nil && parsed == text && isOneLine(text, 4096)
}

func (q recordedRequest) verb(owner string) (Verb, error) {
	switch {
	case q.Verb == "map":
		protocols, targets, err := q.parse()
		return Map{Protocols: protocols, Ports: q.Ports, Targets: targets, NodePort: q.NodePort, Replace: q.Replace, Host: q.Host, RouteFile: q.RouteFile}, err
	case q.Verb == "unmap" && !q.Ports.IsZero() && staysSame(q.Host, ports.ParseHost):
		protocols, err := ports.ParseProtocols(q.Protocols)
		return Unmap{Protocols: protocols, Ports: q.Ports, Host: q.Host, IgnoreNotFound: true}, err
	case q.Verb == "unmap-all" && owner != "":
		return UnmapAll{}, nil
	case q.Verb == "release" && !q.Ports.IsZero():
		return Release{Ports: q.Ports}, nil
	case q.Verb == "open" && q.Count >= 0 && q.Count <= int(ports.Max):
		return Open{Ports: q.Open, Count: q.Count}, nil
	case q.Verb == "sync" && owner != "":
		return q.sync()
	}
	return nil, errMalformed
}

func (q recordedRequest) sync() (Verb, error) {
	input := &expose.Input{}
	for _, r := range q.Taken {
		input.NodePorts = slices.AppendSeq(input.NodePorts, r.All())
	}
	for i, w := range q.Wants {
		protocols, targets, err := w.parse()
		if err != nil || len(protocols) != 1 || len(targets) != 1 {
			return nil, errMalformed
		}
		input.Wants = append(input.Wants, expose.Want{
			Protocol: protocols[0], Port: w.Ports.First, Host: w.Host, Target: targets[0],
			NodePort: w.NodePort, ServiceNodePort: w.ServiceNodePort, File: "the recorded input", Line: i + 1,
		})
	}
	return Sync{Input: input}, nil
}

func (m recordedMapping) parse() ([]ports.Protocol, []ports.Target, error) {
	protocols, protocolErr := ports.ParseProtocols(m.Protocols)
	targets, targetErr := ports.ParseTargets(m.Target)
	inRange := func(first ports.Port) bool {
		return first == 0 || first.Valid() && ports.Span(first, len(targets)).Last.Valid()
	}
	if errors.Join(protocolErr, targetErr) != nil || !m.Ports.IsZero() && m.Ports.Len() != len(targets) ||
		!inRange(m.NodePort) || !inRange(m.ServiceNodePort) || !staysSame(m.Host, ports.ParseHost) ||
		m.Host != "" && (len(targets) > 1 || slices.Contains(protocols, ports.UDP)) {
		return nil, nil, errMalformed
	}
	return protocols, targets, nil
}
