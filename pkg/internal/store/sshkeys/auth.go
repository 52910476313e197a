package sshkeys

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"

	"portctl/pkg/internal/store/access"
	"portctl/pkg/internal/store/access/sshconfig"
	"portctl/pkg/internal/store/access/userfile"
)

// Keyring is the user's keys for one host. It keeps those from files, so that dialling again asks nothing.
type Keyring struct {
	options access.Options
	host    sshconfig.Host

	once    sync.Once
	files   []*sshKey
	problem error
}

// NewKeyring returns the keys for a host. It reads none yet.
func NewKeyring(o access.Options, host sshconfig.Host) *Keyring {
	return &Keyring{options: o, host: host}
}

func (k *Keyring) loadFiles() {
	files := k.host.Identities
	if k.options.SSHKey != "" {
		files = []string{k.options.SSHKey}
	}
	for _, file := range files {
		key, err := loadKey(file, k.options)
		if err == nil {
			k.files = append(k.files, key)
		} else if k.options.SSHKey != "" || !errors.Is(err, fs.ErrNotExist) {
			k.problem = cmp.Or(k.problem, err)
		}
	}
}

// candidates returns the keys in ssh's order: the agent's that have a file, the agent's others,
// then the remaining files.
func (k *Keyring) candidates() []*sshKey {
	k.once.Do(k.loadFiles)
	inAgent := agentKeys(k.host.Agent)
	var first, last []*sshKey
	for _, key := range k.files {
		if i := slices.IndexFunc(inAgent, key.sameAs); i >= 0 {
			first = append(first, k.withCertificates(&sshKey{name: key.name, public: key.public, open: inAgent[i].open})...)
			inAgent = slices.DeleteFunc(inAgent, func(other *sshKey) bool { return equalKeys(other.public, key.public) })
		} else {
			last = append(last, k.withCertificates(key)...)
		}
	}
	if k.host.IdentitiesOnly || k.options.SSHKey != "" {
		inAgent = slices.DeleteFunc(inAgent, func(other *sshKey) bool {
			return !slices.ContainsFunc(k.files, func(key *sshKey) bool { return key.sameAs(other) })
		})
	}
	return slices.Concat(first, inAgent, last)
}

// withCertificates returns key under each of its certificates, then by itself.
func (k *Keyring) withCertificates(key *sshKey) []*sshKey {
	var keys []*sshKey
	for _, file := range append(slices.Clone(k.host.Certificates), key.name+"-cert.pub") {
		if cert, ok := readPublicKey(file).(*ssh.Certificate); ok && equalKeys(cert.Key, key.public) {
			keys = append(keys, &sshKey{name: file, public: cert, open: key.open})
		}
	}
	return append(keys, key)
}

// Auth offers one connection the keys one by one, and then a password.
type Auth struct {
	ring    *Keyring
	onStart func()
	pending []*sshKey

	// Started is set once the host has been verified and asks who the user is.
	Started bool
	// Offered names what was tried.
	Offered []string
	// Problem is why a key could not be used, which says more than the host's refusal.
	Problem error
}

// NewAuth starts the login of one connection. It calls onStart before it may ask the user anything.
func (k *Keyring) NewAuth(onStart func()) *Auth { return &Auth{ring: k, onStart: onStart} }

// Next is an ssh.ClientConfig's AuthCallback.
func (a *Auth) Next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if !a.Started {
		a.onStart()
		a.Started, a.pending = true, a.ring.candidates()
		a.Problem = a.ring.problem
	}
	for len(a.pending) > 0 && slices.Contains(state.AllowedMethods, "publickey") {
		key := a.pending[0]
		a.pending = a.pending[1:]
		signer, err := key.signer(func(err error) { a.Problem = err })
		if err != nil {
			a.Problem = cmp.Or(a.Problem, err)
			continue
		}
		a.Offered = append(a.Offered, key.name)
		return ssh.PublicKeys(signer), nil
	}
	return a.password(state), nil
}

// password returns a method that asks the user, or nil.
func (a *Auth) password(state *ssh.ClientAuthContext) ssh.AuthMethod {
	ask := a.ring.options.Asker()
	if ask == nil || a.ring.host.BatchMode || a.ring.options.SSHKey != "" && len(state.PartialSuccessMethods) == 0 {
		return nil
	}
	untried := func(method string) bool {
		return slices.Contains(state.AllowedMethods, method) && !slices.Contains(state.TriedMethods, method)
	}
	who := a.ring.host.User + "@" + a.ring.host.Name
	switch {
	case untried("keyboard-interactive"):
		a.Offered = append(a.Offered, "a password")
		return ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) (answers []string, err error) {
			answers = make([]string, len(questions))
			for i := 0; i < len(questions) && err == nil; i++ {
				answers[i], err = ask("(" + who + ") " + access.Printable(questions[i]))
			}
			return answers, err
		})
	case untried("password"):
		a.Offered = append(a.Offered, "a password")
		return ssh.PasswordCallback(func() (string, error) { return ask(who + "'s password: ") })
	}
	return nil
}

func readPublicKey(file string) ssh.PublicKey {
	data, _ := userfile.Read(file)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(data)
	return key
}
