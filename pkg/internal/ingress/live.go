package ingress

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ports"
)

// Observer is how one ingress shows in a running cluster.
type Observer struct {
	// Objects are those of the repo that every mapping depends on, and RouteObjects those that one does.
	Objects      []*manifest.Object
	RouteObjects map[ports.Key]*manifest.Object
	// List may be nil. It returns the object that holds a mapping's own list of clients, or nil.
	List func(k ports.Key) *manifest.Object
	// Front finds its open ports. It is zero where the repo does not tell which Service has them.
	Front Front
	// Listeners may be nil. It returns the open ports where there is more to them than what Front found.
	Listeners func(c LiveCluster, front Listeners) (Listeners, error)
	// Routes returns where each port goes. With an error, it still returns those that it could read.
	Routes func(c LiveCluster, open map[ports.Key]Opening) (map[ports.Key][]LiveRoute, error)
	// Outdated may be nil. It names a setting of a port that a pod with these arguments has otherwise than the repo.
	Outdated func(k ports.Key, args []string) string
	// DefaultCertificate is the common name of the certificate that it shows for a name without a route.
	DefaultCertificate string
}

// Front identifies the Services and pods of an ingress.
type Front struct {
	// Namespace is empty where the repo does not say.
	Namespace string
	// Names are those that its Services should have, the main one first.
	Names []string
	// Owns recognises its pods, and its Services where none has such a name.
	Owns func(LiveObject) bool
	// Undeclared says that its pods listen on ports that they do not list.
	Undeclared bool
}

// Listeners are the ports that an ingress has open.
type Listeners struct {
	// What names the object that was read, and Owner is that object. It is zero where the cluster lacks it.
	What  string
	Owner LiveObject
	Open  map[ports.Key]Opening
	// Services are the full names of the ingress's own.
	Services []string
}

// Opening returns that of a key, or else of its port.
func (l Listeners) Opening(k ports.Key) (Opening, bool) {
	open, found := l.Open[k]
	if !found {
		open, found = l.Open[ports.Key{Protocol: k.Protocol, Port: k.Port}]
	}
	return open, found
}

// Opening is one open port.
type Opening struct {
	Verdict
	// Name is the port's own.
	Name string
	// Host and Port are what clients dial. Host is empty where the cluster does not tell.
	Host           string
	Port, NodePort ports.Port
	// NeedsHost says that the port cannot work before it has a Host.
	NeedsHost bool
	// Served says that a ready pod is seen to have it.
	Served bool
}

// LiveRoute is something in a cluster that sends a port to a target.
type LiveRoute struct {
	Verdict
	What string
	// Target is zero where it names none.
	Target ports.Target
	// ID is zero for an entry of a ConfigMap, which also tells whether clients send a PROXY header. A route does not.
	ID manifest.ID
	// Refused marks one that gets no connections, and Conditional one that asks more of them than a server name.
	Refused, Conditional bool
}

// Leads reports whether the route goes to a target.
func (r LiveRoute) Leads(target ports.Target) bool {
	if r.ID.Name != "" {
		r.Target.AcceptProxy = target.AcceptProxy
	}
	return r.Target == target
}

// State is how a stage stands. Scripts depend on the words.
type State string

// The states. Waiting may still turn to OK without anybody's help.
const (
	OK      State = "ok"
	Waiting State = "waiting"
	Failed  State = "failed"
	Unknown State = "unknown"
)

// Verdict is a state, its reason and the way on.
type Verdict struct {
	State   State  `json:"state"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// Because returns a verdict with this state.
func (s State) Because(format string, args ...any) Verdict {
	return Verdict{State: s, Message: fmt.Sprintf(format, args...)}
}

// WithHint sets the way on.
func (v Verdict) WithHint(format string, args ...any) Verdict {
	v.Hint = fmt.Sprintf(format, args...)
	return v
}

// LiveCluster reads a running cluster. Asking again costs no request.
type LiveCluster interface {
	// List returns objects by namespace and name. There are none of a resource that the cluster does not serve.
	List(Query) ([]LiveObject, error)
}

// Query asks for the objects of one resource.
type Query struct {
	Group, Resource string
	// Versions are tried in order, and are separated by spaces.
	Versions string
	// Namespace, Name and the selector Labels narrow it, unless they are empty.
	Namespace, Name, Labels string
}

// LiveObject is an object of a running cluster.
type LiveObject struct {
	Namespace, Name     string
	Generation          int64
	Labels, Annotations map[string]string
	JSON                []byte
}

// FullName returns namespace/name, or the name alone.
func (o LiveObject) FullName() string { return Object{Name: o.Name, Namespace: o.Namespace}.FullName() }

// Decode returns the object's fields that T has.
func Decode[T any](o LiveObject) (fields T) {
	_ = json.Unmarshal(o.JSON, &fields) // a field of another type stays zero, and the others are still filled
	return fields
}

// PortOrName is a field that holds a port's number or its name.
type PortOrName string

// UnmarshalJSON implements json.Unmarshaler.
func (p *PortOrName) UnmarshalJSON(data []byte) error {
	*p = PortOrName(strings.Trim(string(data), `"`))
	return nil
}

// Condition is an item of a status's conditions.
type Condition struct {
	Type, Status, Reason, Message string
	ObservedGeneration            int64
}

// True and False are both false for a condition that is absent or unknown.
func (c Condition) True() bool { return c.Status == "True" }

// False reports whether the condition is known not to hold.
func (c Condition) False() bool { return c.Status == "False" }

// String gives the cluster's own reason, on one line.
func (c Condition) String() string {
	return strings.Trim(c.Reason+": "+strings.Join(strings.Fields(c.Message), " "), ": ")
}

// Current returns, by type, the conditions that are about the object as it is now.
// observed stands in for the generation of one that names none.
func Current(o LiveObject, conditions []Condition, observed int64) map[string]Condition {
	current := map[string]Condition{}
	for _, c := range conditions {
		if cmp.Or(c.ObservedGeneration, observed) == o.Generation {
			current[c.Type] = c
		}
	}
	return current
}
