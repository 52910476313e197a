// Package access holds how the user wants a git host to be reached, and asks the user for what is missing.
// The packages below it read the settings of git and ssh, and run the programs that those name.
package access

// Options are the user's choices. Each overrides the configuration of git and ssh.
type Options struct {
	SSHKey, KnownHosts, PassphraseFile, Username, Token, CAFile string
	// AllowHTTP lets credentials go over plain http beyond loopback.
	AllowHTTP bool
	// Prompt asks for a hidden answer. It is nil without a terminal.
	Prompt func(question string) (string, error)
	// Verbose may be nil.
	Verbose func(format string, args ...any)
}
