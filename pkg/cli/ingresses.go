package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store"
)

func newIngressesCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ingresses",
		Short: "Show the ingresses that each cluster gets",
		Long: `Show every ingress that the repo deploys, with its cluster, its kind and the file that a write
goes to. What might expose a port and could not be worked out is listed as unread.`,
		Example: `  portctl ingresses
  portctl ingresses --cluster prod -o json`,
		Args: arguments(0, 0),
	}
	noHeaders := cmd.Flags().Bool("no-headers", false, "leave out the table's first line")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var result struct {
			Ingresses []report.Ingress  `json:"ingresses"`
			Unread    []manifest.Unread `json:"unread"`
		}
		v, err := a.read(cmd.Context(), func(ctx context.Context, snap store.Snapshot) (err error) {
			result.Ingresses, result.Unread, err = report.Ingresses(ctx, snap, a.where, a.newEnv(), operation.TryMaps)
			return err
		})
		if err != nil {
			return err
		}
		a.announceRepo(v)
		if a.structured() {
			return a.encode(result)
		}
		var grid [][]cell
		for _, in := range result.Ingresses {
			writable := cell{"yes", green}
			if !in.Writable {
				writable = cell{"no", red}
				defer a.say(cyan, "note: ", "not writable: "+in.Reason)
			}
			name := ingress.Object{Namespace: in.Namespace, Name: in.Name}.FullName()
			grid = append(grid, []cell{{in.Cluster, plain}, {name, bold}, {in.Kind, plain}, writable, {in.File, plain}})
		}
		if len(grid) == 0 {
			a.say(plain, "", "no ingresses")
		}
		_, err = io.WriteString(a.out, a.table([]string{"CLUSTER", "INGRESS", "KIND", "WRITABLE", "FILE"}, grid, !*noHeaders))
		a.sayUnread(result.Unread)
		return err
	}
	return cmd
}
