package cli

import (
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/store"
)

func newListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [--owner NAME]",
		Short: "Show the open, reserved and mapped ports",
		Long:  "Show the open, reserved and mapped ports, hand-written mappings included.",
		Example: `  portctl list
  portctl list --owner dns -o yaml`,
		Args: arguments(0, 0),
	}
	owner := cmd.Flags().String("owner", "", "show only the ports of the owner `NAME`")
	noHeaders := cmd.Flags().Bool("no-headers", false, "leave out the table's first line")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var listing operation.Listing
		v, err := a.read(cmd.Context(), func(ctx context.Context, snap store.Snapshot) (err error) {
			listing, err = operation.List(ctx, snap, a.where, newEnv())
			return err
		})
		if err != nil {
			return err
		}
		a.announce(v, listing.Source)
		a.warn(listing.Caveats)
		rows := slices.DeleteFunc(listing.Ports, func(p operation.Port) bool { return *owner != "" && p.Owner != *owner })
		if a.structured() {
			return a.encode(struct {
				Ports []operation.Port `json:"ports"`
			}{rows})
		}
		if len(rows) == 0 {
			a.say(plain, "", "no ports")
		}
		_, err = io.WriteString(a.out, a.table(rows, !*noHeaders))
		return err
	}
	return cmd
}
