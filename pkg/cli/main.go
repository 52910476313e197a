// Package cli is portctl's command line.
package cli

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"portctl/pkg/internal/inventory"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/client"
)

// heapFloor counts as live memory and is never touched, so it takes none. It spares a short run the
// collections of a small heap, which are a fifth of its work.
const heapFloor = 56 << 20

// Main runs portctl with the process's arguments and streams, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal lets a push find out how it ended; a second one kills.
	context.AfterFunc(ctx, stop)

	defer runtime.KeepAlive(make([]byte, heapFloor))

	a := &app{streams: systemStreams(), getenv: os.Getenv, secrets: secretsIn(os.Args[1:])}
	root := newRootCommand(a)
	root.SetArgs(os.Args[1:])
	cmd, err := root.ExecuteContextC(ctx)
	return a.exit(cmd, err)
}

// app is what every command shares: the streams, the environment and the flags that go everywhere.
type app struct {
	*streams
	getenv func(string) string
	globalFlags
	// started is set once the arguments are accepted. An error before that is one of usage.
	started bool
	cmd     *cobra.Command
	typed   typed
	// client is the repo, while a command has it open.
	client *client.Client
	// secrets are what no error may repeat of the arguments.
	secrets []string
	memory  inventory.Cache
}

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "portctl",
		Short: "Expose TCP and UDP ports on a Kubernetes ingress through its GitOps repo",
		Long: `portctl exposes TCP and UDP ports on a Kubernetes ingress through its GitOps repo.

It reads the repo, edits the ingress and a state file in place, commits and pushes.
A write needs --repo (or PORTCTL_REPO) or --local. A read with neither uses the
checkout around the current directory.

Exit codes: 0 done, 1 check found a fault, 2 bad usage or file, 3 refused,
4 not found, 5 failed and nothing landed, 6 a push's outcome is unknown,
7 in git but not live.`,
		Example: `  export PORTCTL_REPO=git@example.com:platform/infra.git
  portctl list --all
  portctl reserve
  portctl map tcp 53 dns/coredns:53
  portctl unmap tcp 53`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, args []string) error {
			a.started = true
			return a.resolve(cmd, args)
		},
	}
	root.SetVersionTemplate("portctl {{.Version}}\n")
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.err)
	root.SetUsageFunc(a.printUsage)
	a.register(root)
	root.AddGroup(&cobra.Group{ID: groupPorts, Title: "Ports"}, &cobra.Group{ID: groupIngress, Title: "The ingress"})
	for group, commands := range map[string][]*cobra.Command{
		groupPorts: {
			newOpenCommand(a), newReserveCommand(a), newReleaseCommand(a), newMapCommand(a), newUnmapCommand(a), newExpireCommand(a),
			newListCommand(a), newStatusCommand(a), newSyncCommand(a), newRefreshCommand(a),
			newDiffCommand(a), newLogCommand(a), newRevertCommand(a),
		},
		groupIngress: {newIngressesCommand(a), newInitCommand(a), newCheckCommand(a), newLBCommand(a), newMigrateCommand(a), newServeCommand(a)},
		"":           append(buildCommands(), newVersionCommand(a), newCompletionCommand(a)),
	} {
		for _, cmd := range commands {
			cmd.GroupID = group
			if cmd.ValidArgsFunction == nil && cmd.ValidArgs == nil {
				cmd.ValidArgsFunction = cobra.NoFileCompletions
			}
			root.AddCommand(cmd)
		}
	}
	a.offerCompletions(root)
	return root
}

const (
	groupPorts   = "ports"
	groupIngress = "ingress"
)
