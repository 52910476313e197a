package recipes

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/fakecluster"
	"portctl/pkg/internal/testkit/gittest"
	"portctl/pkg/internal/testkit/project"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// vars are environment variables, or the values of GitHub's expressions.
type vars map[string]string

func merged(all ...vars) vars {
	sum := vars{}
	for _, v := range all {
		maps.Copy(sum, v)
	}
	return sum
}

// runner is as much of a CI runner as the recipes use.
type runner struct {
	t *testing.T
	// dir is the workspace, and source the repo that is checked out there.
	dir, source string
	env         vars
	// log is all that the steps printed, before any masking.
	log string
	// summary is the file of the job's summary.
	summary string
}

// newRunner has the stand-in for helm on its PATH, and no portctl.
func newRunner(t *testing.T, source *gittest.Repo) *runner {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("CI runners run their steps with bash, which is not on PATH")
	}
	tools := t.TempDir()
	// A child writes it: a file that this process held open while it forked could not be run yet.
	gittest.Run(t, tools, helmStandIn, "sh", "-c", "cat >helm && chmod +x helm")
	gittest.Run(t, tools, ghStandIn, "sh", "-c", "cat >gh && chmod +x gh")
	r := &runner{t: t, dir: t.TempDir(), source: source.Dir, env: vars{"PATH": os.Getenv("PATH")}}
	r.addPath(tools)
	r.summary = at.Write(t, filepath.Join(t.TempDir(), "summary"), "")
	// The cluster has, from the start, all that the recipes will map.
	ingress := fakecluster.Nginx("ingress", "udp 49152 games/quake:7777", "tcp 49152 preview-7/db:5432", "tcp 49153 preview-8/db:5432")
	r.env["KUBECONFIG"] = fakecluster.Start(t, strings.ReplaceAll(ingress, "ingress-nginx", "ingress-public-ingress-nginx"),
		fakecluster.Target("games", "quake", "UDP", 7777, true),
		fakecluster.Target("preview-7", "db", "TCP", 5432, true), fakecluster.Target("preview-8", "db", "TCP", 5432, true)).Kubeconfig
	return r
}

func (r *runner) addPath(dir string) {
	r.env["PATH"] = dir + string(os.PathListSeparator) + r.env["PATH"]
}

// checkOut makes a shallow clone, as runners do.
func (r *runner) checkOut() { r.checkOutTo("1") }

func (r *runner) checkOutTo(depth string) {
	gittest.Run(r.t, r.dir, "", "git", "clone", "--quiet", "--depth", depth, "file://"+r.source, ".")
}

