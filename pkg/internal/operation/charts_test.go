package operation

import (
	"testing"

	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/testkit/bigrepo"
	"portctl/pkg/internal/workspace"
)

// Only a render fetches the files that a template reads.
func TestAWriteRendersNoChartThatCannotBearOnIt(t *testing.T) {
	const dashboard = "charts/app-20/dashboard.json"
	w := newWorld("", "")
	w.files = bigrepo.Charts(1)
	w.files[dashboard] = "{}"
	w.files["charts/app-20/templates/dashboard.yaml"] = `{kind: ConfigMap, apiVersion: v1, metadata: {name: a}, data: {a: {{ .Files.Get "dashboard.json" | quote }} }}`
	w.files["charts/app-20/values.yaml"] += "others: [LoadBalancer]\n"
	d, err := Alone(w.batch(Request{Verb: Map{
		Protocols: []ports.Protocol{ports.TCP}, Ports: ports.Single(7000), Targets: []ports.Target{{Namespace: "postgres", Service: "pg", Port: "5432"}},
	}}))
	if err != nil || len(d.Edits) == 0 || d.Workspace.Files.Fetched(dashboard) {
		t.Fatalf("the chart was rendered, or the write failed: %v", err)
	}
	r, err := workspace.Read(t.Context(), w, w.where, w.env)
	if err == nil {
		_, err = report.ListEach(r, true)
	}
	if err != nil || !r.Files.Fetched(dashboard) {
		t.Errorf("a listing did not render the chart: %v", err)
	}
}
