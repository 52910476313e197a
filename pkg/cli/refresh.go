package cli

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/client"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/proposal"
)

// refreshedProposal is one row of the result of refresh.
type refreshedProposal struct {
	Branch string          `json:"branch"`
	Action proposal.Action `json:"action"`
	Commit string          `json:"commit,omitempty"`
	Reason string          `json:"reason,omitempty"`
	// Ports and Notes are those of one that was rebuilt.
	Ports []inventory.Port `json:"ports,omitempty"`
	Notes []string         `json:"notes,omitempty"`
}

func newRefreshCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "refresh [BRANCH ...]",
		Short: "Rebuild the open proposals on today's branch",
		Long: `Rebuild every open proposal on the branch as it is now, so that each can be merged and keeps its ports.

Run it after each push to the branch. It looks at the branches under portctl/, deletes those
that are merged or closed, and leaves alone any that somebody has added to.
With BRANCH it keeps to the proposals that are named.`,
		Example: `  portctl refresh
  portctl refresh --dry-run -o json`,
	}
	var commits commitFlags
	var forge proposal.Config
	dryRun := cmd.Flags().Bool("dry-run", false, "say what would be done, and push nothing")
	commits.registerCommitter(cmd)
	forgeFlags(cmd, &forge)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var report []proposal.Refreshed
		var v client.Outcome
		err := a.within(func(c *client.Config) {
			commits.apply(&c.Repo)
			c.Proposal = forge
		}, func(c *client.Client) (err error) {
			report, v, err = c.Refresh(cmd.Context(), args, *dryRun)
			return err
		})
		if err != nil {
			return err
		}
		a.announceRepo(v)
		for _, text := range slices.Compact(v.Warnings) {
			a.say(yellow, "warning: ", text)
		}
		return cmp.Or(a.printRefreshed(report, *dryRun), refreshError(report))
	}
	return cmd
}

func (a *app) printRefreshed(report []proposal.Refreshed, dryRun bool) error {
	rows := []refreshedProposal{}
	var grid [][]cell
	for _, r := range report {
		row := refreshedProposal{Branch: r.Branch, Action: r.Action, Commit: r.Commit, Reason: r.Reason}
		if r.Action == proposal.Rebuilt {
			row.Ports, row.Notes = r.Result.Ports, r.Result.Notes
		}
		if dryRun {
			row.Commit = ""
		}
		var numbers []ports.Port
		for _, p := range row.Ports {
			numbers = append(numbers, p.Port)
		}
		tint := map[proposal.Action]colour{proposal.Rebuilt: green, proposal.Skipped: yellow, proposal.Failed: red}[r.Action]
		rows, grid = append(rows, row), append(grid, []cell{
			{r.Branch, bold}, {string(r.Action), cmp.Or(tint, dim)}, {ports.Join(numbers).String(), plain}, {r.Reason + strings.Join(row.Notes, "; "), plain},
		})
	}
	if len(rows) == 0 {
		a.say(plain, "", "no proposals")
	} else if dryRun {
		a.say(plain, "", "dry run: nothing was pushed")
	}
	if a.structured() {
		return a.encode(struct {
			Proposals []refreshedProposal `json:"proposals"`
			DryRun    bool                `json:"dryRun,omitempty"`
		}{rows, dryRun})
	}
	_, err := io.WriteString(a.out, a.table([]string{"BRANCH", "ACTION", "PORTS", "NOTE"}, grid, true))
	return err
}

// refreshError sums up the failures. One that another run may fix decides the exit code, and else they count as refused.
func refreshError(report []proposal.Refreshed) error {
	var lines []string
	kind, hint := fault.Refused, "run the command of each again, or close it"
	for _, r := range report {
		if r.Err == nil {
			continue
		}
		lines = append(lines, r.Branch+": "+r.Reason)
		if cause := fault.From(r.Err); kind != fault.Unknown && (cause.Kind == fault.Failed || cause.Kind == fault.Unknown) {
			kind, hint, lines = cause.Kind, cause.Hint, append(lines, cause.Details...)
		}
	}
	if lines == nil {
		return nil
	}
	return fault.New(kind, "not every proposal could be refreshed").WithDetails(lines...).WithHint("%s", hint)
}
