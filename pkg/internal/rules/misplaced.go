package rules

import (
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/workspace"
)

// MisplacedStates reports the state files that a deployer would take for manifests, and returns the edits that move them.
func MisplacedStates(r *workspace.Repo) ([]ingress.Finding, []repofiles.Edit) {
	var report ingress.Report
	var moves []repofiles.Edit
	for _, name := range r.StateFiles() {
		what, at, trips := r.Deployment.TakesForManifest(name)
		if !trips || r.Where.File != "" && r.Where.File != ledger.IngressFile(name) {
			continue
		}
		severity, unless := ingress.Error, ""
		if strings.Contains(what, "Argo CD") {
			severity, unless = ingress.Warning, ", unless Argo CD is 3.1 or later"
		}
		report.Add(StateFilePlace, severity, fault.Position{File: name}, name, "%s (%s) takes this state file for a manifest and fails%s", what, at, unless).
			WithHint("`portctl check --fix` moves it to %s", ledger.Apart(name))
		if !r.Files.Has(ledger.Apart(name)) {
			moves = append(moves, r.Files.Replace(ledger.Apart(name), r.Text(name)), r.Files.Delete(name))
		}
	}
	return report.Findings, moves
}
