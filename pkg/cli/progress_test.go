package cli

import (
	"errors"
	"strings"
	"testing"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/live"
)

func showAll(terminal bool) string {
	var out strings.Builder
	p := newProgress(&streams{err: &out, errTerminal: terminal})
	p.width = func() int { return 40 }
	report := func(state ingress.State) live.Report {
		return live.Report{Ports: []live.Port{{Stages: []live.Stage{
			{Name: live.Synced, Verdict: state.Because("applied")}, {Name: live.Exposed, Verdict: ingress.OK.Because("\x1b[2J and a text that is too long")},
		}}}}
	}
	p.show(report(ingress.Waiting), nil)
	p.show(report(ingress.Waiting), errors.New("refused"))
	p.show(report(ingress.Waiting), errors.New("reset"))
	p.show(report(ingress.OK), nil)
	return out.String()
}

func TestProgressInALog(t *testing.T) {
	const want = `synced: waiting: applied
exposed: ok: \x1b[2J and a text that is too long
cluster: waiting: refused
synced: ok: applied
`
	if got := showAll(false); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestProgressOnATerminal(t *testing.T) {
	got := showAll(true)
	const last = "\x1b[3A\x1b[Jsynced   ok      applied\n" + `exposed  ok      \x1b[2J and a text th…` + "\n"
	if !strings.HasSuffix(got, last) || strings.Count(got, "\x1b[2A") != 1 {
		t.Errorf("got %q", got)
	}
}
