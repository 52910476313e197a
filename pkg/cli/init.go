package cli

import (
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/rules/loadbalancer"
)

func newInitCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [settings] [--create [--replicas N] [--namespace NS]]",
		Short: "Record settings, or create an ingress",
		Long: `Record the settings given in the state file, and leave the others. It is optional:
every other command works without it. An empty value clears a list, a file or a name.

With --create, write a working ingress-nginx HelmRelease at --file, which must not exist.
ingress-nginx is retired: for a new cluster, add Traefik or a Gateway to the repo instead.`,
		Example: `  portctl init --range 40000-40999 --exclude 40404 --cooldown 1h
  portctl init --create --file infra/ingress.yaml --replicas 3
  portctl init --file infra/gateway.yaml --routes-file routes/l4.yaml --namespace network`,
		Args: arguments(0, 0),
	}
	var verb operation.Init
	f := cmd.Flags()
	f.Var(flagOf(&verb.Pool.Range, ports.ParseRange), "range", "the ports `A-B` that the pool draws from")
	f.Var(flagOf(&verb.Pool.NodePortRange, ports.ParseRange), "node-port-range", "the API server's node ports `A-B`")
	f.Var(listOf(&verb.Pool.Exclude, ports.ParseRange), "exclude", "`PORTS` never to draw, as 40404,41000-41099")
	f.Var(flagOf(&verb.Pool.MinOpen, parseMinOpen), "min-open", "refill the pool below `N` open ports; 0 keeps no pool (default 5)")
	f.Var(flagOf(&verb.Pool.Batch, parseCount), "batch", "refill the pool `N` ports at a time (default 10)")
	f.Var(flagOf(&verb.Pool.Cooldown, parseCooldown), "cooldown", "the `DURATION` before a freed number is drawn again (default 24h)")
	f.Var(listOf(&verb.Peers, repofiles.CleanPath), "peer", "the `FILE` of another ingress in this cluster; may be repeated")
	f.Var(optional(&verb.LoadBalancer, parseBalancer), "load-balancer", "the `KIND` in front; default: read from the Service")
	options := map[string]**string{}
	for _, setting := range kinds.Settings() {
		options[setting.Key] = new(*string)
		f.Var(optional(options[setting.Key], setting.Parse), setting.Flag, setting.Usage)
	}
	f.BoolVar(&verb.Create, "create", false, "write a new ingress at --file")
	f.Var(flagOf(&verb.Replicas, parseCount), "replicas", "with --create, run `N` controllers (default 2)")
	var settings []string
	f.VisitAll(func(flag *pflag.Flag) { settings = append(settings, flag.Name) })
	w := newWriter(a, cmd)
	w.allowEmpty = true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if verb.Create && a.where.File == "" {
			return fault.New(fault.Usage, "--create needs --file").WithHint("say where the ingress goes: --file infra/ingress.yaml")
		}
		verb.SubjectPrefix = w.subjectPrefix
		verb.Options = map[string]string{}
		for key, given := range options {
			if *given != nil {
				verb.Options[key] = **given
			}
		}
		return w.run(cmd, verb, nil, slices.DeleteFunc(settings, func(name string) bool { return !f.Changed(name) })...)
	}
	return cmd
}

func parseMinOpen(text string) (*int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return nil, fault.New(fault.Usage, "it is not a number")
	}
	return &n, ledger.PoolSettings{MinOpen: &n}.Validate()
}

func parseCooldown(text string) (*ledger.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil {
		return nil, fault.New(fault.Usage, "it is not a duration").WithHint("write it in hours, minutes or seconds, as in 72h or 30m")
	}
	cooldown := new(ledger.Duration(d))
	return cooldown, ledger.PoolSettings{Cooldown: cooldown}.Validate()
}

func parseBalancer(text string) (string, error) {
	kind, err := loadbalancer.ParseKind(text)
	return string(kind), err
}
