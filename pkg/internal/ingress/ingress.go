// Package ingress is the model of an ingress, whatever its kind, and what a kind provides.
package ingress

import (
	"maps"
	"slices"
	"strings"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
)

// Object names an ingress within its file, as it is written there. A values file has no name.
type Object struct {
	Kind      string
	Name      string
	Namespace string
}

func (o Object) String() string { return strings.TrimSpace(o.Kind + " " + o.FullName()) }

// FullName returns namespace/name, or the name alone.
func (o Object) FullName() string {
	if o.Namespace == "" {
		return o.Name
	}
	return o.Namespace + "/" + o.Name
}

// Ingress is one ingress as read. Verbs change Mappings, Pins and the Service's annotations in a Clone.
type Ingress struct {
	// Object and Position are those of the layer that writes go to.
	Object
	fault.Position
	// Cluster is the one that gets it.
	Cluster *deploy.Cluster

	Mappings map[ports.Key]Mapping
	Pins     map[ports.Key]Pin
	Service  Service
	// Addresses returns the load balancers of its cluster. A kind must not call it while it loads the ingress.
	Addresses func() *address.Cluster
	// Fix asks Write to make the repairs of Can.Fixes.
	Fix bool

	// Trusts is whose PROXY header a new port believes, and WebList an allow-list that covers only HTTP, or zero.
	Trusts  ports.Sources
	WebList Spot

	// Own are the ports that the ingress needs for itself.
	Own []OwnPort
	// Avoid are further numbers that no draw should take.
	Avoid []ports.Port
	// NodePorts are the node ports that it holds apart from Pins.
	NodePorts   []NodePort
	InvalidKeys []InvalidKey
	// OnHost is the setting that binds every mapped port on the nodes, or zero.
	OnHost Spot
	// Unseen may define ports that are not among Mappings.
	Unseen []Spot
	// Caveats are about how well the ingress could be read, so every command repeats them.
	Caveats []Finding
	// Fragment marks a patch whose base is not known.
	Fragment bool

	// Sealed says why no write is safe, or is nil.
	Sealed error
	Driver Driver
	Can    Capabilities
}

func (in *Ingress) String() string { return in.Object.String() }

// Spot is something in a file that a message can point at.
type Spot struct {
	What string
	At   fault.Position
}

// Clone returns a copy whose mappings, pins and annotations can be changed.
func (in *Ingress) Clone() *Ingress {
	c := *in
	c.Mappings = maps.Clone(in.Mappings)
	c.Pins = maps.Clone(in.Pins)
	c.Service.Annotations = maps.Clone(in.Service.Annotations)
	return &c
}

// Has reports whether the key is mapped.
func (in *Ingress) Has(k ports.Key) bool {
	_, ok := in.Mappings[k]
	return ok
}

// Maps reports whether the number is mapped on either protocol.
func (in *Ingress) Maps(p ports.Port) bool {
	keys := p.Keys()
	return in.Has(keys[0]) || in.Has(keys[1])
}

// Routes is Maps without the ports that are only open.
func (in *Ingress) Routes(p ports.Port) bool {
	keys := p.Keys()
	return slices.ContainsFunc(keys[:], func(k ports.Key) bool { return in.Has(k) && !in.Mappings[k].Unrouted })
}

// Hosts returns, in order, the mappings that share a key's port by server name.
func (in *Ingress) Hosts(plain ports.Key) []ports.Key {
	if !in.Can.RoutesByHost || plain.Protocol != ports.TCP {
		return nil
	}
	var hosts []ports.Key
	for k := range in.Mappings {
		if k.Port == plain.Port && k.Host != "" {
			hosts = append(hosts, k)
		}
	}
	slices.SortFunc(hosts, ports.Key.Compare)
	return hosts
}

// Serves reports whether a key is mapped, plainly or for any server name.
func (in *Ingress) Serves(plain ports.Key) bool { return in.Has(plain) || len(in.Hosts(plain)) > 0 }

// IsNodePort reports whether clients reach the ingress on node ports.
func (in *Ingress) IsNodePort() bool { return in.Service.Type == TypeNodePort }

// Pinning says how the ingress pins node ports, and reports false where it cannot.
func (in *Ingress) Pinning() (Pinning, bool) {
	if in.Can.Pinning == nil {
		return Pinning{}, false
	}
	return *in.Can.Pinning, true
}

// NodePortsInUse returns the node ports that the release's Services get.
func (in *Ingress) NodePortsInUse() []ports.Port {
	var inUse []ports.Port
	for _, n := range in.NodePorts {
		inUse = append(inUse, n.Port)
	}
	for k, pin := range in.Pins {
		if pin.NodePort != 0 && in.Has(k) {
			inUse = append(inUse, pin.NodePort)
		}
	}
	return inUse
}

// Sorted returns the keys of mappings or pins by number, then protocol.
func Sorted[T any](m map[ports.Key]T) []ports.Key {
	return slices.SortedFunc(maps.Keys(m), ports.Key.Compare)
}
