package cluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

const (
	gatewayModule = "sigs.k8s.io/gateway-api@v1.6.3"
	openCRD       = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[4]s}
  versions:
    - name: %[2]s
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`
)

// InstallGatewayAPI installs CRDs of the standard or the experimental channel, by their plural names.
func (c *Cluster) InstallGatewayAPI(t *testing.T, channel string, resources ...string) {
	t.Helper()
	// Asked for outside the module, so that it stays out of go.mod.
	var module struct{ Dir string }
	at.Check(t, json.Unmarshal([]byte(gittest.Run(t, t.TempDir(), "", "go", "mod", "download", "-json", gatewayModule)), &module))
	var crds []Manifest
	for _, resource := range resources {
		crds = append(crds, Manifests(t, at.Read(t, filepath.Join(module.Dir, "config", "crd", channel, "gateway.networking.k8s.io_"+resource+".yaml")))...)
	}
	c.InstallCRDs(t, crds)
}

// InstallKinds makes the server hold objects of some kinds, with any content.
func (c *Cluster) InstallKinds(t *testing.T, apiVersion string, kinds ...string) {
	t.Helper()
	group, version, _ := strings.Cut(apiVersion, "/")
	var crds []Manifest
	for _, kind := range kinds {
		plural := strings.ToLower(kind) + "s"
		if stem, ok := strings.CutSuffix(plural, "ys"); ok {
			plural = stem + "ies"
		}
		crds = append(crds, Manifests(t, fmt.Sprintf(openCRD, group, version, kind, plural))...)
	}
	c.InstallCRDs(t, crds)
}

// InstallCRDs waits until all their versions are served.
func (c *Cluster) InstallCRDs(t *testing.T, crds []Manifest) {
	t.Helper()
	var served []Manifest
	for _, m := range crds {
		var crd struct {
			Spec struct {
				Group    string
				Names    struct{ Kind string }
				Versions []struct {
					Name   string
					Served bool
				}
			}
		}
		at.Check(t, c.Apply(m, &crd))
		for _, version := range crd.Spec.Versions {
			if version.Served {
				served = append(served, Manifest{APIVersion: crd.Spec.Group + "/" + version.Name, Kind: crd.Spec.Names.Kind})
			}
		}
	}
	for _, m := range served {
		Await(t, func() error {
			path, err := c.collection(m)
			if err != nil {
				return err
			}
			return c.Call(http.MethodGet, path, "", nil)
		})
	}
}
