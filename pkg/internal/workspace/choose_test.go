package workspace_test

import (
	"maps"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/layouts"
	"portctl/pkg/internal/workspace"
)

const twoIngresses = `
-- kustomization.yaml --
resources: [nginx.yaml, gateway.yaml]
-- nginx.yaml --
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: nginx, namespace: edge}
spec: {chart: {spec: {chart: ingress-nginx}}}
-- gateway.yaml --
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: public, namespace: edge}
spec: {gatewayClassName: envoy, listeners: [{name: ssh, protocol: TCP, port: 22}]}
`

func TestOpenChooses(t *testing.T) {
	const (
		ofNginx   = "-- nginx.yaml-state.json --\n" + `{"version": 3, "ingress": {"kind": "HelmRelease", "name": "nginx", "namespace": "edge"}}` + "\n"
		ofGateway = "-- gateway.yaml-state.json --\n" + `{"version": 3, "ingress": {"kind": "Gateway", "name": "public", "namespace": "edge"}}` + "\n"
	)
	for name, c := range map[string]struct {
		more       string
		where      workspace.Where
		file, fail string
	}{
		"none of two without a state file": {fail: "found 2 ingresses"},
		"the one with a state file":        {more: ofGateway, file: "gateway.yaml"},
		"none of two with a state file":    {more: ofGateway + ofNginx, fail: "found 2 ingresses"},
		"a name over a state file":         {more: ofGateway, where: workspace.Where{Name: "edge/nginx"}, file: "nginx.yaml"},
		"a file":                           {where: workspace.Where{File: "gateway.yaml"}, file: "gateway.yaml"},
		"a file that nothing deploys":      {more: "-- v.yaml --\ntcp: {}\ncontroller: {}\n", where: workspace.Where{File: "v.yaml"}, file: "v.yaml"},
		"an unknown name":                  {where: workspace.Where{Name: "other"}, fail: `no ingress called "other"`},
		"an unknown cluster":               {where: workspace.Where{Cluster: "mars"}, fail: `no cluster called "mars"`},
		"a file without an ingress":        {where: workspace.Where{File: "kustomization.yaml"}, fail: "ingress"},
	} {
		t.Run(name, func(t *testing.T) {
			files := layouts.Parse(twoIngresses)
			maps.Copy(files, layouts.Parse(c.more))
			r, err := workspace.OpenRepo(files.Open(t), c.where, workspace.Env{})
			if err != nil {
				t.Fatal(err)
			}
			w, err := r.Open(false)
			switch {
			case err != nil && (c.fail == "" || !strings.Contains(err.Error(), c.fail)):
				t.Errorf("got %v", err)
			case err == nil && w.Source().File != c.file:
				t.Errorf("chose %s", w.Source().File)
			}
		})
	}
}
