package cli

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/rules"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
)

// typed is what the user gave that a command in a hint needs too.
type typed struct {
	// repo, ingress and owner are flags, quoted for a shell.
	repo, ingress, owner string
	// otherWay are those that a command keeps which takes another way in.
	otherWay string
}

// rememberFlags notes the flags that hints repeat. source is the repo without its credentials.
func (a *app) rememberFlags(cmd *cobra.Command, source string) {
	join := func(names ...string) string {
		var words []string
		for _, name := range names {
			switch f := cmd.Flags().Lookup(name); {
			case f == nil || !f.Changed:
			case name == "repo":
				words = append(words, "--repo", source)
			case name == "file":
				words = append(words, "--file", a.where.File)
			case f.NoOptDefVal != "":
				words = append(words, "--"+name)
			default:
				words = append(words, "--"+name, f.Value.String())
			}
		}
		return shellquote.Join(words...)
	}
	a.typed = typed{
		repo:     join("repo", "branch", "ssh-key", "known-hosts", "passphrase-file", "username", "token-file", "ca-file", "allow-http"),
		ingress:  join("file", "name", "values-path", "cluster", "via"),
		otherWay: join("cluster", "ttl", "pr"),
		owner:    join("owner", "ip"),
	}
}

// completeHint adds to each command in a hint the flags that it needs to work as it is typed.
// ingress picks the ingress that the hint is about, where the user's own flags do not.
func (a *app) completeHint(hint, ingress string) string {
	return regexp.MustCompile("`portctl [a-z][^`]*`").ReplaceAllStringFunc(hint, func(quoted string) string {
		command := strings.Trim(quoted, "`")
		words := strings.Fields(command)
		name, has := words[1], func(flag string) bool { return slices.Contains(words, flag) }
		add := func(flags string) {
			if flags != "" {
				command += " " + flags
			}
		}
		if has("--help") || len(words) == 2 && slices.Contains([]string{"sync", "map", "unmap", "reserve", "init"}, name) {
			return quoted // the name of a command, and no command to run
		}
		if name == "map" && strings.HasPrefix(words[2], "--") {
			// These are flags to add to a map, and no command to run.
			if a.cmd != nil && a.cmd.Name() == name {
				return strings.Join(words[2:], " ")
			}
			return quoted
		}
		if has("--via") {
			add(a.typed.otherWay)
		} else if !has("--file") && !has("--all") && name != "ingresses" {
			add(cmp.Or(ingress, a.typed.ingress))
		}
		if slices.Contains([]string{"map", "unmap", "release", "reserve"}, name) && !has("--owner") {
			add(a.typed.owner)
		}
		reads := slices.Contains([]string{"list", "ingresses", "lb", "status", "diff", "log"}, name) || name == "check" && !has("--fix")
		switch {
		case has("--local") || has("--repo"):
		case a.repo == "" && (!reads || name != "check" && a.getenv("PORTCTL_REPO") != ""):
			add("--local")
		case a.repo != "" && name == "check" && !strings.HasPrefix(a.typed.repo, "--repo"):
			add(`--repo "$PORTCTL_REPO"`)
			add(a.typed.repo)
		case a.repo != "":
			add(a.typed.repo)
		}
		return "`" + command + "`"
	})
}

// completeHints is completeHint for findings.
func (a *app) completeHints(findings []rules.Finding) []rules.Finding {
	findings = slices.Clone(findings)
	for i, f := range findings {
		findings[i].Hint = a.completeHint(f.Hint, f.Flags)
	}
	return findings
}

// sayHint gives each way on a line of its own on a terminal. Scripts get one line.
func (s *streams) sayHint(hint string) {
	ways := []string{hint}
	if s.errTerminal {
		ways = strings.Split(hint, "; or ")
	}
	s.say(cyan, "hint: ", ways[0])
	for _, way := range ways[1:] {
		s.say(cyan, "  or: ", way)
	}
}
