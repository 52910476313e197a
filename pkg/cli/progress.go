package cli

import (
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/term"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/live"
)

// progress shows a wait on stderr: a terminal gets a line for each stage that is kept up to date, and a log a line for each change.
type progress struct {
	*streams
	start time.Time
	shown []progressLine
	width func() int
}

type progressLine struct {
	stage string
	state ingress.State
	text  string
}

func newProgress(s *streams) *progress {
	return &progress{streams: s, start: time.Now(), width: func() int {
		width, _, _ := term.GetSize(int(os.Stderr.Fd())) // zero stands for not known
		return width
	}}
}

func stateColour(state ingress.State) colour {
	return map[ingress.State]colour{ingress.OK: green, ingress.Waiting: yellow, ingress.Failed: red, ingress.Unknown: dim}[state]
}

func (p *progress) show(report live.Report, trouble error) {
	lines := summarize(report)
	if trouble != nil {
		lines = append(lines, progressLine{"cluster", ingress.Waiting, trouble.Error()})
	}
	if p.errTerminal {
		p.redraw(lines)
	} else {
		for _, l := range lines {
			// The reasons for which a server is away change with every try.
			if !slices.ContainsFunc(p.shown, func(o progressLine) bool { return o == l || l.stage == "cluster" && o.stage == l.stage }) {
				p.say(plain, "", fmt.Sprintf("%s: %s: %s", l.stage, l.state, l.text))
			}
		}
	}
	p.shown = lines
}

func (p *progress) redraw(lines []progressLine) {
	if len(p.shown) > 0 {
		fmt.Fprintf(p.err, "\x1b[%dA\x1b[J", len(p.shown))
	}
	width := p.width()
	if width == 0 {
		width = 80
	}
	for _, l := range lines {
		label := fmt.Sprintf("%-8s %-8s", l.stage, l.state)
		if l.state == ingress.Waiting {
			l.text = fmt.Sprintf("(%s) %s", time.Since(p.start).Round(time.Second), l.text)
		}
		// A line that wrapped would throw off the next redraw.
		text := []rune(printable(l.text))
		if room := max(width-len(label)-1, 1); len(text) > room {
			text = append(text[:room-1], '…')
		}
		fmt.Fprintln(p.err, p.paint(true, stateColour(l.state), label)+string(text))
	}
}

// summarize gives each stage the word of the port that is furthest behind in it.
func summarize(report live.Report) (lines []progressLine) {
	order := []ingress.State{"", ingress.OK, ingress.Unknown, ingress.Waiting, ingress.Failed}
	for _, name := range live.Stages() {
		worst, count := live.Port{}, map[ingress.State]int{}
		for _, p := range report.Ports {
			state := p.Stage(name).State
			if count[state]++; slices.Index(order, state) > slices.Index(order, worst.Stage(name).State) {
				worst = p
			}
		}
		stage := worst.Stage(name)
		switch n := count[stage.State]; {
		case stage.State == "":
			continue
		case n > 1:
			stage.Message = fmt.Sprintf("%s and %d more: %s", worst.MappingKey(), n-1, stage.Message)
		case len(report.Ports) > 1:
			stage.Message = fmt.Sprintf("%s: %s", worst.MappingKey(), stage.Message)
		}
		lines = append(lines, progressLine{name, stage.State, stage.Message})
	}
	return lines
}
