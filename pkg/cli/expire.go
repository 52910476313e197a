package cli

import (
	"time"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/operation"
)

func newExpireCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "expire [--dry-run] [--pr]",
		Short: "Close the ports whose time is up",
		Long: `Unmap every port whose --ttl has run out, whoever owns it, on every ingress and in one commit.
It prints the ports, and exits 0 where none is due. Run it on a schedule, unless serve runs.`,
		Example: `  portctl expire --dry-run
  portctl expire --pr --auto-merge`,
		Args: arguments(0, 0),
	}
	w := newWriter(a, cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return w.run(cmd, operation.Expire{Due: time.Now().UTC().Truncate(time.Second)}, showNumbers)
	}
	return cmd
}

// parseTTL returns when a mapping that lasts so long is due, which for 0 is the zero time. It counts from
// the start of the command, so that a retry and a rebuilt proposal agree on it.
func parseTTL(text string) (*time.Time, error) {
	ttl, err := time.ParseDuration(text)
	switch {
	case err != nil || ttl < 0:
		return nil, fault.New(fault.Usage, "it is no duration such as 30m, 2h or 168h, nor 0")
	case ttl == 0:
		return &time.Time{}, nil
	}
	return new(ledger.ExpiryAfter(time.Now(), ttl)), nil
}
