package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/client"
	"portctl/pkg/internal/history"
)

func newDiffCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff FROM [TO]",
		Short: "Show the ports that open, close, widen, narrow or change target between two revisions",
		Long: `Show the ports that open, close or change target between two revisions, on every
ingress and direct Service in every cluster, whoever made the edit.

FROM and TO are branches, tags or commits. TO defaults to the checkout's files, or with
--repo to the branch. In a checkout, PORTCTL_REPO counts only where TO is given.
-o markdown prints a comment for a pull request.`,
		Example: `  portctl diff HEAD
  portctl diff origin/main -o markdown
  portctl diff v1.4 v1.5 --cluster prod --exit-code`,
		Args:        arguments(1, 2),
		Annotations: map[string]string{extraFormat: formatMarkdown},
	}
	exitCode := cmd.Flags().Bool("exit-code", false, "exit 1 where something changed or became unreadable")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := requireRevisions(cmd, args); err != nil {
			return err
		}
		var d history.Diff
		v, err := a.look(cmd.Context(), func(ctx context.Context, r history.Reader) (err error) {
			d, err = r.Diff(ctx, args[0], strings.Join(args[1:], ""))
			return err
		})
		if err != nil {
			return err
		}
		a.announceRepo(v)
		if err = a.printDiff(d); err == nil && *exitCode && !d.Empty() {
			return findingsError{}
		}
		return err
	}
	return cmd
}

// look runs a reader of the repo's commits.
func (a *app) look(ctx context.Context, look func(context.Context, history.Reader) error) (v client.Outcome, err error) {
	err = a.within(nil, func(c *client.Client) (err error) {
		v, err = c.Look(ctx, look)
		return err
	})
	return v, err
}

func (a *app) printDiff(d history.Diff) error {
	switch {
	case a.structured():
		return a.encode(d)
	case a.format == formatMarkdown:
		_, err := io.WriteString(a.out, markdown(d))
		return err
	}
	var grid [][]cell
	changes, pool := splitPool(d.Changes)
	for _, run := range changeRuns(changes) {
		grid = append(grid, run.cells())
	}
	_, err := io.WriteString(a.out, a.table(changeHead(), grid, true))
	if pool != "" {
		a.say(cyan, "note: ", pool)
	}
	for _, r := range d.Renamed {
		a.say(cyan, "note: ", fmt.Sprintf("the cluster %q is now called %q, and has the same ports", r.From, r.To))
	}
	a.sayUnread(d.Unread)
	switch {
	case len(d.Unknown) > 0:
		a.say(yellow, "warning: ", "these can no longer be seen, and may still be open: "+unknownPorts(d))
	case d.Empty():
		a.say(plain, "", "no port changes")
	}
	return err
}
