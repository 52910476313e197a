package cli

import (
	"github.com/spf13/cobra"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
)

func newReserveCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reserve [PORT] [--count N] [--ttl 30m] [--key KEY]",
		Short: "Hold a port until it is mapped",
		Long: `Hold the lowest open port, or the ports named, and print "PORT SECRET" for each.

Mapping or releasing it needs the secret or the same --owner. With a --key that is
already held, the reservation is renewed under a new secret.`,
		Example: `  portctl reserve
  portctl reserve --count 3 --ttl 2h --key build-1234
  result=$(portctl reserve -o env) && eval "$result"`,
		Args: arguments(0, 1),
	}
	var verb operation.Reserve
	f := cmd.Flags()
	f.Var(flagOf(&verb.Count, parseCount), "count", "hold `N` consecutive ports")
	f.DurationVar(&verb.TTL, "ttl", ledger.DefaultTTL, "how long the reservation holds")
	f.StringVar(&verb.Key, "key", "", "a `KEY` by which a job that is run again gets the same port")
	w := newWriter(a, cmd)
	w.offerIP(cmd)
	for _, name := range []string{"push-branch", "pr", "auto-merge", "forge", "api-url"} {
		_ = f.MarkHidden(name)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case verb.TTL <= 0:
			return fault.New(fault.Usage, "--ttl must be more than zero").WithHint("give a duration such as 30m or 2h")
		case len(args) == 1:
			if verb.Ports, err = countFrom(args[0], verb.Count); err != nil {
				return err
			}
		}
		return w.run(cmd, verb, showNumbers)
	}
	return cmd
}

// countFrom reads PORT or A-B. A count extends a single port upwards.
func countFrom(text string, count int) (ports.Range, error) {
	r, err := ports.ParseRange(text)
	if err != nil || count == 0 {
		return r, err
	}
	run := ports.Span(r.First, count)
	if !run.Last.Valid() || r.Len() > 1 && r != run {
		return r, fault.New(fault.Usage, "--count %d does not fit %s", count, r).WithHint("give a range, or a first port and a count")
	}
	return run, nil
}
