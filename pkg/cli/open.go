package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
)

func newOpenCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "open [PORT|A-B ...] [--count N]",
		Short: "Add ports to the pool",
		Long: `Add ports to the pool, so that firewalls can be ready before an app is.

Alone, it fills the pool up to its minimum. With ports or --count it adds exactly those.`,
		Example: `  portctl open
  portctl open --count 20
  portctl open 31000-31009 31500`,
	}
	var verb operation.Open
	cmd.Flags().Var(flagOf(&verb.Count, parseCount), "count", "draw `N` new ports")
	w := newWriter(a, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, arg := range args {
			if err := listOf(&verb.Ports, ports.ParseRange).Set(arg); err != nil {
				return err
			}
		}
		switch {
		case len(args) > 0 && len(verb.Ports) == 0:
			return wrongArguments(cmd)
		case verb.Count > 0:
			args = []string{"count", strconv.Itoa(verb.Count)}
		}
		return w.run(cmd, verb, showNumbers, args...)
	}
	return cmd
}
