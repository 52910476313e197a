package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
)

func newMapCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "map PROTOCOL PORT TARGET",
		Short: "Send a port to a Service",
		Long: `Send a port to a Service, and print the port.

PROTOCOL is tcp, udp or tcp,udp. PORT is a number, a range A-B, or auto to take one from
the pool; auto returns the same port when it is run again. TARGET is namespace/service:port,
where the port is a number, a name or a range as long as PORT.`,
		Example: `  portctl map tcp 53 dns/coredns:53
  portctl map tcp,udp auto voice/server:9987 --owner voice
  portctl map udp 7000-7009 games/srv:7000-7009
  portctl map tcp 25 mail/postfix:smtp --send-proxy --replace
  portctl map tcp 5432 db/pg:5432 --source-range 203.0.113.0/24 --ttl 2h
  portctl map udp 7000-7099 games/srv:7000-7099 --via service --ip 192.0.2.10
  portctl map tcp 443 db/pg:5432 --sni db.example.com`,
		Args:              arguments(3, 3),
		ValidArgsFunction: completeProtocol,
	}
	var verb operation.Map
	var accept, send bool
	secret := a.secretFlag(cmd)
	f := cmd.Flags()
	f.Var(flagOf(&verb.NodePort, ports.ParsePort), "node-port", "pin it to node port `N`; a range counts up from there")
	f.Var(flagOf(&verb.Host, ports.ParseHost), "sni", "pass TLS through for the server name `HOST` only, so that others can share the port")
	f.BoolVar(&verb.Replace, "replace", false, "change the target, node port or ranges of an existing mapping")
	f.BoolVar(&accept, "accept-proxy", false, "expect a PROXY header from clients (TCP only)")
	f.Var(sourcesFlag(&verb.Limits.Trusts), "trust-proxy", "believe the PROXY header of these `CIDR`s only, or of any")
	f.Var(sourcesFlag(&verb.Limits.Sources), "source-range", "admit only clients from these `CIDR`s; any clears the list")
	f.Var(flagOf(&verb.ExpiresAt, parseTTL), "ttl", "let expire close it after this `DURATION`; 0 keeps it for good")
	f.BoolVar(&send, "send-proxy", false, "send a PROXY header to the Service (TCP only)")
	f.Var(flagOf(&verb.RouteFile, repofiles.CleanYAMLPath), "route-file", "put the route, or the Service of its own, into the file at `PATH`")
	w := newWriter(a, cmd)
	w.offerWait(cmd)
	w.offerService(cmd)
	f.Var(&pairs{into: &w.service.Selector, commas: true}, "selector", "the label `KEY=VALUE` of the pods, for a Service of its own; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if verb.Protocols, err = ports.ParseProtocols(args[0]); err != nil {
			return err
		}
		if !strings.EqualFold(args[1], "auto") {
			if verb.Ports, err = ports.ParseRange(args[1]); err != nil {
				return err
			}
		}
		if verb.Targets, err = ports.ParseTargets(args[2]); err != nil {
			return err
		}
		for i, t := range verb.Targets {
			verb.Targets[i].AcceptProxy, verb.Targets[i].SendProxy = t.AcceptProxy || accept, t.SendProxy || send
		}
		verb.Secret = secret()
		return w.run(cmd, verb, showNumbers, withHost(verb.Host, ports.JoinProtocols(verb.Protocols), args[1], args[2])...)
	}
	return cmd
}

// withHost adds a server name to the words that name a change.
func withHost(host string, words ...string) []string {
	if host == "" {
		return words
	}
	return append(words, host)
}
