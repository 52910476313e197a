package cli

import (
	"github.com/spf13/cobra"

	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
)

func newUnmapCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unmap PROTOCOL PORT [TARGET] | --owner NAME --all",
		Short: "Remove a mapping",
		Long: `Remove a mapping, and the number's pins once its last protocol is gone.

With TARGET, refuse a mapping that points elsewhere. With --all, remove every mapping
of the owner, release its reservations and withdraw its open proposals.`,
		Example: `  portctl unmap tcp 53
  portctl unmap tcp,udp 53 dns/coredns:53 --ignore-not-found
  portctl unmap --owner preview-42 --all`,
		Args:              arguments(0, 3),
		ValidArgsFunction: completeProtocol,
	}
	var verb operation.Unmap
	cmd.Flags().BoolVar(&verb.IgnoreNotFound, "ignore-not-found", false, "exit 0 where there is no such mapping")
	cmd.Flags().Var(flagOf(&verb.Host, ports.ParseHost), "sni", "remove only the server name `HOST`; the port closes with its last name")
	all := cmd.Flags().Bool("all", false, "remove all that --owner holds")
	w := newWriter(a, cmd)
	w.offerWait(cmd)
	w.offerIP(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if *all && len(args) == 0 && verb.Host == "" {
			w.fromEnv(cmd, "owner", &w.guards.Owner)
			return w.run(cmd, operation.UnmapAll{Withdraw: true}, showNumbers, "all", w.guards.Owner)
		}
		if *all || len(args) < 2 {
			return wrongArguments(cmd)
		}
		if verb.Protocols, err = ports.ParseProtocols(args[0]); err != nil {
			return err
		}
		if verb.Ports, err = ports.ParseRange(args[1]); err != nil {
			return err
		}
		if len(args) == 3 {
			if verb.Targets, err = ports.ParseTargets(args[2]); err != nil {
				return err
			}
		}
		words := withHost(verb.Host, ports.JoinProtocols(verb.Protocols), args[1])
		if w.where.Via != "" {
			words = append(words, args[2:]...) // several Services may have the port
		}
		return w.run(cmd, verb, showNumbers, words...)
	}
	return cmd
}
