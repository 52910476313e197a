package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store"
)

func newListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [--all [--http]] [--proposed] [--owner NAME]",
		Short: "Show the open, reserved and mapped ports",
		Long: `Show the open, reserved and mapped ports of an ingress, hand-written mappings included.

Where the flags leave several ingresses, show them all. --all always does, with a row for each
cluster, and adds every other way in: Services, also those of charts and operators, and host ports.`,
		Example: `  portctl list --all
  portctl list --cluster prod
  portctl list --owner dns -o yaml`,
		Args:        arguments(0, 0),
		Annotations: map[string]string{extraFormat: formatCSV + " " + formatMarkdown},
	}
	all := cmd.Flags().Bool("all", false, "show every exposed port, in each cluster")
	http := cmd.Flags().Bool("http", false, "with --all, also show the ingresses' own HTTP and HTTPS ports")
	proposed := cmd.Flags().Bool("proposed", false, "also show the mappings that wait in open proposals; needs --repo")
	owner := cmd.Flags().String("owner", "", "show only the ports of the owner `NAME`")
	noHeaders := cmd.Flags().Bool("no-headers", false, "leave out the table's first line")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *proposed && a.repo == "" {
			return fault.New(fault.Usage, "--proposed needs --repo").WithHint("proposals are branches of the remote: pass --repo URL or set PORTCTL_REPO")
		}
		if *http && !*all {
			return fault.New(fault.Usage, "--http needs --all").WithHint("run `portctl list --all --http`")
		}
		list := report.List
		if *all {
			list = report.ListAll
		}
		var listing report.Listing
		v, err := a.read(cmd.Context(), func(ctx context.Context, snap store.Snapshot) (err error) {
			if listing, err = list(ctx, snap, a.where, a.newEnv()); err == nil && *proposed {
				err = a.addProposed(ctx, snap, &listing)
			}
			return err
		})
		if err != nil {
			return err
		}
		several := listing.Source.File == ""
		if several {
			a.announceRepo(v)
		} else {
			a.announce(v, listing.Source)
		}
		a.warn(listing.Caveats)
		if *http {
			listing.Ports = append(listing.HTTP, listing.Ports...)
			slices.SortStableFunc(listing.Ports, func(a, b inventory.Port) int { return cmp.Compare(a.Cluster, b.Cluster) })
		}
		rows := slices.DeleteFunc(listing.Ports, func(p inventory.Port) bool { return *owner != "" && p.Owner != *owner })
		if a.structured() {
			return a.encode(struct {
				Ports  []inventory.Port  `json:"ports"`
				Unread []manifest.Unread `json:"unread,omitzero"`
			}{rows, listing.Unread})
		}
		switch a.format {
		case formatCSV:
			err = writeCSV(a.out, rows, !*noHeaders)
		case formatMarkdown:
			_, err = io.WriteString(a.out, markdownList(rows, listing.Unread))
		default:
			_, err = io.WriteString(a.out, a.portTable(rows, !*noHeaders, several))
		}
		if len(rows) == 0 && len(listing.Unread)+len(listing.Caveats) == 0 {
			a.say(plain, "", "no ports")
		}
		a.sayUnread(listing.Unread)
		return err
	}
	return cmd
}

// sayUnread names what may hide ports. A terminal gets the first few.
func (s *streams) sayUnread(unread []manifest.Unread) {
	const shown = 5
	for i, u := range unread {
		if s.errTerminal && i == shown && len(unread) > shown+1 {
			s.say(yellow, "unread: ", fmt.Sprintf("and %d more; -o json lists them all", len(unread)-shown))
			break
		}
		s.say(yellow, "unread: ", u.File+": "+u.Reason)
	}
}
