package cli

import (
	"context"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/rules/loadbalancer"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

func newLBCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lb",
		Short: "Show what the ports need in front of the ingress",
		Long: `Show the listeners, firewall rules and health check that the ports need.

For a NodePort Service this includes open and reserved ports, so that a firewall can be
opened ahead of time. It is a prediction from the files; no cloud is asked.`,
		Example: `  portctl lb
  portctl lb -o json
  portctl lb --load-balancer gce-internal`,
		Args: arguments(0, 0),
	}
	var kind loadbalancer.Kind
	cmd.Flags().Var(flagOf(&kind, loadbalancer.ParseKind), "load-balancer", "predict for this `KIND`, whatever is recorded or detected")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var source workspace.Source
		var plan loadbalancer.Plan
		v, err := a.read(cmd.Context(), func(ctx context.Context, snap store.Snapshot) (err error) {
			source, plan, err = operation.Plan(ctx, snap, a.where, newEnv(), kind)
			return err
		})
		if err != nil {
			return err
		}
		a.announce(v, source)
		if a.structured() {
			return a.encode(plan)
		}
		return plan.Print(a.out)
	}
	return cmd
}
