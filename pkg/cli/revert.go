package cli

import (
	"context"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/history"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/store"
)

func newRevertCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revert COMMIT",
		Short: "Undo what a commit did to ports",
		Long: `Undo what a commit did to ports, as one new commit on today's files.

It restores targets, node ports and owners, on every ingress that the commit changed, and
leaves the commit's other edits alone. It refuses where a port has changed hands since.`,
		Example: `  portctl log tcp 5432
  portctl revert 3f2a9c81d0 --dry-run
  portctl revert HEAD --pr`,
		Args: arguments(1, 1),
	}
	w := newWriter(a, cmd)
	w.offerWait(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := requireRevisions(cmd, args); err != nil {
			return err
		}
		if err := w.prepare(cmd); err != nil {
			return err
		}
		// The commit is read once, so that HEAD still means it after a lost race.
		var revert history.Revert
		if _, err := a.look(cmd.Context(), func(ctx context.Context, r history.Reader) (err error) {
			revert, err = r.Revert(ctx, args[0])
			return err
		}); err != nil {
			return err
		}
		written, err := w.transact(cmd, []string{revert.Commit[:10]}, func(ctx context.Context, snap store.Snapshot) (operation.Decision, error) {
			return revert.Decide(ctx, snap, w.where, w.newEnv(), w.guards)
		})
		if err != nil {
			return err
		}
		w.announceRepo(written.Outcome)
		return w.printResult(written, w.showTable)
	}
	return cmd
}
