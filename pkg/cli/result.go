package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"portctl/pkg/internal/client"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/proposal"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/yamledit"
)

// landing is the part of the JSON that says what became of a write.
type landing struct {
	Changed     bool   `json:"changed"`
	Commit      string `json:"commit,omitempty"`
	Provisional bool   `json:"provisional,omitempty"`
	Branch      string `json:"branch,omitempty"`
	PullRequest string `json:"pullRequest,omitempty"`
	// PullRequestState is opened, updated, unchanged, closed or merged.
	PullRequestState string `json:"pullRequestState,omitempty"`
	DryRun           bool   `json:"dryRun,omitempty"`
	Diff             string `json:"diff,omitempty"`
	// Withdrawn are the branches of the proposals that were taken back.
	Withdrawn []string `json:"withdrawn,omitempty"`
	// Clusters are those that get the change.
	Clusters []string `json:"clusters,omitempty"`
}

// writeResult is the JSON of every write.
type writeResult struct {
	landing
	Ports    []inventory.Port `json:"ports,omitzero"`
	Warnings []warning        `json:"warnings,omitempty"`
	*arrival
}

type warning struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Hint    string `json:"hint"`
}

// printResult prints a write. show gives the table form of its ports, and is nil where it has none.
func (w *writer) printResult(written client.Written, show func([]inventory.Port) string) error {
	r := written.Decision.Results[0]
	out := writeResult{}
	if show != nil {
		out.Ports = append([]inventory.Port{}, r.Ports...)
	}
	for _, f := range w.completeHints(r.Warnings) {
		out.Warnings = append(out.Warnings, warning{f.Rule, f.Message, f.File, f.Line, f.Hint})
	}
	w.warn(r.Warnings)
	out.landing = w.land(written)
	for i := range out.Ports {
		if w.options.DryRun {
			out.Ports[i].Secret = ""
		}
	}
	if w.options.Watch != nil && !w.options.DryRun {
		return w.printAndWait(out, written, show)
	}
	return w.print(out, written.Outcome, show)
}

func (w *writer) print(out writeResult, v client.Outcome, show func([]inventory.Port) string) (err error) {
	switch {
	case w.structured():
		err = w.encode(out)
	case w.format == formatEnv:
		fmt.Fprint(w.err, out.Diff)
		_, err = io.WriteString(w.out, envLines(out))
	case w.options.DryRun:
		_, err = io.WriteString(w.out, w.paintDiff(out.Diff))
	case show != nil && out.PullRequest != "" && out.Provisional:
		_, err = io.WriteString(w.out, show(out.Ports)+out.PullRequest+"\n")
	case show != nil:
		_, err = io.WriteString(w.out, show(out.Ports))
	case out.Provisional && out.PullRequest != "":
		_, err = fmt.Fprintln(w.out, out.PullRequest)
	}
	if err != nil && v.Changed {
		// Exit 5 would promise that nothing landed.
		return fault.New(fault.Unknown, "the change was made (%s), but its result could not be printed: %w", cmp.Or(v.Commit, "no commit"), err).
			WithHint("see `portctl list`")
	}
	return err
}

func (a *app) warn(findings []rules.Finding) {
	for _, f := range a.completeHints(findings) {
		a.say(yellow, "warning: ", f.String())
		a.sayHint(f.Hint)
	}
}

