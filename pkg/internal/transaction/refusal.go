package transaction

import (
	"regexp"
	"strings"
)

// refusalHint suggests the ways out that a server's reason points to. Only the hint depends on its words.
func refusalHint(reason []string, proposal bool) string {
	says := func(pattern string) bool {
		return regexp.MustCompile("(?i)" + pattern).MatchString(strings.Join(reason, "\n"))
	}
	const subject = "change how the commit's subject starts with --subject-prefix, as in --subject-prefix 'chore(ingress): '"
	branch := "if the branch is protected, propose the change with --pr or --push-branch"
	if proposal {
		branch = "a branch that is rebuilt needs the right to force-push"
	}
	var hints []string
	for _, cause := range []struct{ pattern, hint string }{
		{`subject|commit[ -]?(message|msg|title|lint)|conventional`, subject},
		{`sign(ed)?[ -]?off|\bDCO\b`, "add a Signed-off-by line with --signoff"},
		{`signature|unsigned|unverified|be signed(\s*$|[^ -]| with)|signed commit`, signHint},
		{`protected|(pull|merge) request|force[ -]?push|fast-forward`, branch},
	} {
		if says(cause.pattern) {
			hints = append(hints, cause.hint)
		}
	}
	switch {
	case len(hints) > 0:
	case says(`hook`):
		hints = []string{"a hook refused the commit; if it checks messages, " + subject}
	default:
		hints = []string{branch}
	}
	return "see the server's reason; " + strings.Join(hints, "; ")
}
