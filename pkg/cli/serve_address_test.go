package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// The addresses are only worked out: no test listens beyond loopback.
func TestServeAddress(t *testing.T) {
	for _, c := range []struct{ args, token, pod, want string }{
		{"", "", "", "127.0.0.1:8080"},
		{"", "t", "", "127.0.0.1:8080"},
		{"--no-auth", "", "", "127.0.0.1:8080"},
		{"--listen [::1]:90", "", "", "[::1]:90"},
		{"--listen 127.0.0.1:90", "", "pod", "127.0.0.1:90"},
		{"--listen :90", "t", "", ":90"},
		{"--listen 192.0.2.1:90 -no-auth", "", "", "192.0.2.1:90"},
		{"-port 90", "", "", "127.0.0.1:90"},
		{"--port=90", "t", "pod", ":90"},
		{"-no-auth -port=90", "", "pod", ":90"},
		{"--port=90", "", "pod", "in a pod"},
		{"--listen :90", "", "", "not a loopback"},
		{"--listen 0.0.0.0:90", "", "", "not a loopback"},
		{"--listen [::]:90", "", "", "not a loopback"},
		{"--listen 192.0.2.1:90 --no-auth=false", "", "", "not a loopback"},
		{"--listen= --no-auth", "", "", "cannot listen"},
		{"--listen 8080", "", "", "cannot listen"},
		{"--listen :90 --port 90 --no-auth", "", "", "exclude"},
	} {
		s, cmd := &serveFlags{writer: writer{app: &app{getenv: func(string) string { return c.pod }}}}, &cobra.Command{}
		s.declare(cmd)
		s.clients.Token = c.token
		if err := parseGoFlags(cmd, strings.Fields(c.args)); err != nil {
			t.Fatal(err)
		}
		address, err := s.address(cmd)
		if err == nil && address.String() != c.want || err != nil && (strings.Contains(c.want, ":") || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v: got %v, %v", c, address, err)
		}
	}
}
