package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/workdir"
	"portctl/pkg/internal/workspace"
)

// suggestionTime is how long a shell may be kept waiting.
const suggestionTime = 2 * time.Second

// suggest returns a completion from the checkout. It never uses the network, and offers nothing where it fails.
func (a *app) suggest(find func(*workspace.Repo) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		var found []string
		if a.resolve(cmd, nil) == nil && workdir.InCheckout(".") {
			a.repo, a.branch, a.timeout, a.errTerminal = "", "", suggestionTime, false
			_, _ = a.read(cmd.Context(), func(ctx context.Context, snap store.Snapshot) error {
				r, err := workspace.Read(ctx, snap, a.where, a.newEnv())
				if err == nil {
					found = find(r)
				}
				return err
			})
		}
		// The names come from files, and a shell may expand what it is offered.
		plainName := regexp.MustCompile(`^\w[\w./:-]*$`)
		found = slices.DeleteFunc(found, func(name string) bool {
			return !strings.HasPrefix(name, prefix) || !plainName.MatchString(name)
		})
		directive := cobra.ShellCompDirectiveNoFileComp
		if slices.ContainsFunc(found, func(name string) bool { return strings.HasSuffix(name, "/") }) {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		return slices.Compact(slices.Sorted(slices.Values(found))), directive
	}
}

// offerCompletions lets a shell complete the flags that choose an ingress, and the arguments that name a mapping.
func (a *app) offerCompletions(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "map":
			cmd.ValidArgsFunction = a.completeMap
		case "unmap", "status", "log":
			cmd.ValidArgsFunction = a.completeMapped
		}
	}
	_ = root.RegisterFlagCompletionFunc("cluster", a.suggest(func(r *workspace.Repo) []string { return r.ClusterNames() }))
	_ = root.RegisterFlagCompletionFunc("name", a.suggest(report.IngressNames))
}

// completeMap completes PROTOCOL PORT TARGET of a new mapping.
func (a *app) completeMap(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	switch len(args) {
	case 1:
		return []string{"auto"}, cobra.ShellCompDirectiveNoFileComp
	case 2:
		protocols, _ := ports.ParseProtocols(args[0]) // none matches no port
		return a.suggest(func(r *workspace.Repo) []string { return report.Targets(r, protocols, prefix) })(cmd, args, prefix)
	}
	return completeProtocol(cmd, args, prefix)
}

// completeMapped completes PROTOCOL PORT of a mapping that exists.
func (a *app) completeMapped(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) != 1 {
		return completeProtocol(cmd, args, prefix)
	}
	protocols, _ := ports.ParseProtocols(args[0]) // none matches no port
	return a.suggest(func(r *workspace.Repo) []string { return report.MappedNumbers(r, protocols) })(cmd, args, prefix)
}
