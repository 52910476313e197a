package cli

import (
	"context"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/expose"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
)

func newSyncCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync -f FILE|DIR|- --owner NAME [--namespace NS] [--allow-empty]",
		Short: "Make an owner's mappings match its manifests",
		Long: `Make the owner's mappings exactly what the input asks for, in one commit.

The input is Services with the annotation portctl/expose ("true", or "dns=53,metrics") and
optionally portctl/sni (a server name, so that Services can share a port),
Services with Kubermatic's nodeport-proxy.k8s.io/expose, and ports: lists in the shape
that "list -o yaml" prints, where port may be auto. Drawn ports stay the same from run to run.`,
		Example: `  helm template app ./chart | portctl sync -f - --owner app --namespace app
  portctl sync -f ports.yaml --owner games --pr`,
		Args: arguments(0, 0),
	}
	var namespace string
	f := cmd.Flags()
	sources := f.StringArrayP("filename", "f", nil, "the input: a file, a folder, or - for standard input; may be repeated (`PATH`)")
	f.Var(flagOf(&namespace, ports.ParseNamespace), "namespace", "the `NS` of Services that name none")
	allowEmpty := f.Bool("allow-empty", false, "take input without any document to mean: remove all of the owner's mappings")
	w := newWriter(a, cmd)
	w.offerWait(cmd)
	w.offerService(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(*sources) == 0 {
			return fault.New(fault.Usage, "sync needs input").WithHint("pass -f FILE, -f DIR, or -f - for standard input")
		}
		// The input may be a terminal, so it is not read in vain.
		w.fromEnv(cmd, "owner", &w.guards.Owner)
		if err := w.guards.RequireOwner("sync"); err != nil {
			return err
		}
		input, err := interruptible(cmd.Context(), func() (*expose.Input, error) { return expose.Read(*sources, a.in, namespace) })
		if err != nil {
			return err
		}
		if input.Documents == 0 && !*allowEmpty {
			return fault.New(fault.Usage, "the input holds no document, which would close every port of %q", w.guards.Owner).
				WithHint("check the command that produced it; pass --allow-empty if this is meant")
		}
		return w.run(cmd, operation.Sync{Input: input}, a.showTable, w.guards.Owner)
	}
	return cmd
}

// interruptible gives up on a read that blocks, such as of a terminal, when a signal comes.
func interruptible(ctx context.Context, read func() (*expose.Input, error)) (*expose.Input, error) {
	var input *expose.Input
	done := make(chan error, 1)
	go func() {
		var err error
		input, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return input, err
	case <-ctx.Done():
		return nil, fault.New(fault.Failed, "interrupted while reading the input").WithHint("nothing was changed")
	}
}
