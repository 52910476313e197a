package transaction

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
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

func TestHookThatChecksSubjects(t *testing.T) {
	repo := newRepo(t)
	repo.Hook("pre-receive", `read -r old new ref
git log -1 --format=%s "$new" | grep -Eq '^(chore\(ingress\):|portctl-bot:|\[ops\]) add$' || { echo 'start with chore:' >&2; exit 1; }`)
	for _, branch := range []string{"ports", ""} {
		r := open(t, Config{Repo: repo.Dir, PushBranch: branch})
		_, err := r.Write(t.Context(), appendLine("a"))
		wantFault(t, err, fault.Failed, "start with chore:", "--subject-prefix")
		if hint := fault.From(err).Hint; strings.Contains(hint, "protected") || strings.Contains(hint, "force") {
			t.Errorf("the hint blames the branch: %s", hint)
		}
		for _, prefix := range []string{"chore(ingress):", "portctl-bot:", "[ops]"} {
			mustWrite(t, r, func(ctx context.Context, files store.Snapshot) (store.Change, error) {
				change, err := appendLine("a")(ctx, files)
				change.Subject = prefix + " add"
				return change, err
			})
		}
	}
	wantLog(t, repo, "main", "a\na\na\n")
}
