// Package ingress is what the verbs and the rules need from an ingress, whatever its kind.
// nginx and gateway read one from YAML, and write a changed copy back as edits.
package ingress

import (
	"maps"
	"slices"
	"strings"

	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// Object names an ingress within its file. A values file has no name.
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
	Object
	File string
	Line int

	Mappings map[ports.Key]Mapping
	Pins     map[ports.Key]Pin
	Service  Service
	// Quotable counts the port keys that lack only quotes. QuoteKeys asks the driver to add them.
	Quotable  int
	QuoteKeys bool

	// Own are the ports that the ingress needs for itself.
	Own []OwnPort
	// NodePorts are the node ports that it holds apart from Pins.
	NodePorts []NodePort
	OddKeys   []OddKey
	Overrides []Override
	Detached  []Detached
	Traits    Traits

	// Sealed says why no write is safe, or is nil.
	Sealed error
	Driver Driver
}

// Driver is the part of an ingress that depends on its kind.
type Driver interface {
	// Admit returns why the ingress cannot express the mapping, or nil.
	Admit(key ports.Key, target ports.Target) error
	// Write queues the edits that turn the ingress as read into after.
	Write(after *Ingress, files Files)
}

// Files gives drivers the repo's files. Each is parsed once and has one editor.
type Files interface {
	// YAML returns a file, which has no documents if it does not exist.
	YAML(path string) (*yamledit.File, error)
	// Editor returns the editor of a file that YAML has returned.
	Editor(path string) *yamledit.Editor
}

// Mapping is where one protocol of one port goes.
type Mapping struct {
	// Text is the target as it is written.
	Text string
	// Target is zero where Text is malformed, a template or unknown.
	Target ports.Target
	// Problem says why Text is malformed.
	Problem string
	// Foreign marks an entry with more to it than portctl writes. Only --force changes it.
	Foreign bool
	Line    int
}

// To returns a mapping to the target.
func To(target ports.Target) Mapping { return Mapping{Text: target.String(), Target: target} }

// Known reports whether the mapping's target could be read.
func (m Mapping) Known() bool { return m.Target != ports.Target{} }

// Namespace returns the namespace that traffic goes to, as far as the text tells.
func (m Mapping) Namespace() string {
	if namespace, _, ok := strings.Cut(m.Text, "/"); ok {
		return namespace
	}
	return ""
}

// Describe names the target for a message.
func (m Mapping) Describe() string {
	if m.Text == "" {
		return "no known target"
	}
	return m.Text
}

// Pin fixes the node port of one protocol of one port.
type Pin struct {
	// NodePort is zero where the value is no port.
	NodePort ports.Port
	// Malformed is the value where it is neither a port nor a template.
	Malformed string
	Line      int
}

// The types of a Service. An ingress without a Service has none.
const (
	TypeLoadBalancer = "LoadBalancer"
	TypeNodePort     = "NodePort"
	TypeClusterIP    = "ClusterIP"
)

// Service is the Kubernetes Service in front of the ingress.
type Service struct {
	Type                  string
	Class                 string
	Annotations           map[string]string
	ExternalTrafficPolicy string
	HealthCheckNodePort   ports.Port
	SourceRanges          []string
	// Web are its TCP ports for HTTP and TLS.
	Web  []WebPort
	Line int
}

// WebPort is a port of the Service that is no mapping.
type WebPort struct{ Port, NodePort ports.Port }

// OwnPort is a port that no mapping may take.
type OwnPort struct {
	Port ports.Port
	// TCPOnly leaves the number usable for UDP.
	TCPOnly bool
	// Tolerated marks one that can be mapped as the release is applied today.
	Tolerated bool
	What      string
	Line      int
}

// NodePort is a node port and what holds it.
type NodePort struct {
	Port ports.Port
	What string
	Line int
	// For is the mapped number that it serves, if any.
	For ports.Port
}

// KeyProblem is what is wrong with a key.
type KeyProblem int

// The ways in which a key can be wrong.
const (
	BadKey KeyProblem = iota
	DuplicateKey
	// DuplicateParent is the key of a port map itself, or of a map around it.
	DuplicateParent
	UnquotedKey
	// TemplateKey is no fault, but hides which port is meant.
	TemplateKey
)

// OddKey is a key of a port map that is not a quoted, unique port.
type OddKey struct {
	Problem KeyProblem
	// Map is the map's dotted path.
	Map  string
	Text string
	// Key has no port where the text does not resemble one.
	Key ports.Key
	// OfPin tells a map of pins from a map of targets.
	OfPin bool
	Line  int
}

// Override is a setting that beats entries of the port maps or the pins.
type Override struct {
	// Key says which entries: no protocol means both, and no port means all.
	Key  ports.Key
	Pins bool
	// Soft marks one that users set to this end, so it draws only a warning.
	Soft bool
	What string
	Line int
}

// Covers reports whether the override beats the entry.
func (o Override) Covers(k ports.Key) bool {
	return (o.Key.Protocol == "" || o.Key.Protocol == k.Protocol) && (o.Key.Port == 0 || o.Key.Port == k.Port)
}

// Detached is a mapping whose listener and route no longer find each other.
type Detached struct {
	What, Hint string
	File       string
	Line       int
}

// Spot is something in the ingress file that a finding can point at.
type Spot struct {
	What string
	Line int
}

// Traits are what the rules need to know about how the ingress is deployed. A zero Spot is absent.
type Traits struct {
	// CanPin says that the ingress can fix node ports.
	CanPin bool
	// ProxyByPolicy says that the PROXY protocol is set in objects that portctl does not read.
	ProxyByPolicy bool
	// MaxListeners limits mappings plus OtherListeners, if it is not zero.
	MaxListeners, OtherListeners int
	PortNamePrefix               Spot
	// OnHost is the setting that binds every mapped port on the nodes.
	OnHost Spot
	// ClientSideApply says how to turn on server-side apply, where it is off.
	ClientSideApply string
	PatchOnly       Spot
	PreserveValues  Spot
	Recreate        Spot
	// Unseen are sources of values that may hold more ports.
	Unseen []Spot
	// Misplaced are port maps where the chart does not look.
	Misplaced []Spot
}

// Clone returns a copy whose mappings, pins and annotations can be changed.
func (in *Ingress) Clone() *Ingress {
	c := *in
	c.Mappings, c.Pins = maps.Clone(in.Mappings), maps.Clone(in.Pins)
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

// IsNodePort reports whether clients reach the ingress on node ports.
func (in *Ingress) IsNodePort() bool { return in.Service.Type == TypeNodePort }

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
