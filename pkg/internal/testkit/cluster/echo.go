package cluster

import (
	"bufio"
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	at "portctl/pkg/internal/testkit/accesstest"
)

const (
	question    = "who?\n"
	answerLimit = time.Second
	// An IPv4 slice may not hold a loopback address.
	endpointSlice = `apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: %[1]q, namespace: %[2]q, labels: {kubernetes.io/service-name: %[1]q}}
addressType: FQDN
endpoints: [{addresses: [127.0.0.1], conditions: {ready: true}}]
ports: [%[3]s]
`
)

// Echo stands in for the pods of a Service that the cluster has. Each port answers a line with its own
// name, as in "tcp dns/coredns:53". A port whose name starts with tls speaks TLS. After a PROXY header,
// the answer goes on with " for " and the client's address.
func (c *Cluster) Echo(t *testing.T, namespace, name string) {
	t.Helper()
	var ports []string
	// TCP and UDP with one targetPort have one number, as in a pod.
	addresses := map[any]string{}
	for _, p := range Get[Service](t, c, servicePath(Metadata{name, namespace})).Spec.Ports {
		answer := fmt.Sprintf("%s %s/%s:%d", strings.ToLower(p.Protocol), namespace, name, p.Port)
		address := cmp.Or(addresses[p.TargetPort], "127.0.0.1:0")
		if p.Protocol == "UDP" {
			address = echoUDP(t, address, answer)
		} else {
			address = echoTCP(t, address, answer, strings.HasPrefix(p.Name, "tls"))
		}
		addresses[p.TargetPort] = address
		_, port, _ := net.SplitHostPort(address)
		ports = append(ports, fmt.Sprintf("{name: %q, protocol: %s, port: %s}", p.Name, p.Protocol, port))
	}
	c.MustApply(t, fmt.Sprintf(endpointSlice, name, namespace, strings.Join(ports, ", ")))
}

func echoUDP(t *testing.T, address, answer string) string {
	conn, err := net.ListenPacket("udp", address)
	at.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		for buffer := make([]byte, 1500); ; {
			_, from, err := conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo([]byte(answer+"\n"), from) // the client asks again
		}
	}()
	return conn.LocalAddr().String()
}

func echoTCP(t *testing.T, address, answer string, secure bool) string {
	config := &tls.Config{Certificates: []tls.Certificate{selfSigned(t)}}
	return at.Serve(t, "tcp", address, func(conn net.Conn) {
		if secure {
			conn = tls.Server(conn, config)
		}
		reader, client := bufio.NewReader(conn), ""
		line, err := reader.ReadString('\n')
		if fields := strings.Fields(line); len(fields) == 6 && fields[0] == "PROXY" {
			client = " for " + fields[2]
			_, err = reader.ReadString('\n')
		}
		if err == nil {
			_, _ = fmt.Fprintln(conn, answer+client) // the client asks again
		}
	})
}

func selfSigned(t *testing.T) tls.Certificate {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	at.Check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	at.Check(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}
}

// Probe is one way to ask a port who is behind it.
type Probe struct {
	// Protocol is tcp or udp.
	Protocol string
	Port     int
	// ServerName makes the client speak TLS.
	ServerName string
	// Client is an IPv4 address that a PROXY header claims.
	Client string
	// From is the local address to send from, or empty.
	From string
}

// Ask returns the first line that comes back from an address.
func (p Probe) Ask(address string) (string, error) {
	dialer := net.Dialer{Timeout: answerLimit, LocalAddr: &net.TCPAddr{IP: net.ParseIP(p.From)}}
	if p.Protocol == "udp" {
		dialer.LocalAddr = &net.UDPAddr{IP: net.ParseIP(p.From)}
	}
	conn, err := dialer.Dial(p.Protocol, address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(answerLimit)); err != nil {
		return "", err
	}
	if p.Client != "" {
		if _, err := fmt.Fprintf(conn, "PROXY TCP4 %s 127.0.0.1 40000 %d\r\n", p.Client, p.Port); err != nil {
			return "", err
		}
	}
	if p.ServerName != "" {
		// The answer shows who it is, not the certificate.
		conn = tls.Client(conn, &tls.Config{ServerName: p.ServerName, InsecureSkipVerify: true})
	}
	if _, err := conn.Write([]byte(question)); err != nil {
		return "", err
	}
	line, err := bufio.NewReader(conn).ReadString('\n')
	return strings.TrimSpace(line), err
}

// AwaitAnswer requires that a port of Traefik's Service comes to give the answer, and returns the address that gave it.
func (tr *Traefik) AwaitAnswer(t *testing.T, p Probe, want string) string {
	t.Helper()
	address, ok := tr.Address(p.Protocol, p.Port)
	if !ok {
		t.Fatalf("Traefik's Service leads %s %d nowhere: %+v", p.Protocol, p.Port, tr.service.Spec.Ports)
	}
	Await(t, func() error {
		got, err := p.Ask(address)
		if err != nil {
			return fmt.Errorf("%+v, want %q: %w", p, want, err)
		}
		if got != want {
			return fmt.Errorf("%+v is answered with %q, want %q", p, got, want)
		}
		return nil
	})
	return address
}
