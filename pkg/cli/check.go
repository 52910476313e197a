package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/policy"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/store"
)

// checkResult is the JSON of check. Only --fix has a landing.
type checkResult struct {
	*landing
	Findings []rules.Finding `json:"findings"`
}

func newCheckCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [--strict] [--policy FILE] [--fix]",
		Short: "Find ports that would break the release, or that the policy denies",
		Long: `Hold the ingress of each --file, or every ingress in the repo, against the rules,
and every exposed port against the policy in .portctl/policy.

It reads the checkout unless --repo is typed; PORTCTL_REPO does not count. It exits 1 for
an error, and with --strict for a warning too. --fix is a write: it quotes keys and drops
stale state, and leaves what has no single safe fix.`,
		Example: `  portctl check
  portctl check --strict -o github
  portctl check --policy base-policy
  portctl check --fix --local`,
		Args: arguments(0, 0),
	}
	fix := cmd.Flags().Bool("fix", false, "repair what has one safe fix; needs --local or --repo")
	policyFile := cmd.Flags().String("policy", "", "take the policy from this `FILE`, in place of the repo's own")
	w := newWriter(a, cmd)
	cmd.Annotations[extraFormat] = formatGitHub
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		given, err := readPolicy(cmd, *policyFile)
		if err != nil {
			return err
		}
		run := w.inspect
		if *fix {
			run = w.fix
		}
		checked, landed, err := run(cmd, given)
		if err != nil {
			return err
		}
		return w.printReport(checked, landed)
	}
	return cmd
}

// readPolicy returns nil without --policy. An empty name is an error, so that an unset variable loosens nothing.
func readPolicy(cmd *cobra.Command, name string) (*policy.Policy, error) {
	if !cmd.Flags().Changed("policy") {
		return nil, nil
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, fault.New(fault.Usage, "cannot read the policy: %w", err).
			WithHint("give --policy the path of a file, from the current directory")
	}
	return policy.Parse(name, data)
}

func (w *writer) inspect(cmd *cobra.Command, given *policy.Policy) (checked report.Checked, _ *landing, err error) {
	if err := w.guards.Validate(); err != nil {
		return checked, nil, err
	}
	v, err := w.read(cmd.Context(), func(ctx context.Context, snap store.Snapshot) (err error) {
		checked, err = report.Check(ctx, snap, w.where, w.newEnv(), given, w.files...)
		return err
	})
	if len(checked.Sources) == 0 && err == nil {
		w.announceRepo(v)
	}
	w.announce(v, checked.Sources...)
	return checked, nil, err
}

func (w *writer) fix(cmd *cobra.Command, given *policy.Policy) (checked report.Checked, _ *landing, err error) {
	if w.repo == "" && !w.local {
		return checked, nil, fault.New(fault.Usage, "check --fix is a write, and needs --repo or --local").
			WithHint("pass --local to edit this checkout, or type --repo URL to push a commit")
	}
	if err := w.prepare(cmd); err != nil {
		return checked, nil, err
	}
	written, err := w.transact(cmd, []string{"fix"}, func(ctx context.Context, snap store.Snapshot) (d operation.Decision, err error) {
		if d, err = operation.Fix(ctx, snap, w.where, w.newEnv(), w.guards, w.files...); err != nil {
			return d, err
		}
		files, err := repofiles.Open(ctx, snap)
		if err == nil {
			checked, err = report.CheckFiles(files.With(d.Edits...), w.where.ForEachFile(w.files), w.newEnv(), given)
		}
		return d, err
	})
	if err != nil {
		return checked, nil, err
	}
	w.announce(written.Outcome, checked.Sources...)
	return checked, new(w.land(written)), nil
}

func (w *writer) printReport(checked report.Checked, landed *landing) error {
	findings := slices.DeleteFunc(w.completeHints(checked.Findings), func(f rules.Finding) bool {
		denial := f.Rule == policy.Rule && f.Severity == rules.Error
		return slices.Contains(w.guards.Allow, f.Rule) && !denial
	})
	var text strings.Builder
	if landed != nil {
		text.WriteString(w.paintDiff(landed.Diff))
	}
	count := map[ingress.Severity]int{}
	for _, f := range findings {
		count[f.Severity]++
	}
	text.WriteString(w.findingsText(findings))
	var err error
	if w.structured() {
		err = w.encode(checkResult{landed, findings})
	} else {
		_, err = io.WriteString(w.out, text.String())
	}
	for _, skipped := range checked.Skipped {
		w.say(cyan, "note: ", "not checked: "+skipped.Error())
	}
	if len(checked.Sources) > 0 || len(checked.Unreadable) == 0 {
		w.say(plain, "", fmt.Sprintf("%s, %s", plural(count[rules.Error], "error"), plural(count[rules.Warning], "warning")))
	}
	switch {
	case err != nil:
		return err
	case len(checked.Unreadable) > 0:
		last := len(checked.Unreadable) - 1
		for _, unreadable := range checked.Unreadable[:last] {
			w.printError(fault.From(unreadable))
		}
		return checked.Unreadable[last]
	case count[rules.Error] > 0 || w.guards.Strict && count[rules.Warning] > 0:
		return findingsError{}
	}
	return nil
}

// findingsText lays out the findings. On a terminal, a long run of one rule in one file is cut short.
func (a *app) findingsText(findings []rules.Finding) string {
	const shown = 3
	var text strings.Builder
	for len(findings) > 0 {
		first, run := findings[0], 1
		for run < len(findings) && findings[run].Rule == first.Rule && findings[run].File == first.File && findings[run].Severity == first.Severity {
			run++
		}
		for i, f := range findings[:run] {
			if a.outTerminal && a.format != formatGitHub && i == shown && run > shown+1 {
				more := fmt.Sprintf("... and %d more of [%s], up to line %d; a pipe or -o json gets them all", run-shown, f.Rule, findings[run-1].Line)
				text.WriteString(a.paint(true, dim, more) + "\n")
				break
			}
			text.WriteString(a.findingText(f))
		}
		findings = findings[run:]
	}
	return text.String()
}

func (a *app) findingText(f rules.Finding) string {
	if a.format == formatGitHub {
		data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
		property := strings.NewReplacer(":", "%3A", ",", "%2C")
		return fmt.Sprintf("::%s file=%s,line=%d,title=%s::%s\n", f.Severity, property.Replace(data.Replace(f.File)), f.Line, f.Rule,
			data.Replace(printable(f.Message)+"\nhint: "+printable(f.Hint)))
	}
	tint := map[ingress.Severity]colour{rules.Error: red, rules.Warning: yellow}[f.Severity]
	return fmt.Sprintf("%s: %s: %s [%s]\n  %s %s\n", a.paint(a.outTerminal, bold, printable(fault.Place(f.File, f.Line))),
		a.paint(a.outTerminal, tint, string(f.Severity)), printable(f.Message), f.Rule, a.paint(a.outTerminal, cyan, "hint:"), printable(f.Hint))
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
