package transport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"

	"portctl/pkg/internal/fault"
)

// failure is the cause inside this package's errors: a redacted message, and what a caller may conclude.
type failure struct {
	message            string
	cause              error
	temporary, notSent bool
}

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.cause }

// Temporary reports whether another try may succeed: after a reset or a timeout, but not after
// bad credentials, an unknown host, a bad host key or certificate, or a missing repo.
func Temporary(err error) bool {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.temporary
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return true
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.ErrClosedPipe) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// NotSent reports whether the remote provably did not act on the request.
func NotSent(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.notSent
}

func (r *Remote) fail(f failure, format string, args ...any) *fault.Error {
	f.message = r.Redact(fmt.Sprintf(format, args...))
	return fault.New(fault.Failed, "%w", &f)
}

// refuse is for a request that was not acted on, and would not be on another try.
func (r *Remote) refuse(format string, args ...any) *fault.Error {
	return r.fail(failure{notSent: true}, format, args...)
}

func (r *Remote) missingRepo() *fault.Error {
	if r.at.scheme == "file" {
		return r.refuse("repository not found: %s", r).WithHint("--repo takes a URL or the path of a git repository; `git init --bare` makes one")
	}
	return r.refuse("repository not found: %s", r).
		WithHint("check the path in --repo; hosts give the same answer for a private repo that these credentials may not see")
}

func (r *Remote) denied() *fault.Error {
	return r.refuse("access denied to %s", r).
		WithHint("give this token or key access to the repo; a change needs write access")
}

func (r *Remote) unknownHost(host string) *fault.Error {
	return r.refuse("unknown host %s", host).WithHint("check the host name in --repo, and this machine's DNS and proxy settings")
}

// interrupted is for a connection that broke after a request may have gone out.
func (r *Remote) interrupted(err error) *fault.Error {
	return r.fail(failure{cause: err, temporary: !errors.Is(err, context.Canceled)}, "the connection to %s broke: %v", r, err).
		WithHint("check the network and the git host, then run the command again")
}

// unreachable is for a failure before any request went out.
func (r *Remote) unreachable(err error) *fault.Error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound && !r.answered.Load() {
		return r.unknownHost(dns.Name)
	}
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return r.refuse("cannot verify the certificate of %s: %v", r, bad.Err).WithHint("%s", certificateHint(bad.Err))
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return r.refuse("%s does not answer with TLS", r).WithHint("check the scheme and the port in --repo")
	}
	if strings.Contains(err.Error(), "remote error: tls:") {
		return r.refuse("%s refused the TLS handshake: %v", r, err).WithHint("if the host wants a client certificate, set git's http.sslCert and http.sslKey")
	}
	temporary := Temporary(err)
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op != "read" && op.Op != "write" && !op.Timeout() {
		temporary = r.answered.Load()
	}
	return r.fail(failure{cause: err, temporary: temporary, notSent: true}, "cannot connect to %s: %v", r, err).
		WithHint("check the host and port in --repo, that the git host is up, and any proxy settings")
}

func certificateHint(err error) string {
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "use a host name in --repo that the certificate lists"
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "check this machine's clock, or have the certificate renewed"
	}
	return "for a private CA, give its certificate with --ca-file; portctl always verifies certificates"
}
