package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/client"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/rules/loadbalancer"
	"portctl/pkg/internal/store"
)

func newLBCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lb",
		Short: "Show what the ports need in front of the ingress",
		Long: `Show the listeners, firewall rules and health check that the ports need.

For a NodePort Service this includes open and reserved ports, so that a firewall can be
opened ahead of time. It is a prediction from the files; no cloud is asked.
An internal Service that gets the same ports has a plan of its own, below the first.`,
		Example: `  portctl lb
  portctl lb -o json
  portctl lb --load-balancer gce-internal`,
		Args: arguments(0, 0),
	}
	var kind loadbalancer.Kind
	cmd.Flags().Var(flagOf(&kind, loadbalancer.ParseKind), "load-balancer", "predict for this `KIND`, whatever is recorded or detected")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var plans []report.Plan
		v, err := a.read(cmd.Context(), func(ctx context.Context, snap store.Snapshot) (err error) {
			plans, err = report.Plans(ctx, snap, a.where, a.newEnv(), kind)
			return err
		})
		if err != nil {
			return err
		}
		return a.printPlans(v, plans)
	}
	return cmd
}

func (a *app) printPlans(v client.Outcome, plans []report.Plan) error {
	if len(plans) == 1 {
		if a.announce(v, plans[0].Source); a.structured() {
			return a.encode(plans[0])
		}
		return a.printPlan(plans[0])
	}
	if a.announceRepo(v); a.structured() {
		return a.encode(struct {
			Plans []report.Plan `json:"plans"`
		}{plans})
	}
	for i, plan := range plans {
		title := strings.TrimSpace(fmt.Sprintf("%s %s (%s)", plan.Cluster, plan.Ingress, plan.Source.File))
		fmt.Fprintf(a.out, "%sIngress:  %s\n", strings.Repeat("\n", min(i, 1)), a.paint(a.outTerminal, bold, printable(title)))
		if err := a.printPlan(plan); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) printPlan(plan report.Plan) error {
	err := plan.Print(a.out)
	for _, l := range plan.Limited {
		fmt.Fprintf(a.out, "In the end, %s admits %s\n", ports.Key{Protocol: l.Protocol, Port: l.Port, Host: l.SNI}, l.SourceRanges)
	}
	if err != nil || plan.Internal == nil {
		return err
	}
	fmt.Fprintf(a.out, "\n%s\n", a.paint(a.outTerminal, bold, "Internal Service:"))
	return plan.Internal.Print(a.out)
}
