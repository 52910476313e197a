package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
)

func newMigrateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate --to FILE [--to-name NAME] | --via service [--remove]",
		Short: "Copy the mappings from one ingress to another",
		Long: `Copy every mapping to another ingress, of any kind, in one commit, so that both serve while DNS moves.

From then on the two share one pool. Run it again to carry over what changed, and with
--remove to clear the old side. What cannot be carried is listed, and nothing changes
until each is resolved or skipped.`,
		Example: `  portctl migrate --to infra/gateway.yaml --dry-run
  portctl migrate --to infra/gateway.yaml --resolve dns/coredns:dns-tcp=53 --skip tcp/25
  portctl migrate --to infra/gateway.yaml --remove
  portctl migrate --via service --ip 192.0.2.10 --remove`,
		Args: arguments(0, 0),
	}
	var verb operation.Migrate
	f := cmd.Flags()
	f.Var(flagOf(&verb.To, repofiles.CleanPath), "to", "the new ingress's `FILE`, from the repo's root")
	f.StringVar(&verb.ToName, "to-name", "", "the new ingress's `NAME`, where the file holds several")
	f.BoolVar(&verb.Remove, "remove", false, "remove what was carried from the old ingress")
	f.Var(listOf(&verb.Resolve, parseResolve), "resolve", "the number of a named port, as `NS/SVC:NAME=53`; may be repeated")
	f.Var(listOf(&verb.Skip, parseSkip), "skip", "an `ENTRY` to leave behind: 53, tcp/53, 7000-7009 or a malformed key; may be repeated")
	w := newWriter(a, cmd)
	w.offerService(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		verb.ToServices = w.where.Via != ""
		words := []string{verb.To, verb.ToName}
		if verb.Remove {
			words = append(words, "remove")
		}
		return w.run(cmd, verb, a.showTable, words...)
	}
	return cmd
}

func parseResolve(text string) (operation.Resolved, error) {
	name, number, _ := strings.Cut(text, "=")
	target, err := ports.ReadTarget(name)
	port, ok := ports.AsPort(number)
	if _, numeric := ports.AsPort(target.Port); err != nil || !ok || numeric {
		return operation.Resolved{}, fault.New(fault.Usage, "it is not a named port with its number").
			WithHint("write it as in dns/coredns:dns-tcp=53")
	}
	return operation.Resolved{Target: target.Plain(), Port: port}, nil
}

// parseSkip takes the protocol before or after the ports, with a slash, a colon or a space between.
func parseSkip(text string) (operation.Skip, error) {
	skip := operation.Skip{Text: text}
	for _, part := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("/: ", r) }) {
		if protocol, err := ports.ParseProtocol(part); err == nil {
			skip.Protocol = protocol
		} else if r, err := ports.ParseRange(part); err == nil {
			skip.Ports = r
		}
	}
	return skip, nil
}
