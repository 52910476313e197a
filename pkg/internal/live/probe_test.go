package live

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
	at "portctl/pkg/internal/testkit/accesstest"
)

func serveTCP(handle func(net.Conn)) func(*testing.T) string {
	return func(t *testing.T) string { return at.Serve(t, "tcp", "127.0.0.1:0", handle) }
}

func serveNotFound(plainHTTP2 bool) func(*testing.T) string {
	return func(t *testing.T) string {
		server := httptest.NewUnstartedServer(http.NotFoundHandler())
		server.Config.Protocols = &http.Protocols{}
		server.Config.Protocols.SetHTTP1(true)
		server.Config.Protocols.SetUnencryptedHTTP2(plainHTTP2)
		server.Start()
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
}

// serveTLS has a certificate for example.com, and asks for the client's.
func serveTLS(t *testing.T) string {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func serveUDP(handle func(net.PacketConn)) func(*testing.T) string {
	return func(t *testing.T) string {
		conn, err := net.ListenPacket("udp", "127.0.0.1:0")
		at.Check(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		handle(conn)
		return conn.LocalAddr().String()
	}
}

func TestProbe(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		serve    func(*testing.T) string
		protocol ports.Protocol
		sni      string
		want     ingress.State
		phrase   string
	}{
		"speaks first":       {serveTCP(func(c net.Conn) { _, _ = io.WriteString(c, "SSH-2.0\n") }), ports.TCP, "", ingress.OK, "answers"},
		"silent":             {serveTCP(func(c net.Conn) { _, _ = io.Copy(io.Discard, c) }), ports.TCP, "", ingress.Unknown, "silent"},
		"hangs up":           {serveTCP(func(net.Conn) {}), ports.TCP, "", ingress.Failed, "at once"},
		"dislikes HTTP":      {serveTCP(func(c net.Conn) { _, _ = c.Read(make([]byte, 99)) }), ports.TCP, "", ingress.Unknown, "on a request"},
		"a target's 404":     {serveNotFound(false), ports.TCP, "", ingress.OK, "answers"},
		"an ingress's 404":   {serveNotFound(true), ports.TCP, "", ingress.Failed, "no route"},
		"the name's":         {serveTLS, ports.TCP, "example.com", ingress.OK, "certificate for example.com"},
		"another name's":     {serveTLS, ports.TCP, "example.org", ingress.Unknown, "not for example.org"},
		"silent UDP":         {serveUDP(func(net.PacketConn) {}), ports.UDP, "", ingress.Unknown, "proves nothing"},
		"UDP that is closed": {serveUDP(func(c net.PacketConn) { _ = c.Close() }), ports.UDP, "", ingress.Failed, "refuses"},
		"UDP that answers": {serveUDP(func(c net.PacketConn) {
			go func() {
				if _, from, err := c.ReadFrom(make([]byte, 9)); err == nil {
					_, _ = c.WriteTo([]byte("here"), from)
				}
			}()
		}), ports.UDP, "", ingress.OK, "answers"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := probe(t.Context(), Port{Port: inventory.Port{Protocol: c.protocol, SNI: c.sni}, Address: c.serve(t)})
			if got.State != c.want || !strings.Contains(got.Message, c.phrase) {
				t.Errorf("%s: %s, want %s and %q", got.State, got.Message, c.want, c.phrase)
			}
		})
	}
}
