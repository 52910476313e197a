package ingress

import (
	"net/url"
	"path"
	"strings"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
)

// ServiceRequest asks for a LoadBalancer Service of portctl's own, for the pods of another Service.
type ServiceRequest struct {
	// Target has no port.
	Target ports.Target
	// IP, Annotations, Selector and File may be empty. Name is set only where it brings back the Service Like.
	IP                    string
	Annotations, Selector map[string]string
	Name, File            string
	Sources               ports.Sources
	// Like is a Service whose load balancer and settings it takes over, in place of the cluster's usual ones.
	Like *address.Service
}

// AddressKind stands in for the kind of an address, which is no object.
const AddressKind = "Address"

// AddressLayer returns the layer whose state file has the reservations of an address. No file has its name.
func AddressLayer(cluster *deploy.Cluster, name string) Layer {
	file := addressFolder(cluster) + strings.ReplaceAll(name, ":", "_")
	return Layer{Object: Object{Kind: AddressKind, Name: name}, Position: fault.Position{File: file}, Defines: true}
}

// AddressOf is the reverse of AddressLayer.
func AddressOf(cluster *deploy.Cluster, file string) (name string, ok bool) {
	name, ok = strings.CutPrefix(file, addressFolder(cluster))
	name = strings.ReplaceAll(name, "_", ":")
	return name, ok && address.IsName(name)
}

func addressFolder(cluster *deploy.Cluster) string {
	return path.Join("addresses", url.QueryEscape(cluster.Name)) + "/"
}
