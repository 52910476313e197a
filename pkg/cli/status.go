package cli

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/live"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/store"
)

func newStatusCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [PROTOCOL PORT]",
		Short: "Ask the cluster whether the mappings are live",
		Long: `Ask the cluster whether the mappings are live, and at which address. It only reads.

Each mapping passes these stages: synced (Flux or Argo CD has applied it), exposed (the
ingress has the port), routed (the route is there), target (the Service has a ready endpoint)
and, with --probe, probe (the address answers from here). Exit 7 means that one is not live.
It also names the ports that the ingress has and the repo lacks.`,
		Example: `  portctl status
  portctl status tcp 5432 --wait --probe
  portctl status --cluster prod --context prod -o json`,
		Args:              arguments(0, 2),
		ValidArgsFunction: completeProtocol,
	}
	s := newWatch(a, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		wanted, err := parseSelection(cmd, args)
		if err != nil {
			return err
		}
		var all []live.Expected
		var unread []manifest.Unread
		v, err := a.read(cmd.Context(), func(ctx context.Context, snap store.Snapshot) (err error) {
			all, unread, err = live.Expect(ctx, snap, a.where, a.newEnv())
			return err
		})
		if err != nil {
			return err
		}
		a.announceRepo(v)
		a.sayUnread(unread)
		config, err := a.config()
		if err != nil {
			return err
		}
		if err := s.Connect(cmd.Context(), config); err != nil {
			return err
		}
		if err := s.Expect(cmd.Context(), all, "--cluster", ""); err != nil {
			return err
		}
		if s.Question.Drift = wanted == nil; wanted != nil {
			if s.Question.Expected = onlyPorts(s.Question.Expected, wanted); len(s.Question.Expected) == 0 {
				return fault.New(fault.NotFound, "%s %s is not mapped", args[0], args[1]).WithHint("see `portctl list`")
			}
		}
		report, err := s.Ask(cmd.Context(), v.Commit, false)
		if err != nil && fault.From(err).Kind != fault.NotLive {
			return err
		}
		return cmp.Or(a.printStatus(report, s.Question), err)
	}
	return cmd
}

// parseSelection reads PROTOCOL PORT. It returns nil without them.
func parseSelection(cmd *cobra.Command, args []string) (func(inventory.Port) bool, error) {
	if len(args) == 1 {
		return nil, wrongArguments(cmd)
	} else if len(args) == 0 {
		return nil, nil
	}
	protocols, err := ports.ParseProtocols(args[0])
	if err != nil {
		return nil, err
	}
	r, err := ports.ParseRange(args[1])
	return func(p inventory.Port) bool {
		return slices.Contains(protocols, p.Protocol) && p.Port >= r.First && p.Port <= r.Last
	}, err
}

func onlyPorts(all []live.Expected, wanted func(inventory.Port) bool) (kept []live.Expected) {
	for _, e := range all {
		if e.Ports = slices.DeleteFunc(e.Ports, func(p inventory.Port) bool { return !wanted(p) }); len(e.Ports) > 0 {
			kept = append(kept, e)
		}
	}
	return kept
}

func (a *app) printStatus(report live.Report, q live.Question) error {
	for _, text := range report.Unchecked {
		a.say(cyan, "note: ", text)
	}
	if a.structured() {
		return a.encode(report)
	}
	if len(report.Ports)+len(report.Drift) == 0 && report.Live {
		a.say(plain, "", "no mappings")
	}
	_, err := io.WriteString(a.out, a.statusTable(report, q))
	return err
}

// statusTable has a row for each mapping, and for each port that only the cluster has. The reason is last, as it has spaces.
func (s *streams) statusTable(report live.Report, q live.Question) string {
	stages := slices.DeleteFunc(live.Stages(), func(name string) bool { return name == live.Probe && !q.Probe })
	head := []string{"INGRESS", "PORT", "PROTOCOL", "SNI", "TO", "STATUS", "ADDRESS"}
	for _, name := range stages {
		head = append(head, strings.ToUpper(name))
	}
	name := func(ingress string) cell {
		if s.outTerminal && len(q.Expected) == 1 {
			return cell{}
		}
		return cell{ingress, plain}
	}
	var grid [][]cell
	for _, p := range report.Ports {
		status, reason := cell{"live", green}, p.Blocker()
		if !p.Live {
			status = cell{string(reason.State), stateColour(reason.State)}
		}
		row := []cell{name(p.Ingress), {p.Port.Port.String(), bold}, {string(p.Protocol), plain}, {p.SNI, plain}, {p.Target, plain}, status, {p.Address, plain}}
		for _, name := range stages {
			stage := p.Stage(name)
			if row = append(row, cell{string(stage.State), stateColour(stage.State)}); stage.State == ingress.Unknown {
				reason = cmp.Or(reason, stage)
			}
		}
		grid = append(grid, append(row, cell{reason.Message, dim}))
	}
	for _, d := range report.Drift {
		if d.Kind != live.NotInCluster {
			row := []cell{name(d.Ingress), {d.Port.String(), bold}, {string(d.Protocol), plain}, {d.SNI, plain}, {d.Target, plain}, {d.Kind, yellow}, {}}
			grid = append(grid, slices.Concat(row, make([]cell, len(stages)), []cell{{d.Message, dim}}))
		}
	}
	return s.table(append(head, "REASON"), grid, true)
}
