package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagGroup is a section of a command's help.
type flagGroup struct{ title, names string }

// flagGroups are the sections that follow a command's own flags, the most used first.
func flagGroups() []flagGroup {
	return []flagGroup{
		{"Where", "repo local cluster name file branch values-path"},
		{"Writing", "dry-run owner force"},
		{"Rules", "strict allow"},
		{"Output and time", "output timeout verbose"},
		{"A Service of its own", "via ip annotation selector"},
		{"The PROXY protocol", "accept-proxy trust-proxy send-proxy"},
		{"Charts", "fetch-charts chart-host"},
		{"Pull requests", "pr auto-merge push-branch forge api-url"},
		{"Asking the cluster", "wait probe address context kubeconfig wait-cluster"},
		{"Commits", "author-name author-email subject-prefix message-appendix signoff sign-ssh-key sign-gpg-key"},
		{"Access to git", "ssh-key known-hosts passphrase-file token-file username ca-file allow-http"},
	}
}

// printUsage prints the part of a command's help that follows its description.
func (a *app) printUsage(cmd *cobra.Command) error {
	var b strings.Builder
	section := func(title, text string) {
		if text != "" {
			fmt.Fprintf(&b, "\n%s:\n%s\n", title, strings.TrimRight(text, "\n"))
		}
	}
	if cmd.HasAvailableSubCommands() {
		section("Usage", "  "+cmd.CommandPath()+" COMMAND [flags]")
	} else {
		section("Usage", "  "+cmd.UseLine())
	}
	section("Examples", cmd.Example)
	for _, group := range append(cmd.Groups(), &cobra.Group{Title: "Other commands"}) {
		section(group.Title, commandLines(cmd, group.ID))
	}
	cmd.Flag("output").Usage = "`FORMAT`: " + strings.Join(formats(cmd), ", ")
	for _, group := range groupsOf(cmd) {
		flags := pflag.NewFlagSet(group.title, pflag.ContinueOnError)
		flags.SortFlags = false
		for name := range strings.FieldsSeq(group.names) {
			flags.AddFlag(cmd.Flag(name))
		}
		section(group.title, flags.FlagUsagesWrapped(a.width))
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&b, "\nRun `%s COMMAND --help` for a command's own flags and examples.\n", cmd.CommandPath())
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), strings.TrimPrefix(b.String(), "\n"))
	return err
}

func commandLines(parent *cobra.Command, groupID string) string {
	var b strings.Builder
	for _, cmd := range parent.Commands() {
		if cmd.GroupID == groupID && cmd.IsAvailableCommand() {
			fmt.Fprintf(&b, "  %-*s %s\n", cmd.NamePadding(), cmd.Name(), cmd.Short)
		}
	}
	return b.String()
}

// groupsOf sorts a command's flags into sections. The first has those that its synopsis names, then the
// ungrouped ones that its examples use, and then the other ungrouped ones.
func groupsOf(cmd *cobra.Command) []flagGroup {
	own := flagsIn(cmd.Use)
	grouped := []string{"help"}
	groups := flagGroups()
	for i, group := range groups {
		names := slices.DeleteFunc(strings.Fields(group.names), func(name string) bool {
			return cmd.Flag(name) == nil || slices.Contains(own, name)
		})
		grouped = append(grouped, names...)
		groups[i].names = strings.Join(names, " ")
	}
	rest := flagsIn(cmd.Example)
	cmd.Flags().VisitAll(func(f *pflag.Flag) { rest = append(rest, f.Name) })
	var first []string
	for _, name := range append(own, rest...) {
		if cmd.Flag(name) != nil && !slices.Contains(grouped, name) && !slices.Contains(first, name) {
			first = append(first, name)
		}
	}
	return append([]flagGroup{{"Flags", strings.Join(first, " ")}}, groups...)
}

// flagsIn returns the names of the long flags in a synopsis or an example.
func flagsIn(text string) []string {
	var names []string
	for _, word := range strings.Fields(text) {
		if name, ok := strings.CutPrefix(strings.Trim(word, "[]"), "--"); ok {
			names = append(names, name)
		}
	}
	return names
}
