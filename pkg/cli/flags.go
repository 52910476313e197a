package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
)

// parsed is a flag that checks its value as it is read.
type parsed[T any] struct {
	value *T
	parse func(string) (T, error)
	// text is what was typed.
	text *string
}

func flagOf[T any](value *T, parse func(string) (T, error)) parsed[T] {
	return parsed[T]{value, parse, new(string)}
}

func (p parsed[T]) String() string { return *p.text }
func (p parsed[T]) Type() string   { return "value" }

func (p parsed[T]) Set(text string) (err error) {
	*p.text = text
	*p.value, err = p.parse(text)
	return err
}

// single is a text flag that notes being given two different values, of which one would be dropped.
type single struct {
	value        *string
	set, differs bool
}

func (s *single) String() string { return *s.value }
func (s *single) Type() string   { return "string" }

func (s *single) Set(text string) error {
	s.differs = s.differs || s.set && text != *s.value
	*s.value, s.set = text, true
	return nil
}

// listOf is a flag that may be repeated or hold commas. An empty value gives an empty list that is not nil.
func listOf[S ~[]T, T any](list *S, parse func(string) (T, error)) parsed[S] {
	return flagOf(list, func(text string) (S, error) {
		all := append(S{}, *list...)
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item == "" {
				continue
			}
			value, err := parse(item)
			if err != nil {
				return nil, err
			}
			all = append(all, value)
		}
		return all, nil
	})
}

// optional is a flag whose value stays nil until it is given. It takes an empty value without parsing.
func optional(value **string, parse func(string) (string, error)) parsed[*string] {
	return flagOf(value, func(text string) (_ *string, err error) {
		if text != "" {
			text, err = parse(text)
		}
		return &text, err
	})
}

// sourcesFlag is a flag for ranges of addresses. It may be repeated or hold commas, and stays nil until it is given.
func sourcesFlag(value **ports.Sources) parsed[*ports.Sources] {
	var texts []string
	return flagOf(value, func(text string) (*ports.Sources, error) {
		if _, err := ports.ParseSources(text); err != nil {
			return nil, err
		}
		texts = append(texts, text)
		all, err := ports.ParseSources(texts...)
		return &all, err
	})
}

func parseCount(text string) (int, error) {
	n, ok := ports.AsPort(text)
	if !ok {
		return 0, fault.New(fault.Usage, "it is not a number from 1 to %d", ports.Max)
	}
	return int(n), nil
}

// secretFlag adds --secret, and returns a function that gives its value or the variable's.
func (a *app) secretFlag(cmd *cobra.Command) func() string {
	secret := cmd.Flags().String("secret", "", "the reservation's `SECRET` ($PORTCTL_SECRET)")
	return func() string {
		a.fromEnv(cmd, "secret", secret)
		return strings.TrimSpace(*secret)
	}
}

func completeProtocol(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return []string{"tcp", "udp", "tcp,udp"}, cobra.ShellCompDirectiveNoFileComp
}