// bash runs a script with options, and returns its exit code.
func (r *runner) bash(script string, env vars, options ...string) int {
	cmd := exec.Command("bash", append(options, at.Write(r.t, filepath.Join(r.t.TempDir(), "step.sh"), script))...)
	cmd.Dir, cmd.Env = r.dir, os.Environ()
	for name, value := range merged(r.env, env) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, _ := cmd.CombinedOutput()
	r.log += string(out)
	return cmd.ProcessState.ExitCode()
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	at.Check(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

// gitLabJob runs a job's script in one shell, with the project's variables and portctl in its image.
func (r *runner) gitLabJob(pipeline, name string, project vars) int {
	jobs := decode[map[string]struct {
		Extends   string
		Variables vars
		Script    []string
	}](r.t, pipeline)
	job, env := jobs[name], merged(project)
	for name, value := range merged(jobs[job.Extends].Variables, job.Variables) {
		env[name] = os.Expand(value, func(name string) string { return project[name] })
	}
	r.addPath(filepath.Dir(gittest.Binary(r.t)))
	r.checkOut()
	return r.bash(strings.Join(job.Script, "\n"), env, "-eo", "pipefail")
}

type step struct {
	ID, Uses, Run, Shell string
	With, Env            vars
}

type action struct {
	Inputs  map[string]struct{ Default string }
	Outputs map[string]struct{ Value string }
	Runs    struct{ Steps []step }
}

// evaluate fills in ${{ }}. An output that no step set is empty, as on GitHub.
func (r *runner) evaluate(texts, context vars) vars {
	done := vars{}
	for name, text := range texts {
		done[name] = regexp.MustCompile(`\$\{\{.*?\}\}`).ReplaceAllStringFunc(text, func(expression string) string {
			expression = strings.Trim(expression, "${ }")
			value, known := context[expression]
			if !known && !strings.HasPrefix(expression, "steps.") {
				r.t.Fatalf("no value for %s", expression)
			}
			return value
		})
	}
	return done
}

// gitHubWorkflow runs the one job that the event selects.
func (r *runner) gitHubWorkflow(text string, context vars) int {
	workflow := decode[struct {
		Env  vars
		Jobs map[string]struct {
			If    string
			Env   vars
			Steps []step
		}
	}](r.t, text)
	var selected []string
	for name, job := range workflow.Jobs {
		if !slices.ContainsFunc(strings.Split(job.If, "&&"), func(condition string) bool {
			words := strings.Fields(condition)
			return len(words) > 0 && (context[words[0]] == strings.Trim(words[2], "'")) != (words[1] == "==")
		}) {
			selected = append(selected, name)
		}
	}
	if len(selected) != 1 {
		r.t.Fatalf("the event selects the jobs %q", selected)
	}
	job := workflow.Jobs[selected[0]]
	maps.Copy(r.env, r.evaluate(merged(workflow.Env, job.Env), context))
	return r.steps(job.Steps, merged(context))
}

// steps runs until one fails, and adds their outputs to the context.
func (r *runner) steps(steps []step, context vars) int {
	for _, s := range steps {
		var outputs vars
		var exit int
		switch name, _, _ := strings.Cut(s.Uses, "@"); name {
		case "":
			outputs, exit = r.script(s, r.evaluate(s.Env, context))
		case "actions/checkout":
			r.checkOutTo(cmp.Or(s.With["fetch-depth"], "1"))
		case "YOUR_ORG/portctl":
			outputs, exit = r.action(r.evaluate(s.With, context))
		default:
			r.t.Fatalf("no stand-in for %s", s.Uses)
		}
		for name, value := range outputs {
			context["steps."+s.ID+".outputs."+name] = value
		}
		if exit != 0 {
			return exit
		}
	}
	return 0
}

func (r *runner) script(s step, env vars) (outputs vars, exit int) {
	if strings.Contains(s.Run, "${{") {
		r.t.Fatalf("an expression would become script text:\n%s", s.Run)
	}
	dir := r.t.TempDir()
	output, path := at.Write(r.t, filepath.Join(dir, "output"), ""), at.Write(r.t, filepath.Join(dir, "path"), "")
	// All tests share RUNNER_TEMP, so the action's build is up to date after the first.
	env = merged(env, vars{"GITHUB_OUTPUT": output, "GITHUB_PATH": path, "GITHUB_STEP_SUMMARY": r.summary, "GITHUB_ACTION_PATH": project.Root(r.t), "RUNNER_TEMP": filepath.Join(os.Getenv("HOME"), "runner temp")})
	options := map[string][]string{"default": {"-e"}, "bash": {"-eo", "pipefail"}}
	exit = r.bash(s.Run, env, options[cmp.Or(s.Shell, "default")]...)
	for dir := range strings.Lines(at.Read(r.t, path)) {
		r.addPath(strings.TrimSpace(dir))
	}
	outputs = vars{}
	for line := range strings.Lines(at.Read(r.t, output)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		outputs[name] = value
	}
	return outputs, exit
}

// action runs the steps of action.yml.
func (r *runner) action(with vars) (outputs vars, exit int) {
	a := decode[action](r.t, project.File(r.t, "action.yml"))
	context, outputs := vars{}, vars{}
	for name, input := range a.Inputs {
		context["inputs."+name] = cmp.Or(with[name], input.Default)
	}
	for name, output := range a.Outputs {
		outputs[name] = output.Value
	}
	exit = r.steps(a.Runs.Steps, context)
	return r.evaluate(outputs, context), exit
}

// want requires an exit code, and phrases in the log.
func (r *runner) want(got, want int, phrases ...string) {
	r.t.Helper()
	if got != want {
		r.t.Fatalf("exit %d, want %d:\n%s", got, want, r.log)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.log, phrase) {
			r.t.Errorf("want %q in:\n%s", phrase, r.log)
		}
	}
}
