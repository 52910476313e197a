package transport

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access/userfile"
)

// tlsConfig trusts the system's authorities and the user's. Parsing them takes as long as a round
// trip, so the pool is empty until loadRoots has returned, which can overlap with dialling.
func (r *Remote) tlsConfig(u *url.URL) (config *tls.Config, loadRoots func(), err error) {
	config = &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: x509.NewCertPool(), ClientSessionCache: tls.NewLRUClientSessionCache(4)}
	if certFile := r.httpSetting(u, "GIT_SSL_CERT", "sslcert"); certFile != "" {
		pair, err := tls.LoadX509KeyPair(certFile, cmp.Or(r.httpSetting(u, "GIT_SSL_KEY", "sslkey"), certFile))
		if err != nil {
			return nil, nil, fault.New(fault.Usage, "cannot load the client certificate: %w", err).At(certFile, 0).
				WithHint("git's http.sslCert and http.sslKey must name PEM files without a passphrase")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	named, err := readCAFile(cmp.Or(r.options.CAFile, r.httpSetting(u, "GIT_SSL_CAINFO", "sslcainfo")))
	if err != nil {
		return nil, nil, err
	}
	files := []string{os.Getenv("SSL_CERT_FILE")} // Go reads it by itself on Linux only
	if dir := r.httpSetting(u, "GIT_SSL_CAPATH", "sslcapath"); dir != "" {
		inDir, _ := filepath.Glob(filepath.Join(dir, "*"))
		files = append(files, inDir...)
	}
	return config, sync.OnceFunc(func() {
		if system, err := x509.SystemCertPool(); err == nil {
			*config.RootCAs = *system
		}
		config.RootCAs.AppendCertsFromPEM(named)
		for _, file := range files {
			if data, _ := userfile.Read(file); !bytes.Equal(data, named) {
				config.RootCAs.AppendCertsFromPEM(data)
			}
		}
	}), nil
}

func readCAFile(file string) ([]byte, error) {
	if file == "" {
		return nil, nil
	}
	const hint = "--ca-file, GIT_SSL_CAINFO and git's http.sslCAInfo take a file of PEM certificates"
	data, err := userfile.Read(file)
	if err != nil {
		return nil, fault.New(fault.Usage, "cannot read the CA file: %w", err).WithHint(hint)
	}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			return data, nil
		}
	}
	return nil, fault.New(fault.Usage, "the CA file holds no certificate").At(file, 0).WithHint(hint)
}
