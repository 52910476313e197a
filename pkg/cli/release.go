package cli

import (
	"github.com/spf13/cobra"

	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
)

func newReleaseCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release PORT [--secret S]",
		Short: "Return a reserved port to the pool",
		Long:  "Return a reserved port, or a range of them, to the pool. It needs the secret or the same --owner.",
		Example: `  portctl release "$PORTCTL_RESULT_PORT" --secret "$PORTCTL_RESULT_SECRET"
  portctl release 30001-30003 --owner games`,
		Args: arguments(1, 1),
	}
	secret := a.secretFlag(cmd)
	w := newWriter(a, cmd)
	w.offerIP(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := ports.ParseRange(args[0])
		if err != nil {
			return err
		}
		return w.run(cmd, operation.Release{Ports: r, Secret: secret()}, showNumbers, args...)
	}
	return cmd
}
