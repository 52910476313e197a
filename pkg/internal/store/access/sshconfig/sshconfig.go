// Package sshconfig resolves a host through OpenSSH's client configuration.
//
// The ssh_config library for Go fails on most Match blocks, and looks for included files in the
// account's home instead of $HOME.
package sshconfig

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"portctl/pkg/internal/store/access/userfile"
)

// Host is how to reach one host. Paths are expanded.
type Host struct {
	Name, Port, User string
	// KeyAlias is the name to look for in known_hosts instead of Name and Port, or "".
	KeyAlias string
	// Agent is the socket that IdentityAgent names, "none", or "" for the usual one.
	Agent                        string
	Identities, Certificates     []string
	KnownHosts, GlobalKnownHosts []string
	IdentitiesOnly, BatchMode    bool
	// Route names a setting without which the host cannot be reached, and Extra one that may
	// matter. Only the ssh program can follow either.
	Route, Extra string
}

// Files returns the user's and the system's configuration file.
func Files() []string {
	return []string{userfile.Expand("~/.ssh/config"), "/etc/ssh/ssh_config"}
}

// Resolve looks alias up in files. A login or port that is not "" overrides them.
func Resolve(files []string, alias, login, port string) Host {
	r := resolver{alias: alias, values: map[string][]string{}}
	if login != "" {
		r.values["user"] = []string{login}
	}
	if port != "" {
		r.values["port"] = []string{port}
	}
	r.readAll(files)
	if r.wantsFinal {
		r.final = true
		r.readAll(files)
	}
	return r.host()
}

func (r *resolver) host() Host {
	h := Host{
		Name: r.hostName(), Port: r.port(), User: r.login(), KeyAlias: r.get("hostkeyalias"),
		Identities: r.paths("identityfile", "~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ecdsa_sk",
			"~/.ssh/id_ed25519", "~/.ssh/id_ed25519_sk"),
		Certificates:     r.paths("certificatefile"),
		KnownHosts:       r.paths("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2"),
		GlobalKnownHosts: r.paths("globalknownhostsfile", "/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"),
		IdentitiesOnly:   r.isOn("identitiesonly"), BatchMode: r.isOn("batchmode"),
		Route: r.firstOn("ProxyJump", "ProxyCommand"),
		Extra: cmp.Or(r.undecided, r.firstOn("CanonicalizeHostname", "KnownHostsCommand", "PKCS11Provider", "RevokedHostKeys",
			"BindAddress", "BindInterface", "VerifyHostKeyDNS", "GSSAPIKeyExchange", "GSSAPIDelegateCredentials", "UseKeychain")),
	}
	switch agent := r.get("identityagent"); {
	case agent == "SSH_AUTH_SOCK":
	case strings.HasPrefix(agent, "$") && !strings.HasPrefix(agent, "${"):
		h.Agent = cmp.Or(os.Getenv(agent[1:]), "none")
	default:
		h.Agent = r.expand(agent)
	}
	return h
}

func (r *resolver) get(keyword string) string {
	if values := r.values[keyword]; len(values) > 0 {
		return values[0]
	}
	return ""
}

func (r *resolver) isOn(keyword string) bool {
	switch strings.ToLower(r.get(keyword)) {
	case "", "no", "false", "none":
		return false
	}
	return true
}

func (r *resolver) firstOn(keywords ...string) string {
	for _, keyword := range keywords {
		if r.isOn(strings.ToLower(keyword)) {
			return keyword
		}
	}
	return ""
}

func (r *resolver) hostName() string {
	return strings.ToLower(strings.NewReplacer("%%", "%", "%h", r.alias).Replace(cmp.Or(r.get("hostname"), "%h")))
}

func (r *resolver) port() string { return cmp.Or(r.get("port"), "22") }

func (r *resolver) login() string {
	if login := r.get("user"); login != "" {
		return login
	}
	return localUser()
}

func localUser() string {
	if u, err := user.Current(); err == nil {
		return u.Username[strings.LastIndexByte(u.Username, '\\')+1:]
	}
	return os.Getenv("USER")
}

func (r *resolver) paths(keyword string, defaults ...string) []string {
	values, ok := r.values[keyword]
	if !ok {
		values = defaults
	}
	var paths []string
	for _, value := range values {
		if value != "none" {
			paths = append(paths, filepath.Clean(r.expand(value)))
		}
	}
	return paths
}

// expand resolves "~", ${VARIABLE} and the % tokens of a path.
func (r *resolver) expand(path string) string {
	if strings.Contains(path, "${") {
		path = os.ExpandEnv(path)
	}
	if strings.Contains(path, "%") {
		machine, _ := os.Hostname()
		short, _, _ := strings.Cut(machine, ".")
		path = strings.NewReplacer("%%", "%", "%d", userfile.Home(), "%h", r.hostName(), "%n", r.alias, "%p", r.port(),
			"%r", r.login(), "%u", localUser(), "%i", strconv.Itoa(os.Getuid()), "%l", machine, "%L", short,
			"%k", cmp.Or(r.get("hostkeyalias"), r.alias)).Replace(path)
	}
	return userfile.Expand(path)
}
