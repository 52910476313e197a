package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
)

const bodyHint = `send JSON such as {"protocol": "TCP", "sourcePort": 50001, "targetService": "dns/coredns", "targetPort": 53}`

// readBody reads to the end, since only then does net/http notice a client that hangs up.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, *failure) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		return nil, &failure{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over %d KiB", maxBody>>10), bodyHint}
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, &failure{http.StatusRequestTimeout, "the body came too slowly", hintRetry}
	case err != nil:
		return nil, &failure{http.StatusBadRequest, "the body was cut short", hintRetry}
	}
	return body, nil
}

// mapping is the body of allocate and remove. Like the pcloud allocator, portctl looks at
// neither the content type nor other fields.
type mapping struct {
	Protocol      string     `json:"protocol"`
	SourcePort    ports.Port `json:"sourcePort"`
	TargetService string     `json:"targetService"`
	TargetPort    ports.Port `json:"targetPort"`
	Secret        string     `json:"secret"`
}

func parseReserve([]byte) (operation.Verb, error) { return operation.Reserve{}, nil }

func parseAllocate(body []byte) (operation.Verb, error) {
	m, protocols, err := parseMapping(body)
	if err != nil {
		return nil, err
	}
	targets, err := m.targets()
	return operation.Map{
		Protocols: protocols, Ports: ports.Span(m.SourcePort, 1), Targets: targets, Secret: m.Secret, NeedReservation: true,
	}, err
}

func parseRemove(body []byte) (operation.Verb, error) {
	m, protocols, err := parseMapping(body)
	if err != nil {
		return nil, err
	}
	verb := operation.Unmap{Protocols: protocols, Ports: ports.Span(m.SourcePort, 1)}
	if m.TargetService != "" || m.TargetPort != 0 {
		verb.Targets, err = m.targets()
	}
	return verb, err
}

// parseMapping does not pass on the decoder's words, which may quote a piece of the secret.
func parseMapping(body []byte) (m mapping, _ []ports.Protocol, _ error) {
	err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &m)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return m, nil, fault.New(fault.Usage, "%s has the wrong type", wrong.Field)
	} else if err != nil {
		return m, nil, fault.New(fault.Usage, "the body is not one JSON object")
	}
	protocol, err := ports.ParseProtocol(m.Protocol)
	if err != nil {
		return m, nil, fault.New(fault.Usage, "protocol must be TCP or UDP")
	}
	return m, []ports.Protocol{protocol}, checkPort("sourcePort", m.SourcePort)
}

func (m mapping) targets() ([]ports.Target, error) {
	if err := checkPort("targetPort", m.TargetPort); err != nil {
		return nil, err
	}
	target, err := ports.ReadTarget(m.TargetService + ":" + m.TargetPort.String())
	if err != nil {
		return nil, fault.New(fault.Usage, "targetService must be namespace/service, each a name of lower-case letters, digits and inner hyphens")
	}
	return []ports.Target{target}, nil
}

func checkPort(field string, p ports.Port) error {
	if !p.Valid() {
		return fault.New(fault.Usage, "%s must be from 1 to %d", field, ports.Max)
	}
	return nil
}
