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

// IDKey starts the last line of every commit that portctl makes.
const IDKey = "Portctl-Id: "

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

// CheckAppendix admits plain text.
func CheckAppendix(text string) error {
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

// Message is what a commit says. Its texts are safe in a commit message.
type Message struct {
	Subject, Body, Appendix string
	Author                  gitremote.Author
	Signoff                 bool
	// Trailers are further lines for the last paragraph.
	Trailers string
}

// Message returns that of a change.
func (w *Writer) Message(change store.Change) Message {
	subject := messageText(strings.Join(strings.Fields(change.Subject), " "))
	if strings.HasPrefix(strings.ToLower(subject), "> portctl-") {
		subject = subject[len("> "):] // The first line is never a trailer, and users choose how it starts.
	}
	return Message{
		Subject: subject, Body: messageText(change.Body), Appendix: messageText(w.Appendix),
		Author: w.author, Signoff: w.Signoff,
	}
}

// By returns the message as an earlier commit's author made it, with what they added.
func (m Message) By(author gitremote.Author, appendix string, signoff bool) (Message, error) {
	m.Author, m.Appendix, m.Signoff = author, messageText(appendix), signoff
	return m, checkAuthor(Config{AuthorName: author.Name, AuthorEmail: author.Email})
}

// Text returns what stands between the subject and the trailers.
func (m Message) Text() string { return strings.TrimSpace(m.Body + "\n\n" + m.Appendix) }

// String returns a commit message that lacks only its last trailer.
func (m Message) String() string {
	text := m.Subject + "\n\n"
	if body := m.Text(); body != "" {
		text += body + "\n"
		// Git takes only the last paragraph for trailers, so those of the appendix join portctl's.
		if !trailers.MatchString(m.Appendix) {
			text += "\n"
		}
	}
	if m.Signoff {
		text += fmt.Sprintf("Signed-off-by: %s <%s>\n", m.Author.Name, m.Author.Email)
	}
	return text + m.Trailers
}

// idTrailer returns the last line of a message. Its first half is random, so that no two writers
// build the same commit. Its second half is a checksum that does not survive an amend or a rebase.
func idTrailer(branch string, c gitremote.Commit) string {
	return withChecksum(rand.Text()[:16], branch, c)
}

func withChecksum(nonce, branch string, c gitremote.Commit) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %s %s\n%s", nonce, branch, c.Tree, c.Parents, c.Message))
	return fmt.Sprintf("%s%s-%x\n", IDKey, nonce, sum[:6])
}

// Unaltered reports whether a commit is exactly as portctl made it for branch.
func Unaltered(branch string, c gitremote.Commit) bool {
	at := strings.LastIndex(c.Message, IDKey)
	if at < 0 {
		return false
	}
	trailer := c.Message[at:]
	nonce, _, _ := strings.Cut(trailer[len(IDKey):], "-")
	c.Message = c.Message[:at]
	return withChecksum(nonce, branch, c) == trailer
}
