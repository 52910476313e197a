// Package address knows the load balancers, and works out which address a Service gets and whom it shares that with.
// It goes by their source and documentation.
package address

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules/loadbalancer"
)

// TypeLoadBalancer is the type of Service that a load balancer serves.
const TypeLoadBalancer = "LoadBalancer"

// TailscaleExpose is the annotation that opens a Service of any type to a tailnet.
const TailscaleExpose = "tailscale.com/expose"

const local = "Local"

// Service is what decides a Service's address.
type Service struct {
	// What names it in a message. ID is the same for two descriptions of one Service.
	What, ID  string
	Namespace string
	At        fault.Position

	Type, Class           string
	Annotations, Labels   map[string]string
	LoadBalancerIP        string
	ExternalIPs           []string
	ExternalTrafficPolicy string
	Filter
	// Selector is nil where the repo does not show it.
	Selector map[string]string
	// Provider is the kind of load balancer that the user recorded for it, or empty.
	Provider loadbalancer.Kind

	Ports []Port
}

// Port is a port of a Service, or a number that is kept for it.
type Port struct {
	ports.Key
	At fault.Position
	// Reserved and Open mark a number that is not on the Service yet.
	Reserved, Open bool
}

// first returns the first of the annotations that the Service has, with its value.
func (s Service) first(annotations []string) (name, value string) {
	for _, name := range annotations {
		value := s.Annotations[name]
		if name == loadBalancerIP {
			value = s.LoadBalancerIP
		}
		if value != "" {
			return name, value
		}
	}
	return "", ""
}

func (s Service) policy() string { return cmp.Or(s.ExternalTrafficPolicy, "Cluster") }

func commaList(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

// Scope says who can reach an address. It is empty where the repo does not show that. Scripts depend on the words.
type Scope string

// The scopes.
const (
	Public  Scope = "public"
	Private Scope = "private"
)

// Widest returns the scope of something that has all of these.
func Widest(scopes ...Scope) Scope {
	if slices.Contains(scopes, Public) {
		return Public
	}
	return slices.Min(scopes) // one that is not known may be public
}

func scopeOf(ip netip.Addr) Scope {
	carrierGrade := netip.MustParsePrefix("100.64.0.0/10")
	if ip.IsGlobalUnicast() && !ip.IsPrivate() && !carrierGrade.Contains(ip) {
		return Public
	}
	return Private
}

// IPs is a set of addresses that can be compared with ==. In JSON it is a list.
type IPs string

// JoinIPs returns the set of those texts that are addresses.
func JoinIPs(texts []string) IPs {
	var all []string
	for _, text := range texts {
		if ip, err := netip.ParseAddr(text); err == nil {
			all = append(all, ip.String())
		}
	}
	slices.Sort(all)
	return IPs(strings.Join(slices.Compact(all), ","))
}

// List returns the addresses in order.
func (ips IPs) List() []string { return commaList(string(ips)) }

// MarshalJSON implements json.Marshaler.
func (ips IPs) MarshalJSON() ([]byte, error) { return json.Marshal(ips.List()) }

// UnmarshalJSON implements json.Unmarshaler.
func (ips *IPs) UnmarshalJSON(data []byte) error {
	var texts []string
	err := json.Unmarshal(data, &texts)
	*ips = JoinIPs(texts)
	return err
}

// ParseIP reads an address that a user gives, and returns its usual spelling.
func ParseIP(text string) (string, error) {
	ip, err := netip.ParseAddr(text)
	if err != nil || ip.Zone() != "" || !ip.IsGlobalUnicast() {
		return "", fault.New(fault.Usage, "%q is not an address that a Service can have", text).
			WithHint("give one IPv4 or IPv6 address, such as 192.0.2.10")
	}
	return ip.Unmap().String(), nil
}
