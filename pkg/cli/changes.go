package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/history"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
)

// requireRevisions keeps an unset variable from standing for a default.
func requireRevisions(cmd *cobra.Command, args []string) error {
	if slices.Contains(args, "") {
		return fault.New(fault.Usage, "a revision is empty").WithHint("usage: portctl %s", cmd.Use)
	}
	return nil
}

// changeRun is a change, or the same one to consecutive numbers of the pool.
type changeRun struct {
	history.Change
	numbers ports.Range
}

func changeRuns(changes []history.Change) []changeRun {
	var runs []changeRun
	for _, c := range changes {
		if n := len(runs) - 1; n >= 0 && c.Status == inventory.Opened {
			next := runs[n].Change
			if next.Port.Port = runs[n].numbers.Last + 1; next == c {
				runs[n].numbers.Last++
				continue
			}
		}
		runs = append(runs, changeRun{c, ports.Single(c.Port.Port)})
	}
	return runs
}

func changeHead() []string {
	return []string{"CHANGE", "CLUSTER", "INGRESS", "PORT", "PROTOCOL", "STATUS", "TARGET", "WAS", "NODEPORT", "OWNER", "SNI", "FILE", "IP", "FROM"}
}

func (r changeRun) cells() []cell {
	tint := map[history.Kind]colour{history.Opened: green, history.Closed: red, history.Retargeted: yellow, history.Widened: yellow}[r.Kind]
	return []cell{
		{string(r.Kind), tint}, {r.Cluster, plain}, {r.Ingress, plain}, {r.numbers.String(), bold}, {string(r.Protocol), plain},
		{string(r.Status), dim}, {r.Target, plain}, {r.Was, plain}, {r.nodePorts(), plain}, {r.Owner, plain}, {r.SNI, plain},
		{fault.Place(r.File, r.Line), dim}, {r.address(), plain}, {r.sources(), plain},
	}
}

// hasFormerAccess reports whether the change says who could reach the port before.
func (r changeRun) hasFormerAccess() bool {
	return r.Kind == history.Widened || r.Kind == history.Narrowed ||
		r.WasSourceRanges != ports.Anybody || r.WasScope != "" || r.WasIPs != ""
}

// address shows the addresses and their scope, with the former ones where they changed.
func (r changeRun) address() string {
	text := func(ips address.IPs, scope address.Scope) string {
		return strings.Trim(string(ips)+","+string(scope), ",")
	}
	was, is := text(r.WasIPs, r.WasScope), text(r.IPs, r.Scope)
	if r.hasFormerAccess() && was != is {
		return cmp.Or(was, "unknown") + "->" + cmp.Or(is, "unknown")
	}
	return is
}

// sources is address for who may connect.
func (r changeRun) sources() string {
	if r.hasFormerAccess() && r.WasSourceRanges != r.SourceRanges {
		return string(cmp.Or(r.WasSourceRanges, ports.AllIPv4) + "->" + cmp.Or(r.SourceRanges, ports.AllIPv4))
	}
	return string(r.SourceRanges)
}

// nodePorts also shows the former one, where a port got another.
func (r changeRun) nodePorts() string {
	if r.WasNodePort != 0 || r.Kind == history.Retargeted && r.Was == r.Target {
		return cmp.Or(portText(r.WasNodePort), "none") + "->" + cmp.Or(portText(r.NodePort), "none")
	}
	return portText(r.NodePort)
}

func unknownPorts(d history.Diff) string {
	var numbers []ports.Port
	for _, p := range d.Unknown {
		numbers = append(numbers, p.Port)
	}
	slices.Sort(numbers)
	return ports.Join(slices.Compact(numbers)).String()
}
