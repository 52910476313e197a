package access

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"portctl/pkg/internal/store/access/gitconfig"
)

// pipeGrace is how long to wait for the pipes of a program that has exited: a daemon that it
// started may hold them for good.
const pipeGrace = time.Second

// fromHelpers asks git's credential helpers in turn, until it has a username and a password.
func (l *login) fromHelpers(ctx context.Context) *credential {
	c := &credential{username: l.username, origin: "the credentials from git's credential helper"}
	for _, helper := range l.config.ListFor("credential", "helper", l.url) {
		var known []string
		if c.username != "" {
			known = []string{"username=" + c.username}
		}
		quit := false
		for line := range strings.Lines(l.runHelper(ctx, helper, "get", known)) {
			line = strings.TrimRight(line, "\r\n")
			switch key, value, _ := strings.Cut(line, "="); key {
			case "username":
				c.username = value
			case "password":
				c.password = value
			case "password_expiry_utc", "oauth_refresh_token":
				c.attributes = append(c.attributes, line)
			case "quit":
				quit = gitconfig.IsTrue(value)
			}
		}
		if quit || c.username != "" && c.password != "" {
			break
		}
	}
	if c.token() == "" {
		return nil
	}
	c.username = cmp.Or(c.username, l.tokenUser())
	c.attributes = append(c.attributes, "username="+c.username, "password="+c.password)
	return c
}

// tellHelpers has every helper store or erase a credential, as git does.
func (l *login) tellHelpers(ctx context.Context, action string, c *credential) {
	if c == nil || c.attributes == nil {
		return
	}
	for _, helper := range l.config.ListFor("credential", "helper", l.url) {
		l.runHelper(ctx, helper, action, c.attributes)
	}
}

func (l *login) runHelper(ctx context.Context, helper, action string, attributes []string) string {
	lines := slices.Concat([]string{"protocol=" + l.url.Scheme, "host=" + l.url.Host}, attributes)
	if usePath, _ := l.config.GetFor("credential", "usehttppath", l.url); gitconfig.IsTrue(usePath) {
		lines = append(lines, "path="+strings.Trim(l.url.Path, "/"))
	}
	if strings.ContainsAny(strings.Join(lines, ""), "\r\n\x00") {
		return "" // a line break would let a redirect ask for another host's password
	}
	argv := shellCommand(helperScript(helper), action)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n\n")
	if l.options.Prompt != nil {
		cmd.Stderr = os.Stderr // a helper may show a code for signing in
	}
	cmd.WaitDelay = pipeGrace
	out, err := cmd.Output()
	if err != nil {
		l.logf("a credential helper failed on %q: %v", action, err)
	}
	return string(out)
}

func helperScript(helper string) string {
	if script, ok := strings.CutPrefix(helper, "!"); ok || filepath.IsAbs(helper) {
		return script
	}
	if _, err := exec.LookPath("git"); err != nil {
		return "git-credential-" + helper
	}
	return "git credential-" + helper
}
