package cli

import (
	"github.com/spf13/cobra"

	"portctl/pkg/internal/fault"
)

// newCompletionCommand replaces cobra's own, which exits 0 for a shell that it does not know.
func newCompletionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a shell's completion script",
		Example: `  source <(portctl completion bash)
  portctl completion fish > ~/.config/fish/completions/portctl.fish`,
		Args:      arguments(1, 1),
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(a.out, true)
			case "zsh":
				return root.GenZshCompletion(a.out)
			case "fish":
				return root.GenFishCompletion(a.out, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(a.out)
			}
			return fault.New(fault.Usage, "there is no completion for %q", args[0]).WithHint("name bash, zsh, fish or powershell")
		},
	}
}
