package sshconfig

import (
	"fmt"
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

func TestResolve(t *testing.T) {
	home := gittest.Home(t)
	at.Write(t, ".ssh/conf.d/work", "Host work\n HostName git.example.com\n Port 2222\n")
	at.Write(t, ".ssh/loop", "Include loop\nUser looped")
	for _, c := range []struct{ name, config, want string }{
		{"first value wins", "Host work\nUser a\nHost *\nUser b\nPort 23", "a@work:23"},
		{"patterns", "Host w* !work\nUser a\nHost other w?rk\nUser b", "b@work:22"},
		{"equals, case and quotes", "HOST=work\n\tuser = \"a\" # why\nhostname %h.Example.com", "a@work.example.com:22"},
		{"saved on Windows", at.AsOnWindows("Host work\nUser a\nPort 23\n"), "a@work:23"},
		{"include", "Include conf.d/*\nUser a", "a@git.example.com:2222"},
		{"include from home", "User a\nInclude ~/.ssh/conf.d/work missing", "a@git.example.com:2222"},
		{"include for another host", "User a\nHost other\nInclude conf.d/*", "a@work:22"},
		{"include loop", "Include loop", "looped@work:22"},
		{"match sees the real name", "Include conf.d/*\nMatch host *.example.com,x originalhost work\nUser a", "a@git.example.com:2222"},
		{"match user", "User a\nMatch !user a\nPort 1\nMatch user a\nPort 2", "a@work:2"},
		{"match final", "Match final host x\nUser a\nMatch all\nHostName x", "a@x:22"},
		{"exec for another host", "Match host other exec \"false\"\nPort 1\nHost *\nUser a", "a@work:22"},
		{"exec", "Match exec \"test -f x\" host work\nPort 1\nHost *\nUser a", "a@work:22 Match exec"},
		{"jump host", "User a\nProxyJump gate", "a@work:22 ProxyJump"},
		{"no jump host", "User a\nProxyJump none\nProxyJump gate", "a@work:22"},
	} {
		h := Resolve([]string{at.Write(t, home+"/.ssh/config", c.config)}, "work", "", "")
		if got := strings.TrimSpace(fmt.Sprintf("%s@%s:%s %s%s", h.User, h.Name, h.Port, h.Route, h.Extra)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestPathsAndOverrides(t *testing.T) {
	home := gittest.Home(t)
	t.Setenv("KEYS", "/keys")
	config := at.Write(t, ".ssh/config", `User a
Port 23
IdentityFile "~/my keys/%r@%h"
IdentityFile ${KEYS}/%p
UserKnownHostsFile %d/one ~/two
GlobalKnownHostsFile none
IdentityAgent ~/agent
IdentitiesOnly yes`)
	h := Resolve([]string{config}, "work", "b", "24")
	got := strings.ReplaceAll(fmt.Sprint(h.Identities, h.KnownHosts, h.GlobalKnownHosts, []string{h.Agent}, h.IdentitiesOnly), home, "~")
	if want := "[~/my keys/b@work /keys/24] [~/one ~/two] [] [~/agent] true"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
