package cli

import (
	"regexp"
	"strings"
)

// secretsIn returns the parts of the arguments that may be secrets, wherever they were put:
// the credentials in a URL, the value of a flag for a secret, and what has the form of a secret or a token.
func secretsIn(args []string) []string {
	pattern := regexp.MustCompile(`://([^/\s]*:[^/\s]*)@|https?://([^/\s]{20,})@|^-+(?:secret|token|password)[=: ](.+)|` +
		`\b([A-Z2-7]{32}|gh[pousr]_\w{20,}|github_pat_\w+|glpat-[\w.-]+)\b`)
	var found []string
	for _, arg := range args {
		for _, groups := range pattern.FindAllStringSubmatch(arg, -1) {
			// Hiding one or two letters everywhere would leave nothing to read.
			if secret := strings.Join(groups[1:], ""); len(secret) > 2 {
				found = append(found, secret)
			}
		}
	}
	return found
}

// hideSecrets keeps the arguments' secrets out of an error.
func (a *app) hideSecrets(text string) string {
	for _, secret := range a.secrets {
		text = strings.ReplaceAll(text, secret, "<hidden>")
	}
	return text
}
