package transaction

import (
	"regexp"
	"strings"
	"testing"
)

func TestRefusalHint(t *testing.T) {
	const declined = "\npre-receive hook declined"
	for reason, want := range map[string]string{
		"subjects must start with feat:, fix: or chore:" + declined:           "--subject-prefix",
		"Commit message does not follow the pattern" + declined:               "--subject-prefix",
		"no ticket named" + declined:                                          "--subject-prefix",
		"Commit must contain a DCO signoff" + declined:                        "--signoff",
		"commits must be signed off" + declined:                               "--signoff",
		"Commit must be signed with a GPG key" + declined:                     "--sign-ssh-key",
		"Not allowed to push to protected branch main" + declined:             "--pr",
		"Commits must have verified signatures\nuse a pull request to change": "--sign-ssh-key --pr",
		"denied": "--pr",
	} {
		hint := refusalHint(strings.Split(reason, "\n"), false)
		flags := regexp.MustCompile(`--(subject-prefix,|signoff|sign-ssh-key|pr\b)`).FindAllString(hint, -1)
		if got := strings.ReplaceAll(strings.Join(flags, " "), ",", ""); got != want {
			t.Errorf("%q: %s", reason, hint)
		}
	}
}
