package transaction

import (
	"errors"
	"fmt"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
	"portctl/pkg/internal/store/sign"
)

const signHint = "sign with --sign-ssh-key or --sign-gpg-key, or set git's commit.gpgSign and user.signingKey"

// signingKey is how commits are signed. The zero value signs none.
type signingKey struct {
	sign.Signer
	// optional is set where git's configuration names the key, and no flag.
	optional bool
}

func loadSigningKey(c Config, author gitremote.Author) (key signingKey, err error) {
	switch {
	case c.SSHSigningKey != "" && c.GPGSigningKey != "":
		err = usage("a commit takes one signature").WithHint("give --sign-ssh-key or --sign-gpg-key, not both")
	case c.SSHSigningKey != "":
		key.Signer, err = sign.SSH(c.SSHSigningKey, c.Access)
	case c.GPGSigningKey != "":
		key.Signer, err = sign.GPG(c.GPGSigningKey, c.Access)
	default:
		key.optional = true
		key.Signer, err = sign.Configured(fmt.Sprintf("%s <%s>", author.Name, author.Email), c.Access)
	}
	return key, err
}

// signer returns what signs this write's commit, or nil.
func (w *Writer) signer() func(payload []byte) (string, error) {
	if w.key.Signer == nil || w.keyFailure != nil {
		return nil
	}
	return func(payload []byte) (string, error) {
		signature, err := w.key.Sign(payload)
		if err != nil && w.key.optional {
			w.keyFailure = fault.From(err)
			return "", errKeyFailed
		}
		return signature, err
	}
}

var errKeyFailed = errors.New("the key in git's configuration did not sign")

// SignedIfPossible runs push, which commits the change to a branch.
// It runs it again without an optional key that fails, unless the change must be signed.
func (w *Writer) SignedIfPossible(change store.Change, branch string, push func() error) error {
	if w.signer() != nil {
		if err := push(); !errors.Is(err, errKeyFailed) {
			return err
		}
	}
	verifier := slices.IndexFunc(change.Verifiers, func(v store.Verifier) bool { return v.Branch == "" || v.Branch == w.Tip.Branch })
	if verifier >= 0 && branch == w.Tip.Branch {
		return w.unsignedError(change.Verifiers[verifier].At)
	}
	if w.keyFailure != nil {
		w.Warn("the commit is not signed, although git's commit.gpgSign asks for it: %v", w.keyFailure)
	}
	if verifier >= 0 {
		w.Warn("%s: Flux verifies signatures, and the proposed commit has none: merge it so that the forge signs the result, or %s",
			change.Verifiers[verifier].At, signHint)
	}
	return push()
}

func (w *Writer) unsignedError(at fault.Position) error {
	err := fault.New(fault.Refused, "Flux verifies this repo's signatures, and an unsigned commit would stop every update").
		In(at).WithHint("%s; the key must be one that Flux trusts", signHint)
	if w.keyFailure != nil {
		err = err.WithDetails("the key in git's configuration cannot be used: " + w.keyFailure.Error()).WithDetails(w.keyFailure.Details...)
	}
	return err
}

// Signs reports whether the next commit is to be signed.
func (w *Writer) Signs() bool { return w.signer() != nil }

// Warn adds to the warnings of the attempt.
func (w *Writer) Warn(format string, args ...any) {
	w.Outcome.Warnings = append(w.Outcome.Warnings, fmt.Sprintf(format, args...))
}
