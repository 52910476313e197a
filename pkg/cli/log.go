package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/history"
	"portctl/pkg/internal/ports"
)

func newLogCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "log [PROTOCOL PORT] [--owner NAME] [-n COUNT]",
		Short: "Show who opened, closed or retargeted ports, and when",
		Long: `Show the commits that opened, closed or retargeted ports, newest first, hand edits included.

It follows the first parent, so a merged pull request counts as its merge commit. In a checkout
it starts at HEAD, and with --repo at the branch.`,
		Example: `  portctl log tcp 5432
  portctl log --owner preview-42
  portctl log -n 10 --cluster prod -o json`,
		Args:              arguments(0, 2),
		ValidArgsFunction: completeProtocol,
	}
	var filter history.Filter
	cmd.Flags().StringVar(&filter.Owner, "owner", "", "show only the ports that the owner `NAME` had or got")
	cmd.Flags().VarP(flagOf(&filter.Count, parseCount), "max-count", "n", "stop after `COUNT` changes")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) == 1 {
			return wrongArguments(cmd)
		}
		if len(args) == 2 {
			if filter.Protocols, err = ports.ParseProtocols(args[0]); err != nil {
				return err
			}
			if filter.Ports, err = ports.ParseRange(args[1]); err != nil {
				return err
			}
		}
		rows := &growingTable{streams: a.streams, head: logHead()}
		if !a.structured() {
			filter.Found = func(entries []history.Entry) { rows.add(logRows(entries)) }
		}
		var log history.Log
		v, err := a.look(cmd.Context(), func(ctx context.Context, r history.Reader) (err error) {
			log, err = r.Log(ctx, filter)
			return err
		})
		if err := cmp.Or(err, rows.flush()); err != nil {
			return err
		}
		a.announceRepo(v)
		if a.verbose {
			a.say(dim, "", fmt.Sprintf("worked out %d of %d commits", log.WorkedOut, log.Commits))
		}
		return a.endLog(log)
	}
	return cmd
}

func logHead() []string {
	head := changeHead()
	return slices.Concat([]string{"COMMIT", "TIME"}, head[:fileColumn()], []string{"AUTHOR", "SUBJECT"})
}

// fileColumn is the first of those that a log leaves to -o json.
func fileColumn() int { return slices.Index(changeHead(), "FILE") }

func logRows(entries []history.Entry) (grid [][]cell) {
	for len(entries) > 0 {
		commit := entries[0]
		var changes []history.Change
		for ; len(entries) > 0 && entries[0].Commit == commit.Commit; entries = entries[1:] {
			changes = append(changes, entries[0].Change)
		}
		name, _, _ := strings.Cut(commit.Author, " <")
		for _, run := range changeRuns(changes) {
			// The columns with spaces come last, so that awk can read the others.
			grid = append(grid, slices.Concat([]cell{{commit.Commit[:10], yellow}, {commit.Time.Format(time.RFC3339), dim}},
				run.cells()[:fileColumn()], []cell{{name, plain}, {commit.Subject, plain}}))
		}
	}
	return grid
}

// endLog prints what is left once the rows of a table are out.
func (a *app) endLog(log history.Log) error {
	if a.structured() {
		return a.encode(log)
	}
	if len(log.Changes) == 0 {
		a.say(plain, "", "no port changes")
	}
	for _, u := range log.Unread {
		a.say(yellow, "unread: ", fmt.Sprintf("%.10s put ports out of sight: %s: %s", u.Commit, u.File, u.Reason))
	}
	return nil
}
