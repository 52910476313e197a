package nginxconf

import (
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// ConfigMapFlag is the flag that points the controller at a protocol's port map.
func ConfigMapFlag(protocol ports.Protocol) string { return string(protocol) + "-services-configmap" }

// RawMaps are the ConfigMaps of the repo that a controller reads its mappings from.
type RawMaps map[ports.Protocol]*manifest.Object

// FindRawMaps returns those that the flags of a controller in the namespace name.
func FindRawMaps(cluster *deploy.Cluster, flags *yamledit.Node, namespace string) RawMaps {
	found := RawMaps{}
	for _, protocol := range ports.Protocols() {
		if o := FindConfigMap(cluster, flags.Get(ConfigMapFlag(protocol)).Text(), namespace); o != nil {
			found[protocol] = o
		}
	}
	return found
}

// FindConfigMap returns the ConfigMap that a flag of a controller in the namespace names, or nil.
func FindConfigMap(cluster *deploy.Cluster, ref, own string) *manifest.Object {
	namespace, name, ok := strings.Cut(strings.Replace(ref, PodNamespace, own, 1), "/")
	if !ok {
		return nil
	}
	if o := cluster.Find("ConfigMap", namespace, name); o != nil && o.Group == "" && o.Doc() != nil {
		return o
	}
	return nil
}

// Release is a release of the chart. With Maps, its values open the ports and those ConfigMaps hold the targets.
type Release struct {
	*ingress.Candidate
	Maps RawMaps
}
