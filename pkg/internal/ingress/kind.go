package ingress

import (
	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// Kind is one sort of ingress.
type Kind struct {
	// Name is what users call it.
	Name string
	// Objects names the kinds of Kubernetes object that it reads, apart from Services and Helm releases.
	Objects []string
	// Rules names the kind's own rules.
	Rules []string
	// Find returns all that is, or might be taken for, an ingress of the kind.
	Find func(site *Site) []*Candidate

	// Chart is set for a Helm chart. By that name, a file that is no manifest or does not parse is known to be its.
	Chart string
	// Settings are the kind's own, which `init` records.
	Settings []Setting
	// Listens may be nil. For a pod that plain manifests make, it returns the ports that the kind's proxy is set to
	// listen on, which the pod need not declare.
	Listens func(cluster *deploy.Cluster, namespace string, pod *yamledit.Node) []Listener
	// Create may be nil. It returns the manifests of a working ingress, in the usual namespace if none is given.
	Create func(namespace string, replicas int) []byte
}

// Site is one cluster, as kinds see it.
type Site struct {
	Files      *repofiles.Files
	Deployment *deploy.Deployment
	Cluster    *deploy.Cluster
	Releases   []helm.Release
	// Addresses are the names of those that have a state file.
	Addresses []string
	// ValuesPaths returns the keys that a flag or a state file says lead to a chart's values in the layer.
	ValuesPaths func(Layer) []string
	// Pooled returns the numbers that are open and reserved in a layer's state file.
	Pooled func(Layer) (open, reserved []ports.Port)

	remembered map[string]any
}

// Remember works something out once for a site, however many ingresses ask. key says what it is.
func Remember[T any](site *Site, key string, work func() T) T {
	if site.remembered == nil {
		site.remembered = map[string]any{}
	}
	if _, known := site.remembered[key]; !known {
		site.remembered[key] = work()
	}
	return site.remembered[key].(T)
}

// Setting is one of a kind's own. Kinds that have the same key share its flag.
type Setting struct {
	// Key is its name in the state file.
	Key, Flag, Usage string
	Parse            func(text string) (string, error)
	// NewFile is set where the value is a path: the content of the file if `init` has to create it, and what to say then.
	NewFile, NewFileNote string
}

// Listener is a port in the pod of a proxy that portctl does not write to.
type Listener struct {
	ServicePort
	Routes []ListenerRoute
}

// ListenerRoute is where a Listener sends all its traffic, or that for one server name.
type ListenerRoute struct {
	Host   string
	Target ports.Target
	At     fault.Position
}
