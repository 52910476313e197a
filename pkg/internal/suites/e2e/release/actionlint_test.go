//go:build e2e && unix

package release

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/project"
)

func TestActionlint(t *testing.T) {
	repo, action := folder{t: t, dir: t.TempDir()}, project.File(t, "action.yml")
	repo.run("git", "init", "--quiet", "--template=")
	at.Write(t, repo.path("action.yml"), action)
	workflow := func(name, text string) {
		// For a local action, actionlint also checks its metadata and each use of an input or output.
		at.Write(t, repo.path(".github", "workflows", name+".yml"), strings.ReplaceAll(text, "YOUR_ORG/portctl@main", "./"))
	}
	workflow("action", asWorkflow(t, action))
	var last string
	for _, name := range project.Glob(t, "docs/examples/github/*.yaml") {
		last = project.File(t, name)
		workflow(strings.TrimSuffix(path.Base(name), ".yaml"), last)
	}
	repo.run("actionlint")

	workflow("typo", strings.Replace(last, "command:", "commands:", 1))
	out, _ := repo.try("actionlint")
	wantPhrases(t, "actionlint's answer to a wrong input", out, `input "commands" is not defined`)
}

// asWorkflow turns the action into a reusable workflow, because actionlint reads the steps of workflows only.
func asWorkflow(t *testing.T, text string) string {
	var action struct {
		Inputs  map[string]yaml.Node
		Outputs map[string]struct{ Value string }
		Runs    struct{ Steps yaml.Node }
	}
	at.Check(t, yaml.Unmarshal([]byte(text), &action))
	var inputs, outputs string
	for name := range action.Inputs {
		inputs += name + ": {type: string}, "
	}
	for name, output := range action.Outputs {
		outputs += fmt.Sprintf("%s: %q, ", name, output.Value)
	}
	steps, err := yaml.Marshal(&action.Runs.Steps)
	at.Check(t, err)
	return fmt.Sprintf("on: {workflow_call: {inputs: {%s}}}\njobs:\n  action:\n    runs-on: ubuntu-latest\n    outputs: {%s}\n    steps:\n      %s",
		inputs, outputs, strings.ReplaceAll(string(steps), "\n", "\n      "))
}
