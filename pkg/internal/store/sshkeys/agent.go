package sshkeys

import (
	"errors"
	"io"
	"net"
	"time"

	sshagent "github.com/xanzy/ssh-agent"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"portctl/pkg/internal/fault"
)

// agentTimeout leaves time to confirm a key's use, and ends the wait for a forwarded agent that is gone.
const agentTimeout = time.Minute

// withAgent connects for one request, so that no connection outlives an agent's restart.
// The socket is as in sshconfig.Host.
func withAgent(socket string, use func(agent.ExtendedAgent) error) error {
	client, conn, err := dialAgent(socket)
	if err != nil {
		return err
	}
	if conn != nil { // Pageant has none
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(agentTimeout))
	}
	extended, ok := client.(agent.ExtendedAgent)
	if !ok {
		return errors.New("the agent is of an unknown kind")
	}
	return use(extended)
}

func dialAgent(socket string) (agent.Agent, net.Conn, error) {
	switch socket {
	case "":
		return sshagent.New()
	case "none":
		return nil, nil, errors.New("ssh_config turns the agent off")
	}
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return nil, nil, err
	}
	return agent.NewClient(conn), conn, nil
}

// agentKeys returns the agent's keys. As for ssh, an agent that cannot be reached has none.
func agentKeys(socket string) []*sshKey {
	var keys []*sshKey
	_ = withAgent(socket, func(a agent.ExtendedAgent) error {
		listed, err := a.List()
		for _, entry := range listed {
			if public, err := ssh.ParsePublicKey(entry.Blob); err == nil {
				keys = append(keys, &sshKey{name: "the agent's " + ssh.FingerprintSHA256(public), public: public,
					open: func() (ssh.AlgorithmSigner, error) { return agentSigner{socket, public}, nil }})
			}
		}
		return err
	})
	return keys
}

type agentSigner struct {
	socket string
	public ssh.PublicKey
}

func (s agentSigner) PublicKey() ssh.PublicKey { return s.public }

func (s agentSigner) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(random, data, "")
}

func (s agentSigner) SignWithAlgorithm(_ io.Reader, data []byte, algorithm string) (signature *ssh.Signature, err error) {
	flags := map[string]agent.SignatureFlags{ssh.KeyAlgoRSASHA256: agent.SignatureFlagRsaSha256, ssh.KeyAlgoRSASHA512: agent.SignatureFlagRsaSha512}
	err = withAgent(s.socket, func(a agent.ExtendedAgent) error {
		signature, err = a.SignWithFlags(s.public, data, flags[algorithm])
		return err
	})
	if err != nil {
		return nil, fault.New(fault.Failed, "the ssh agent did not sign with %s: %w", ssh.FingerprintSHA256(s.public), err).
			WithHint("unlock the agent or confirm the key's use, then run the command again")
	}
	return signature, nil
}
