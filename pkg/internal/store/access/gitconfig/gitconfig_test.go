package gitconfig

import (
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

func git(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("git", args...).Output()
	at.Check(t, err)
	return strings.TrimSuffix(string(out), "\n")
}

func load(t *testing.T) *Config {
	t.Helper()
	c, err := Load()
	at.Check(t, err)
	return c
}

func TestReadsValuesAsGitDoes(t *testing.T) {
	gittest.Home(t)
	for _, text := range []string{
		"[user]\nname = plain",
		"[User]\n\tNAME=  two  words  ; comment\n",
		"[user] name = \" padded \" # comment",
		"[user]\nname = a\\\n  b\\t\\\"c\\\\",
		"[user]\nname = \"x ; y\"z\n[user \"other\"]\nname = no\n[user.old]\nname = no",
		"[alias]\nlg = \"!f() { git log | sed 's/\\\\(a\\\\)/b/'; }; f\"\nflag\n[user]\nname = first\nname = Zoë",
		"[a \"q\\\"]\"]\nb=\n[user]\nname =",
		at.AsOnWindows("[user]\nname = saved on Windows\n[core]\nbare\n"),
	} {
		at.Write(t, ".gitconfig", text)
		if got, want := load(t).Get("user", "name"), git(t, "config", "user.name"); got != want {
			t.Errorf("%q: got %q, git has %q", text, got, want)
		}
	}
}

func TestBrokenFileNamesItsLine(t *testing.T) {
	gittest.Home(t)
	for _, broken := range []string{"[user", "[user \"x]", "name = \"open", "name = \\q", "= x", "name value"} {
		at.Write(t, ".gitconfig", "[core]\n"+broken+"\n")
		_, err := Load()
		at.WantError(t, err, ".gitconfig:2")
	}
	at.Write(t, ".gitconfig", "[include]\npath = .gitconfig")
	_, err := Load()
	at.WantError(t, err, "includes itself")
}

func TestSourcesAndIncludesAsGitDoes(t *testing.T) {
	gittest.Home(t)
	git(t, "init", "-q", "-b", "topic/x", "work/app")
	git(t, "-C", "work/app", "config", "test.local", "checkout")
	git(t, "-C", "work/app", "remote", "add", "origin", "https://example.com/team/app.git")
	git(t, "-C", "work/app", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "x", "--allow-empty")
	git(t, "-C", "work/app", "worktree", "add", "-q", "../../linked")
	at.Write(t, ".config/git/config", "[test]\nxdg = xdg\nhome = xdg")
	config := "[test]\nhome = home\nlocal = home\nenv = home\nparameter = home\n"
	keys := []string{"xdg", "home", "local", "env", "parameter"}
	for key, section := range map[string]string{
		"always": "include", "dir": `includeIf "gitdir:~/work/"`, "fold": `includeIf "gitdir/i:WORK/"`, "else": `includeIf "gitdir:~/play/"`,
		"branch": `includeIf "onbranch:topic/"`, "remote": `includeIf "hasconfig:remote.*.url:https://example.com/**"`,
	} {
		at.Write(t, key+".inc", "[test]\n"+key+" = included")
		config += "[test]\n" + key + " = home\n[" + section + "]\npath = " + key + ".inc\n"
		keys = append(keys, key)
	}
	home := strings.TrimSuffix(at.Write(t, ".gitconfig", config), ".gitconfig")
	for name, value := range map[string]string{
		"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "Test.Env", "GIT_CONFIG_VALUE_0": "env", "GIT_CONFIG_PARAMETERS": `'test.parameter'='a b=c'`,
	} {
		t.Setenv(name, value)
	}
	at.Write(t, "work/app/sub/file", "")
	for _, dir := range []string{"", "work/app/sub", "linked"} {
		t.Chdir(home + dir)
		for _, key := range keys {
			if got, want := load(t).Get("test", key), git(t, "config", "test."+key); got != want {
				t.Errorf("%s in %q: got %q, git has %q", key, dir, got, want)
			}
		}
	}
}

func TestAnotherUsersCheckoutNeedsSafeDirectory(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a folder to another user")
	}
	home := gittest.Home(t)
	at.Write(t, ".git/config", "[core]\nsshCommand = theirs")
	at.Check(t, os.Chown(".git", 12345, 12345))
	if got := load(t).Get("core", "sshcommand"); got != "" {
		t.Errorf("read %q from another user's checkout", got)
	}
	at.Write(t, ".gitconfig", "[safe]\ndirectory = "+home)
	if got := load(t).Get("core", "sshcommand"); got != "theirs" {
		t.Errorf("got %q from a safe directory", got)
	}
}

func TestURLSettingsAsGitDoes(t *testing.T) {
	gittest.Home(t)
	config := ""
	for _, pattern := range []string{
		"https://example.com/team/app.git", "https://example.com/team", "https://me@example.com", "https://example.com/",
		"https://*.example.com", "https://example.com:8443", "http://example.com",
	} {
		config += "[http \"" + pattern + "\"]\nproxy = " + pattern + "\n"
	}
	at.Write(t, ".gitconfig", config+"[http]\nproxy = any")
	for _, raw := range []string{
		"https://example.com/team/app.git", "https://EXAMPLE.com:443/team/x", "https://example.com/teams", "https://me@example.com/x",
		"https://git.example.com/x", "https://a.b.example.com/x", "https://example.com:8443/team", "http://example.com/team", "https://example.org/",
	} {
		u, _ := url.Parse(raw)
		got, _ := load(t).GetFor("http", "proxy", u)
		if want := git(t, "config", "--get-urlmatch", "http.proxy", raw); got != want {
			t.Errorf("%s: got %q, git has %q", raw, got, want)
		}
	}
}

func TestEmptyValueClearsList(t *testing.T) {
	gittest.Home(t)
	at.Write(t, ".gitconfig", "[credential]\nhelper = a\n[credential \"https://example.com\"]\nhelper =\nhelper = b\n[credential]\nhelper = c")
	for host, want := range map[string][]string{"example.com": {"b", "c"}, "example.org": {"a", "c"}} {
		if got := load(t).ListFor("credential", "helper", &url.URL{Scheme: "https", Host: host}); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", host, got, want)
		}
	}
}

func TestRewriteAsGitPushDoes(t *testing.T) {
	gittest.Home(t)
	at.Write(t, ".gitconfig", `[url "https://example.com/"]
insteadOf = ex:
[url "https://example.com/long/"]
insteadOf = ex:l/
[url "git@example.com:"]
pushInsteadOf = https://example.com/`)
	git(t, "init", "-q")
	for _, remote := range []string{"ex:a", "ex:l/a", "https://example.com/a", "https://example.org/a"} {
		git(t, "config", "remote.r.url", remote)
		if got, want := load(t).Rewrite(remote), git(t, "remote", "get-url", "--push", "r"); got != want {
			t.Errorf("%s: got %q, git has %q", remote, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"[a \"b\\", "[a]\nb = \\", "[a]b=\"c\"#", "["} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, line, err := parse(text); err != nil && (line < 1 || line > strings.Count(text, "\n")+2) {
			t.Errorf("error on line %d", line)
		}
	})
}