// land tells the user what became of a write, and returns the same for scripts.
func (w *writer) land(v client.Written) landing {
	d := v.Decision
	for _, branch := range v.WouldWithdraw {
		w.say(plain, "", "dry run: would withdraw the proposal on "+branch)
	}
	for _, note := range d.Results[0].Notes {
		w.say(cyan, "note: ", note)
	}
	for _, text := range v.Warnings {
		w.say(yellow, "warning: ", text)
	}
	l := landing{
		Changed: len(d.Edits) > 0, Commit: v.Commit, DryRun: w.options.DryRun, Provisional: v.PushedBranch != "",
		Branch: v.PushedBranch, PullRequest: v.PullRequestURL, PullRequestState: v.PullRequestState, Clusters: d.Source.Clusters,
		Withdrawn: v.Withdrawn,
	}
	for _, branch := range v.Withdrawn {
		w.say(green, "withdrew ", "the proposal on "+branch)
	}
	if l.Changed && len(l.Clusters) > 1 {
		w.say(cyan, "note: ", "this reaches the clusters "+strings.Join(l.Clusters, ", ")+"; --cluster NAME limits a write to one")
	}
	what, commit := d.Summary, v.Commit[:min(len(v.Commit), 10)]
	switch {
	case !l.Changed && len(v.Withdrawn) > 0:
	case !l.Changed:
		w.say(plain, "", "nothing to change")
	case w.options.DryRun:
		l.Commit, l.Diff = "", diff(d.Edits)
		w.say(plain, "", "dry run: would "+what)
	case l.Provisional:
		w.say(green, "pushed ", fmt.Sprintf("%s to %s: %s", commit, v.PushedBranch, what))
		meanwhile := "others can take its ports"
		if strings.HasPrefix(v.PushedBranch, proposal.BranchPrefix) {
			meanwhile = "draws pass over its ports"
		}
		w.say(cyan, "note: ", fmt.Sprintf("this is provisional until %s is merged into %s; until then %s", v.PushedBranch, v.Branch, meanwhile))
	case l.PullRequestState == "merged":
		w.say(green, "merged ", fmt.Sprintf("%s into %s: %s", commit, v.Branch, what))
	case w.repo != "":
		w.say(green, "pushed ", fmt.Sprintf("%s to %s: %s", commit, v.Branch, what))
	default:
		w.say(green, "edited ", "the checkout, without a commit: "+what)
	}
	if l.PullRequest != "" {
		w.say(plain, "", fmt.Sprintf("pull request %s: %s", l.PullRequestState, l.PullRequest))
	}
	return l
}

// envLines always has the same four names, so that no value of an earlier run stays set.
func envLines(r writeResult) string {
	var first inventory.Port
	if len(r.Ports) > 0 {
		first = r.Ports[0]
	}
	lines := fmt.Sprintf("PORTCTL_RESULT_PORT=%s\nPORTCTL_RESULT_NODE_PORT=%s\nPORTCTL_RESULT_SECRET=%s\nPORTCTL_RESULT_COMMIT=%s\n",
		portText(first.Port), portText(first.NodePort), first.Secret, r.Commit)
	if r.Provisional {
		lines += "PORTCTL_RESULT_PROVISIONAL=true\n"
	}
	return lines
}

func portText(p ports.Port) string {
	if p == 0 {
		return ""
	}
	return p.String()
}

// showNumbers gives each port a line, with its secret if it has one.
func showNumbers(rows []inventory.Port) string {
	var lines []string
	for _, row := range rows {
		lines = append(lines, strings.TrimSpace(row.Port.String()+" "+row.Secret)+"\n")
	}
	return strings.Join(slices.Compact(lines), "")
}

func (a *app) structured() bool { return a.format == formatJSON || a.format == formatYAML }

// encode prints v as JSON or YAML.
func (a *app) encode(v any) error {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(v); err != nil {
		return err
	}
	data := buf.Bytes()
	if a.format == formatYAML {
		value, err := yamledit.FromJSON(data)
		if err != nil {
			return err
		}
		data = yamledit.Encode(value)
	}
	_, err := a.out.Write(data)
	return err
}

// diff returns the edits as a patch that git apply takes.
func diff(edits []repofiles.Edit) string {
	var b strings.Builder
	for _, e := range edits {
		from, to := "a/"+e.Path, "b/"+e.Path
		if e.Deleted {
			to = "/dev/null"
		}
		if e.Created {
			from = "/dev/null"
		}
		b.WriteString(udiff.Unified(from, to, string(ledger.Redact(e.Path, e.Old)), string(ledger.Redact(e.Path, e.New))))
	}
	return b.String()
}

func (s *streams) paintDiff(patch string) string {
	if !s.outTerminal {
		return patch
	}
	var b strings.Builder
	for line := range strings.Lines(patch) {
		c := map[byte]colour{'+': green, '-': red, '@': cyan}[line[0]]
		b.WriteString(s.paint(true, c, printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))) + "\n")
	}
	return b.String()
}
