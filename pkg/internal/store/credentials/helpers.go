package credentials

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"portctl/pkg/internal/store/access/gitconfig"
	"portctl/pkg/internal/store/access/program"
)

// fromHelpers asks git's credential helpers in turn, until it has a username and a password.
func (l *Login) fromHelpers(ctx context.Context) *Credential {
	c := &Credential{Username: l.username, Origin: "the credentials from git's credential helper"}
	for _, helper := range l.Config.ListFor("credential", "helper", l.url) {
		var known []string
		if c.Username != "" {
			known = []string{"username=" + c.Username}
		}
		quit := false
		for line := range strings.Lines(l.runHelper(ctx, helper, "get", known)) {
			line = strings.TrimRight(line, "\r\n")
			switch key, value, _ := strings.Cut(line, "="); key {
			case "username":
				c.Username = value
			case "password":
				c.Password = value
			case "password_expiry_utc", "oauth_refresh_token":
				c.attributes = append(c.attributes, line)
			case "quit":
				quit = gitconfig.IsTrue(value)
			}
		}
		if quit || c.Username != "" && c.Password != "" {
			break
		}
	}
	if c.Token() == "" {
		return nil
	}
	c.Username = cmp.Or(c.Username, l.tokenUser())
	c.attributes = append(c.attributes, "username="+c.Username, "password="+c.Password)
	return c
}

// tellHelpers has every helper store or erase a credential, as git does.
func (l *Login) tellHelpers(ctx context.Context, action string, c *Credential) {
	if c == nil || c.attributes == nil {
		return
	}
	for _, helper := range l.Config.ListFor("credential", "helper", l.url) {
		l.runHelper(ctx, helper, action, c.attributes)
	}
}

func (l *Login) runHelper(ctx context.Context, helper, action string, attributes []string) string {
	lines := slices.Concat([]string{"protocol=" + l.url.Scheme, "host=" + l.url.Host}, attributes)
	if usePath, _ := l.Config.GetFor("credential", "usehttppath", l.url); gitconfig.IsTrue(usePath) {
		lines = append(lines, "path="+strings.Trim(l.url.Path, "/"))
	}
	if strings.ContainsAny(strings.Join(lines, ""), "\r\n\x00") {
		return "" // a line break would let a redirect ask for another host's password
	}
	argv := program.Shell(helperScript(helper), action)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n\n")
	if l.Options.Prompt != nil {
		cmd.Stderr = os.Stderr // a helper may show a code for signing in
	}
	cmd.WaitDelay = program.PipeGrace
	out, err := cmd.Output()
	if err != nil {
		l.Logf("a credential helper failed on %q: %v", action, err)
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
