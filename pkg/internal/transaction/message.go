package transaction

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
	"portctl/pkg/internal/store/transport"
)

const (
	idKey       = "Portctl-Id: "
	proposalKey = "Portctl-Proposal: "
)

func checkAuthor(c Config) error {
	for _, text := range []string{c.AuthorName, c.AuthorEmail} {
		if text != "" && (strings.TrimSpace(text) == "" || !utf8.ValidString(text) ||
			strings.ContainsAny(text, "<>") || strings.ContainsFunc(text, unicode.IsControl)) {
			return usage("%q cannot be part of a commit's author", text).
				WithHint("give --author-name and --author-email as one line each, without < or >")
		}
	}
	return nil
}

func findAuthor(c Config, link *transport.Remote) (gitremote.Author, error) {
	if c.AuthorName == "" || c.AuthorEmail == "" {
		name, email := link.GitUser()
		c.AuthorName = cmp.Or(c.AuthorName, strings.TrimSpace(name), "portctl")
		c.AuthorEmail = cmp.Or(c.AuthorEmail, strings.TrimSpace(email), "portctl@localhost")
	}
	return gitremote.Author{Name: strings.TrimSpace(c.AuthorName), Email: strings.TrimSpace(c.AuthorEmail)}, checkAuthor(c)
}

func checkAppendix(text string) error {
	if !utf8.ValidString(text) || strings.ContainsFunc(strings.ReplaceAll(text, "\r\n", "\n"), isControl) {
		return usage("--message-appendix holds control characters or is not UTF-8").WithHint("give plain text")
	}
	return nil
}

func isControl(c rune) bool { return unicode.IsControl(c) && c != '\n' && c != '\t' }

var (
	// trailerLookalike matches the lines that would pass for portctl's trailers, or make git stop looking for them.
	trailerLookalike = regexp.MustCompile(`(?im)^(portctl-[a-z]+[ \t]*:|---(\s|$)|. -+ >8 -+)`)
	trailers         = regexp.MustCompile(`(^|\n\n)([A-Za-z0-9-]+: .+\n?)+$`)
)

// messageText returns text in a form that is safe in a commit message.
func messageText(text string) string {
	text = strings.Map(func(c rune) rune {
		if isControl(c) {
			return -1
		}
		return c
	}, text)
	return trailerLookalike.ReplaceAllString(strings.TrimSpace(text), "> $1")
}

// describe returns the subject of a change, and the rest of its message but for the trailers.
func (r *remote) describe(change store.Change) (subject, body string) {
	subject = messageText(strings.Join(strings.Fields(change.Subject), " "))
	if strings.HasPrefix(strings.ToLower(subject), "> portctl-") {
		subject = subject[len("> "):] // The first line is never a trailer, and users choose how it starts.
	}
	return subject, strings.TrimSpace(messageText(change.Body) + "\n\n" + messageText(r.Appendix))
}

// message returns a commit message that lacks only its last trailer.
func (r *remote) message(change store.Change, fingerprint string) string {
	subject, body := r.describe(change)
	text := subject + "\n\n"
	if body != "" {
		text += body + "\n"
		// Git takes only the last paragraph for trailers, so those of the appendix join portctl's.
		if !trailers.MatchString(messageText(r.Appendix)) {
			text += "\n"
		}
	}
	if r.Signoff {
		text += fmt.Sprintf("Signed-off-by: %s <%s>\n", r.author.Name, r.author.Email)
	}
	if fingerprint != "" {
		text += r.recordTrailers(change)
		text += proposalKey + fingerprint + "\n"
	}
	return text
}

// idTrailer returns the last line of a message. Its first half is random, so that no two writers
// build the same commit. Its second half is a checksum that does not survive an amend or a rebase.
func idTrailer(branch string, c gitremote.Commit) string {
	return withChecksum(rand.Text()[:16], branch, c)
}

func withChecksum(nonce, branch string, c gitremote.Commit) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %s %s\n%s", nonce, branch, c.Tree, c.Parents, c.Message))
	return fmt.Sprintf("%s%s-%x\n", idKey, nonce, sum[:6])
}

// proposalFingerprint returns the fingerprint of a commit that is exactly as portctl proposed it on branch, else "".
func proposalFingerprint(branch string, c gitremote.Commit) string {
	at := strings.LastIndex(c.Message, idKey)
	if at < 0 {
		return ""
	}
	trailer := c.Message[at:]
	nonce, _, _ := strings.Cut(trailer[len(idKey):], "-")
	if c.Message = c.Message[:at]; withChecksum(nonce, branch, c) != trailer {
		return ""
	}
	_, fingerprint, _ := strings.Cut(c.Message, "\n"+proposalKey)
	return strings.TrimSpace(fingerprint)
}
