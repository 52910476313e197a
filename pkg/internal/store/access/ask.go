package access

import (
	"context"
	"os"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access/program"
	"portctl/pkg/internal/store/access/userfile"
)

const passphraseTries = 3

// Unlock finds the passphrase of the key in file, and hands it to try until that reports success.
// It comes from PassphraseFile, the terminal or SSH_ASKPASS.
func (o Options) Unlock(file string, try func(passphrase []byte) bool) error {
	wrong := fault.New(fault.Usage, "wrong passphrase for the key %s", file)
	if o.PassphraseFile != "" {
		passphrase, err := o.ReadPassphrase()
		if err != nil || try(passphrase) {
			return err
		}
		return wrong.WithHint("the first line of %s must be this key's passphrase", o.PassphraseFile)
	}
	ask := o.Asker()
	if ask == nil {
		return fault.New(fault.Usage, "the key %s needs a passphrase, and there is no terminal to ask on", file).
			WithHint("give it with --passphrase-file, or add the key to an agent")
	}
	for range passphraseTries {
		answer, err := ask("Enter passphrase for key '" + file + "': ")
		if err != nil {
			return fault.New(fault.Usage, "cannot ask for the passphrase of %s: %w", file, err).WithHint("give it with --passphrase-file")
		}
		if answer == "" {
			break
		}
		if try([]byte(answer)) {
			return nil
		}
	}
	return wrong.WithHint("run the command again, or give the passphrase with --passphrase-file")
}

// ReadPassphrase returns the first line of PassphraseFile.
func (o Options) ReadPassphrase() ([]byte, error) {
	data, err := userfile.Read(o.PassphraseFile)
	if err != nil {
		return nil, fault.New(fault.Usage, "cannot read the passphrase: %w", err).WithHint("check the path in --passphrase-file")
	}
	return []byte(userfile.FirstLine(data)), nil
}

// Asker returns how ssh would ask the user a question, or nil.
func (o Options) Asker() func(question string) (string, error) {
	askpass, require := os.Getenv("SSH_ASKPASS"), os.Getenv("SSH_ASKPASS_REQUIRE")
	if askpass == "" || require == "never" || o.Prompt != nil && require != "force" && require != "prefer" {
		return o.Prompt
	}
	return func(question string) (string, error) { return program.Ask(context.Background(), askpass, question) }
}
