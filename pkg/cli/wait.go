package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/live"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/store"
)

// clusterWaiter is the waiter of a write.
type clusterWaiter struct {
	*asker
	// clusterName is the repo's name for the cluster that the context leads to.
	clusterName string
}

// offerWait gives a write --wait and the flags that go with it.
func (w *writer) offerWait(cmd *cobra.Command) {
	c := &clusterWaiter{asker: newAsker(w.app, cmd)}
	cmd.Flags().StringVar(&c.clusterName, "wait-cluster", "", "the `NAME` of the cluster that the context leads to, where the write reaches several")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case !c.waits:
			for _, flag := range []string{"probe", "address", "kubeconfig", "context", "wait-cluster"} {
				if cmd.Flags().Changed(flag) {
					return fault.New(fault.Usage, "--%s needs --wait", flag).WithHint("add --wait; without it, %s asks no cluster", cmd.Name())
				}
			}
			return nil
		case w.local:
			return fault.New(fault.Usage, "--wait needs --repo, as --local pushes nothing").WithHint("commit and push the change, and then run `portctl status --wait`")
		case w.proposing() && !w.pullRequest:
			return fault.New(fault.Usage, "no cluster gets a change that waits on a branch").WithHint("add --pr to wait for the merge; or leave out --wait, and run `portctl status --wait` after the merge")
		}
		w.wait = c
		return nil
	}
}

func (c *clusterWaiter) prepare(ctx context.Context, decide decideFunc) (decideFunc, error) {
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	return func(ctx context.Context, snap store.Snapshot) (operation.Decision, error) {
		d, err := decide(ctx, snap)
		if err != nil {
			return d, err
		}
		expected, err := live.ExpectAfter(ctx, snap, c.where, c.newEnv(), d)
		if err == nil && len(expected) == 0 && d.Source.File != "" {
			err = fault.New(fault.Usage, "no cluster is known to get %s, so there is nothing to wait for", d.Source.Object).
				WithHint("name it with %s, or leave out --wait", d.Source.Flags)
		}
		if err != nil {
			return d, err
		}
		return d, c.expect(ctx, expected, "--wait-cluster", c.clusterName)
	}, nil
}

func (c *clusterWaiter) await(ctx context.Context, commit string, made bool) (arrival, error) {
	report, err := c.ask(ctx, commit, made)
	arrived := arrival{Live: err == nil, ports: report.Ports}
	for _, p := range report.Ports {
		if p.Address != "" && !slices.Contains(arrived.addresses, p.Address) {
			arrived.addresses = append(arrived.addresses, p.Address)
		}
	}
	arrived.Address = cmp.Or(arrived.addresses...)
	if err != nil {
		f := fault.From(err)
		f.Kind = fault.NotLive
		return arrived, f
	}
	c.say(green, "live: ", describeArrival(report.Ports))
	return arrived, nil
}

func describeArrival(all []live.Port) string {
	switch {
	case len(all) != 1:
		return "the cluster has the change"
	case all[0].Status == inventory.Freed:
		return all[0].MappingKey().String() + " is gone"
	}
	return all[0].MappingKey().String() + " is at " + cmp.Or(all[0].Address, "an address that the cluster does not tell")
}

// withStages returns a result's rows with what the cluster said of each.
func withStages(rows []inventory.Port, seen []live.Port) []any {
	byKey := map[ports.Key]live.Port{}
	for _, p := range seen {
		byKey[p.MappingKey()] = p
	}
	all := make([]any, len(rows))
	for i, row := range rows {
		all[i] = row
		if p, found := byKey[row.MappingKey()]; found {
			row.NodePort = cmp.Or(row.NodePort, p.NodePort)
			p.Port = row
			all[i] = p
		}
	}
	return all
}
