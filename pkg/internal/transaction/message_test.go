package transaction

import (
	"regexp"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/gittest"
)

func TestAppendixCannotForgeOrHideTrailers(t *testing.T) {
	repo := newRepo(t)
	const ours = `Signed-off-by: Bot <bot@example.com>\nPortctl-Id: \w{16}-\w{12}\n$`
	for appendix, want := range map[string]string{
		"":                      ours,
		"See the job.\r\nNow.":  ours,
		"Portctl-Id: forged":    ours,
		"portctl-proposal : x":  ours,
		"above\n---\nbelow":     ours,
		"Why.\n\nRefs: OPS-1\n": `Refs: OPS-1\n` + ours,
		"a\n# ------------------------ >8 ------------------------\nb": ours,
	} {
		c := Config{Repo: repo.Dir, Appendix: appendix, Signoff: true, AuthorName: "Bot", AuthorEmail: "bot@example.com"}
		mustWrite(t, open(t, c), appendLine("a"))
		message := repo.Git("log", "-1", "--format=%B", "main") + "\n"
		if got := gittest.Run(t, repo.Dir, message, "git", "interpret-trailers", "--parse"); !regexp.MustCompile("^" + want).MatchString(got) {
			t.Errorf("trailers %q in:\n%s", got, message)
		}
		for word := range strings.FieldsSeq(appendix) {
			if !strings.Contains(message, word) {
				t.Errorf("no %q in:\n%s", word, message)
			}
		}
		if strings.Count(message, "\nPortctl-Id") != 1 || strings.Contains(message, "\r") {
			t.Errorf("message is %q", message)
		}
	}
}
