package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/fault"
)

// findingsError ends a check that has printed its findings.
type findingsError struct{}

func (findingsError) Error() string { return "check found faults" }

// exit prints the error, and is the one place that turns errors into exit codes.
func (a *app) exit(cmd *cobra.Command, err error) int {
	a.settle()
	a.sayIfCut()
	if err == nil {
		return 0
	}
	if errors.Is(err, findingsError{}) {
		return 1
	}
	f := fault.From(err)
	if !a.started {
		f = usageError(cmd, err)
	}
	a.printError(f)
	switch f.Kind {
	case fault.Usage, fault.BadFile:
		return 2
	case fault.Refused:
		return 3
	case fault.NotFound:
		return 4
	case fault.Unknown:
		return 6
	case fault.NotLive:
		return 7
	}
	return 5
}

func (a *app) printError(f *fault.Error) {
	a.say(red, "error: ", a.hideSecrets(f.Error()))
	for _, line := range f.Details {
		a.say(plain, "  ", a.hideSecrets(line))
	}
	hint := f.Hint
	if hint == "" {
		hint = "run it again with --verbose to see each step"
	}
	a.sayHint(a.hideSecrets(a.completeHint(hint, "")))
}

// usageError words one of cobra's errors as portctl's own.
func usageError(cmd *cobra.Command, err error) *fault.Error {
	cause, suggestions, suggested := strings.Cut(err.Error(), "\n\nDid you mean this?\n")
	f := fault.New(fault.Usage, "%s", cause).WithHint("see `%s --help`", cmd.CommandPath())
	// What follows the name of a flag that is not understood may be a secret.
	if flag := regexp.MustCompile(`^(?:unknown flag: |unknown shorthand flag: .* in |bad flag syntax: )(-+)([a-z-]*)`).FindStringSubmatch(cause); flag != nil {
		name := flag[2]
		if flag[1] == "-" && cmd.Flags().Lookup(name) == nil {
			name = name[:min(len(name), 1)]
		}
		f = fault.New(fault.Usage, "unknown flag: %s%s", flag[1], name).WithHint("%s", f.Hint)
		if len(name) > 1 && cmd.Flags().Lookup(name) != nil {
			f.Hint = "write it with two dashes, and its value after a space or an equals sign: --" + name
		}
	}
	if inner := fault.From(err); inner.Hint != "" {
		f.Hint = inner.Hint
	} else if suggested {
		f.Hint = fmt.Sprintf("did you mean %s? %s", strings.Join(strings.Fields(suggestions), " or "), f.Hint)
	}
	return f
}

// arguments checks their number. It never repeats them, as a misplaced one may be a secret.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) >= least && len(args) <= most {
			return nil
		}
		return wrongArguments(cmd)
	}
}

func wrongArguments(cmd *cobra.Command) error {
	return fault.New(fault.Usage, "wrong number of arguments for %s", cmd.Name()).WithHint("usage: portctl %s", cmd.Use)
}
