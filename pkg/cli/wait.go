package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/live"
	"portctl/pkg/internal/ports"
)

// offerWait gives a write --wait and the flags that go with it.
func (w *writer) offerWait(cmd *cobra.Command) {
	c := newWatch(w.app, cmd)
	cmd.Flags().StringVar(&c.ClusterName, "wait-cluster", "", "the `NAME` of the cluster that the context leads to, where the write reaches several")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case !c.Waits:
			for _, flag := range []string{"probe", "address", "kubeconfig", "context", "wait-cluster"} {
				if cmd.Flags().Changed(flag) {
					return fault.New(fault.Usage, "--%s needs --wait", flag).WithHint("add --wait; without it, %s asks no cluster", cmd.Name())
				}
			}
			return nil
		case w.local:
			return fault.New(fault.Usage, "--wait needs --repo, as --local pushes nothing").WithHint("commit and push the change, and then run `portctl status --wait`")
		case w.proposal.Proposes() && !w.proposal.PullRequest:
			return fault.New(fault.Usage, "no cluster gets a change that waits on a branch").WithHint("add --pr to wait for the merge; or leave out --wait, and run `portctl status --wait` after the merge")
		}
		w.options.Watch = c
		return nil
	}
}

// await blocks until the cluster has the ports as the commit does. Its error is always fault.NotLive.
// With made false, the commit is only the tip at which there was nothing to change.
func (w *writer) await(ctx context.Context, commit string, made bool) (arrival, error) {
	report, err := w.options.Watch.Ask(ctx, commit, made)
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
	w.say(green, "live: ", describeArrival(report.Ports))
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
