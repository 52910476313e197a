package ports

import (
	"errors"
	"fmt"
	"strings"

	"portctl/pkg/internal/fault"
)

const targetHint = "write namespace/service:port, as in dns/coredns:53 or dns/coredns:dns-tcp"

// Target is the port of a Service that traffic goes to.
type Target struct {
	Namespace string
	Service   string
	// Port is a number or the name of a port.
	Port        string
	AcceptProxy bool
	SendProxy   bool
}

// ParseTarget reads namespace/service:port[:PROXY[:PROXY]] as a user gives it.
func ParseTarget(s string) (Target, error) {
	t, err := ReadTarget(s)
	if err != nil {
		return Target{}, badTarget(s, err)
	}
	return t, nil
}

// ParseTargets is ParseTarget where the port may be a range. It returns a target for each port.
func ParseTargets(s string) ([]Target, error) {
	parts := strings.Split(s, ":")
	if len(parts) < 2 || !strings.Contains(parts[1], "-") || hasLetter(parts[1]) {
		t, err := ParseTarget(s)
		return []Target{t}, err
	}
	r, err := ParseRange(parts[1])
	if err != nil {
		return nil, err
	}
	parts[1] = r.First.String()
	t, err := ReadTarget(strings.Join(parts, ":"))
	if err != nil {
		return nil, badTarget(s, err)
	}
	targets := make([]Target, 0, r.Len())
	for p := range r.All() {
		t.Port = p.String()
		targets = append(targets, t)
	}
	return targets, nil
}

func badTarget(s string, cause error) error {
	if IsTemplate(s) {
		return fault.New(fault.Usage, "target %q holds {{ or ${, which Helm or Flux would expand", s).
			WithHint("give the final names: %s", targetHint)
	}
	return fault.New(fault.Usage, "bad target %q: %w", s, cause).WithHint(targetHint)
}

// ReadTarget parses a target, and on failure says only what is wrong with it.
func ReadTarget(s string) (Target, error) {
	name, rest, hasPort := strings.Cut(s, ":")
	namespace, service, hasNamespace := strings.Cut(name, "/")
	port, suffixes, _ := strings.Cut(rest, ":")
	accept, send, _ := strings.Cut(suffixes, ":")
	_, numeric := AsPort(port)
	switch {
	case !hasNamespace || namespace == "":
		return Target{}, errors.New("it names no namespace")
	case !hasPort || port == "":
		return Target{}, errors.New("it names no port")
	case !IsLabel(namespace):
		return Target{}, fmt.Errorf("%q is not a namespace's name", namespace)
	case !IsLabel(service):
		return Target{}, fmt.Errorf("%q is not a Service's name", service)
	case !numeric && (!IsLabel(port) || !hasLetter(port)):
		return Target{}, fmt.Errorf("%q is neither a port from 1 to 65535 nor a port's name", port)
	}
	for _, suffix := range []string{accept, send} {
		if suffix != "" && !strings.EqualFold(suffix, "PROXY") {
			return Target{}, fmt.Errorf("the suffix %q is unknown; only PROXY has a meaning", suffix)
		}
	}
	return Target{namespace, service, port, accept != "", send != ""}, nil
}

func (t Target) String() string {
	s := t.Namespace + "/" + t.Service + ":" + t.Port
	switch {
	case t.AcceptProxy && t.SendProxy:
		return s + ":PROXY:PROXY"
	case t.AcceptProxy:
		return s + ":PROXY"
	case t.SendProxy:
		return s + "::PROXY"
	}
	return s
}

// Proxied reports whether the target uses the PROXY protocol on either side.
func (t Target) Proxied() bool { return t.AcceptProxy || t.SendProxy }

// Plain returns the target without its PROXY suffixes.
func (t Target) Plain() Target {
	t.AcceptProxy, t.SendProxy = false, false
	return t
}

// For returns the target as the protocol can carry it: UDP has no PROXY header.
func (t Target) For(p Protocol) Target {
	if p == UDP {
		return t.Plain()
	}
	return t
}

// IsTemplate reports whether Helm, Argo CD or Flux will replace a part of s.
func IsTemplate(s string) bool { return strings.Contains(s, "{{") || strings.Contains(s, "${") }

// IsLabel reports whether s can name a namespace, a Service or a Service's port.
func IsLabel(s string) bool {
	if s == "" || len(s) > 63 || s[0] == '-' || s[len(s)-1] == '-' {
		return false
	}
	return !strings.ContainsFunc(s, func(r rune) bool {
		return r != '-' && (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
}

func hasLetter(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return r >= 'a' && r <= 'z' })
}

// ParseNamespace reads a namespace's name.
func ParseNamespace(text string) (string, error) {
	if !IsLabel(text) {
		return "", fault.New(fault.Usage, "it is not a namespace's name").WithHint("use up to 63 lower-case letters, digits and hyphens")
	}
	return text, nil
}
