package allocate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"portctl/pkg/internal/allocate"
	"portctl/pkg/internal/testkit/layouts"
	"portctl/pkg/internal/workspace"
)

type noLog struct{}

func (noLog) Detail(string, ...any) {}
func (noLog) Note(string, ...any)   {}

const repo = `
-- kustomization.yaml --
resources: [nginx.yaml, service.yaml]
-- nginx.yaml --
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: nginx, namespace: edge}
spec: {chart: {spec: {chart: ingress-nginx}}, values: %s}
-- nginx.yaml-state.json --
{"version": 3, "ingress": {"kind": "HelmRelease", "name": "nginx", "namespace": "edge"}, "settings": {"range": "%s"}}
-- service.yaml --
apiVersion: v1
kind: Service
metadata: {name: other, namespace: apps}
spec: {type: NodePort, ports: [{port: 1, nodePort: 30000}]}
`

func TestTake(t *testing.T) {
	const onNodePorts = "{controller: {service: {type: NodePort}}}"
	for name, c := range map[string]struct {
		values, pool string
		count        int
		want         string
	}{
		"the first of the range":         {"{}", "5000-5009", 1, "5000"},
		"not a mapped number":            {"{udp: {'5000': a/b:1}}", "5000-5009", 1, "5001"},
		"not the controller's own":       {"{}", "443-444", 1, "444"},
		"a run without a gap":            {"{tcp: {'5001': a/b:1}}", "5000-5009", 3, "5002-5004"},
		"not another Service's":          {onNodePorts, "30000-30009", 1, "30001"},
		"none of a range that is used":   {"{tcp: {'5000': a/b:1}}", "5000-5000", 1, "used up"},
		"none outside of the node ports": {onNodePorts, "5000-5009", 1, "not within the node port range"},
	} {
		t.Run(name, func(t *testing.T) {
			files := layouts.Parse(fmt.Sprintf(repo, c.values, c.pool)).Open(t)
			r, err := workspace.OpenRepo(files, workspace.Where{}, workspace.Env{Now: time.Now()})
			if err != nil {
				t.Fatal(err)
			}
			w, err := r.Open(false)
			if err != nil {
				t.Fatal(err)
			}
			run, err := allocate.New(w, w.AsRead, w.AsRead.Clone(), noLog{}).Take(c.count, "")
			if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && run.String() != c.want {
				t.Errorf("got %s and %v, want %s", run, err, c.want)
			}
		})
	}
}
