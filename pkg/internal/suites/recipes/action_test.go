package recipes

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/gittest"
)

// actionRunner has the repo and its token in the job's environment.
func actionRunner(t *testing.T) (*runner, infra) {
	i := newInfra(t)
	r := newRunner(t, i.Repo)
	maps.Copy(r.env, vars{"PORTCTL_REPO": i.url, "PORTCTL_TOKEN": token})
	return r, i
}

// use runs the action, and requires an exit code and phrases in the log.
func (r *runner) use(with vars, exit int, phrases ...string) vars {
	r.t.Helper()
	outputs, got := r.action(with)
	r.want(got, exit, phrases...)
	return outputs
}

// wantMasked requires that a secret is in the log as a mask, and in no other way.
func (r *runner) wantMasked(secret string) {
	r.t.Helper()
	seen := slices.DeleteFunc(strings.Split(r.log, "\n"), func(line string) bool { return !strings.Contains(line, secret) })
	if !slices.Equal(slices.Compact(seen), []string{"::add-mask::" + secret}) {
		r.t.Errorf("%q is not masked in:\n%s", secret, r.log)
	}
}

func TestActionOutputs(t *testing.T) {
	r, i := actionRunner(t)
	got := r.use(vars{"command": "map tcp 53 dns/coredns:53 --node-port 30053"}, 0)
	if want := (vars{"port": "53", "node-port": "30053", "address": "", "secret": "", "commit": i.Tip("main"), "provisional": ""}); !maps.Equal(got, want) {
		t.Errorf("outputs %q, want %q", got, want)
	}
	got = r.use(vars{"command": "map tcp 22 git/ssh:22\n  --push-branch ssh\n"}, 0)
	if got["provisional"] != "true" || got["commit"] != i.Tip("ssh") {
		t.Errorf("outputs %q for a branch at %s", got, i.Tip("ssh"))
	}
	r.use(vars{"command": "map tcp 53 dns/other:53"}, 3, "--replace")
	r.use(vars{"command": "list -o json"}, 0, `"target": "dns/coredns:53"`)
}

func TestActionWaits(t *testing.T) {
	r, i := actionRunner(t)
	if got := r.use(vars{"command": "map udp 49152 games/quake:7777", "wait": "true"}, 0); got["address"] != "127.0.0.1:49152" {
		t.Errorf("outputs %q", got)
	}
	r.use(vars{"command": "status"}, 0, "ADDRESS")
	got := r.use(vars{"command": "map udp 49152 games/quake:1 --replace", "wait": "true"}, 7, "has no port udp 1")
	if got["port"] != "49152" || got["commit"] != i.Tip("main") {
		t.Errorf("outputs %q after a wait that failed", got)
	}
	r.use(vars{"command": "reserve", "wait": "false"}, 0)
	r.use(vars{"command": "unmap udp 49152", "wait": "maybe"}, 2)
}

func TestActionMasksTheSecret(t *testing.T) {
	r, i := actionRunner(t)
	for _, command := range []string{"reserve", "reserve -o json", "--verbose reserve --output=table"} {
		reserved := r.use(vars{"command": command}, 0)
		r.wantMasked(reserved["secret"])
		r.use(vars{"command": "release " + reserved["port"], "secret": reserved["secret"]}, 0)
	}
	i.wantHeld()
}

func TestActionInputsBeatTheEnvironment(t *testing.T) {
	r, i := actionRunner(t)
	i.Commit("staging", gittest.Files{"a.yaml": gittest.Ingress(0), "b.yaml": gittest.Ingress(0)})
	// Go settings for the job's own program must not reach the action's build.
	maps.Copy(r.env, vars{"PORTCTL_REPO": t.TempDir(), "PORTCTL_TOKEN": "wrong", "GOOS": "plan9", "GOFLAGS": "-mod=vendor"})
	r.use(vars{"command": "map tcp 53 dns/coredns:53", "repo": i.url, "branch": "staging", "file": "b.yaml", "token": token}, 0)
	r.wantMasked(token)
	if text := i.File("staging", "b.yaml"); !strings.Contains(text, "dns/coredns:53") {
		t.Errorf("not mapped in:\n%s", text)
	}
}

func TestActionAnnotatesFindings(t *testing.T) {
	r := newRunner(t, gittest.NewRepo(t, gittest.Files{ingressFile: brokenIngress()}))
	r.checkOut()
	r.use(vars{"command": "check"}, 1, "::error file="+ingressFile+",line=20,title=controller-port::")
}

func TestActionTakesHostileInputsAsText(t *testing.T) {
	const hostile = "$(touch ran) `touch ran`; touch ran \"'\\ * ~ $HOME a[$(touch ran)] >ran #"
	r, i := actionRunner(t)
	r.checkOut() // so that * has something to match
	r.use(vars{"command": "map tcp 53", "args": "dns/coredns:53\r\n\n--message-appendix\n" + hostile + "\n", "owner": hostile}, 0)
	i.wantHeld("53 mapped tcp dns/coredns:53 " + hostile)
	if message := i.Git("log", "-1", "--format=%B"); !strings.Contains(message, "\n"+hostile) {
		t.Errorf("the appendix is not in:\n%s", message)
	}
	r.use(vars{"command": "map tcp 22 git/ssh:22 --owner *"}, 0)
	i.wantHeld("22 mapped tcp git/ssh:22 *", "53 mapped tcp dns/coredns:53 "+hostile)

	r.use(vars{"command": "reserve " + hostile}, 2)
	r.use(vars{"command": "reserve", "repo": hostile, "branch": hostile, "file": hostile}, 2)
	r.use(vars{"command": "release 49152", "secret": "100%\r\n::error::" + hostile}, 4, "::add-mask::100%25%0D%0A::error::"+hostile+"\n")
	r.use(vars{"command": "reserve", "owner": "x\n::error::forged"}, 2)
	if strings.Contains(r.log, "\n::error::") {
		t.Errorf("an input became a workflow command:\n%s", r.log)
	}
	if _, err := os.Stat(filepath.Join(r.dir, "ran")); err == nil {
		t.Error("an input was run")
	}
}
