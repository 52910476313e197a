package transport

import (
	"bytes"
	"cmp"
	"errors"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access/userfile"
)

// knownHost verifies one host's key.
type knownHost struct {
	*sshRemote
	db *knownhosts.HostKeyDB
	// address is the name under which the host is listed.
	address string
	// borrowed is set where the keys are those of port 22, which ssh accepts for an unlisted port.
	borrowed bool
	// names maps a temporary copy to the user's file.
	names map[string]string
}

// loadKnownHosts reads the files on every dial, so that a server picks up a new key.
func (s *sshRemote) loadKnownHosts() (*knownHost, error) {
	files := slices.Concat(s.host.KnownHosts, s.host.GlobalKnownHosts)
	if s.options.KnownHosts != "" {
		files = []string{s.options.KnownHosts}
	}
	k := &knownHost{sshRemote: s, names: map[string]string{}}
	var usable []string
	for _, file := range files {
		clean, err := cleanCopy(file)
		if clean != file {
			defer os.Remove(clean)
		}
		if err == nil {
			_, err = xknownhosts.New(clean)
		}
		if err == nil {
			usable, k.names[clean] = append(usable, clean), file
		} else if s.options.KnownHosts != "" {
			return nil, fault.New(fault.Usage, "cannot read the known hosts: %w", &failure{message: err.Error(), notSent: true}).
				WithHint("--known-hosts takes a file of lines as ssh-keyscan prints them")
		}
	}
	var err error
	if k.db, err = knownhosts.NewDB(usable...); err != nil {
		return nil, s.refuse("cannot read the known hosts: %v", err).WithHint("name another file with --known-hosts")
	}
	k.address = net.JoinHostPort(s.host.Name, s.host.Port)
	if s.host.KeyAlias != "" {
		k.address = net.JoinHostPort(s.host.KeyAlias, "22")
	} else if len(k.db.HostKeys(k.address)) == 0 {
		k.address, k.borrowed = net.JoinHostPort(s.host.Name, "22"), true
	}
	return k, nil
}

// cleanCopy returns file, or a temporary copy where the library, which takes only paths and
// reads each twice, would stumble over a pipe or a byte order mark.
func cleanCopy(file string) (string, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return file, err
	}
	clean := userfile.Clean(data)
	if info, err := os.Stat(file); err == nil && (info.Mode().IsRegular() || len(data) == 0) && bytes.Equal(clean, data) {
		return file, nil
	}
	temp, err := os.CreateTemp("", "portctl-known-hosts-")
	if err != nil {
		return file, err
	}
	_, err = temp.Write(clean)
	return temp.Name(), errors.Join(err, temp.Close())
}

// algorithms puts the listed key types first. Otherwise a host would show a key of another
// type, which looks like a changed one.
func (k *knownHost) algorithms() []string {
	var listed, certificates, others []string
	isCertificate := func(algorithm string) bool { return strings.Contains(algorithm, "-cert-") }
	known := k.db.HostKeyAlgorithms(k.address)
	hasAuthority := slices.ContainsFunc(known, isCertificate)
	for _, algorithm := range ssh.SupportedAlgorithms().HostKeys {
		switch {
		case isCertificate(algorithm):
			if hasAuthority {
				certificates = append(certificates, algorithm)
			}
		case slices.Contains(known, algorithm):
			listed = append(listed, algorithm)
		default:
			others = append(others, algorithm)
		}
	}
	return slices.Concat(listed, certificates, others)
}

func (k *knownHost) verify(_ string, remote net.Addr, key ssh.PublicKey) error {
	err := k.db.HostKeyCallback()(k.address, remote, key)
	if err == nil {
		return nil
	}
	mismatch, ok := errors.AsType[*xknownhosts.KeyError](err)
	if !ok {
		return k.refuse("cannot accept the host key of %s: %v", k.at.host, err).
			WithHint("ask the host's operator for its current key or certificate authority, and put that in known_hosts")
	}
	if len(mismatch.Want) == 0 || k.borrowed {
		return k.unknownHostKey(k.host.Name, k.host.Port, " ("+key.Type()+" "+ssh.FingerprintSHA256(key)+")")
	}
	listed := mismatch.Want[0]
	return k.changedHostKey(knownhosts.Normalize(k.address), fault.Place(k.names[listed.Filename], listed.Line)).
		WithDetails("the host showed " + key.Type() + " " + ssh.FingerprintSHA256(key))
}

func (r *Remote) unknownHostKey(host, port, fingerprint string) *fault.Error {
	scan := shellquote.Join("ssh-keyscan", "-p", cmp.Or(port, "22"), host)
	return r.refuse("the host key of %s is not known%s", joinHost(host, port), fingerprint).
		WithHint("compare the output of `%s` with the keys that the host publishes, then add it to %s", scan,
			cmp.Or(r.options.KnownHosts, "~/.ssh/known_hosts or a file for --known-hosts"))
}

func (r *Remote) changedHostKey(host, place string) *fault.Error {
	return r.refuse("the host key of %s has changed: it differs from the one in %s", host, place).
		WithHint("someone may be intercepting the connection; if the host's operator confirms a new key, replace the old one in known_hosts")
}
