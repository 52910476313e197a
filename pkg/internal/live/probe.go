package live

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
)

const (
	dialTimeout = 3 * time.Second
	// patience is how long a probe listens for an answer.
	patience       = time.Second
	parallelProbes = 128

	probeHint = "a firewall or the load balancer may not pass the port from here; see `portctl lb`, or give another --address"
	routeHint = "the ingress may not have loaded the route, or cannot reach the target; see its log"
)

// prober dials the addresses of ports. During a wait, it dials none again that has passed.
type prober struct {
	waiting bool
	passed  map[string]ingress.Verdict
}

// run adds the probe's stage to each mapped port.
func (pr *prober) run(ctx context.Context, report *Report) {
	var group sync.WaitGroup
	slots := make(chan struct{}, parallelProbes)
	verdicts := make([]ingress.Verdict, len(report.Ports))
	id := func(p Port) string { return p.MappingKey().String() + " " + p.Address }
	for i, p := range report.Ports {
		switch passed, known := pr.passed[id(p)]; {
		case p.Status == inventory.Freed:
		case p.Stage(Exposed).State == ingress.Waiting || pr.waiting && p.first(ingress.Waiting).Name != "":
			verdicts[i] = ingress.Waiting.Because("not tried before the other stages pass")
		case p.Stage(Exposed).State == ingress.Failed || pr.waiting && p.first(ingress.Failed).Name != "":
			verdicts[i] = ingress.Unknown.Because("not tried, as another stage failed")
		case p.Address == "":
			verdicts[i] = ingress.Unknown.Because("there is no address to dial").WithHint("give it with --address")
		case known:
			verdicts[i] = passed
		default:
			slots <- struct{}{}
			group.Go(func() {
				verdicts[i] = probe(ctx, p)
				<-slots
			})
		}
	}
	group.Wait()
	for i, v := range verdicts {
		switch p := report.Ports[i]; {
		case v.State == "":
			continue
		case v.State == ingress.Failed && pr.waiting:
			// Load balancers and routes come up after the cluster says so.
			v.State = ingress.Waiting
		case p.Live && v.State != ingress.Failed:
			pr.passed[id(p)] = v
		}
		report.Ports[i].Stages = append(report.Ports[i].Stages, Stage{Probe, v})
	}
	report.conclude()
}

func probe(ctx context.Context, p Port) ingress.Verdict {
	conn, err := dial(ctx, p)
	if err != nil {
		return ingress.Failed.Because("cannot connect to %s: %v", p.Address, cause(err)).WithHint(probeHint)
	}
	defer conn.Close()
	switch {
	case p.Protocol == ports.UDP:
		answer, err := ask(conn, "\n")
		if err == nil || len(answer) > 0 {
			return ingress.OK.Because("%s answers", p.Address)
		} else if isSilence(err) {
			return ingress.Unknown.Because("%s is silent, which over UDP proves nothing", p.Address)
		}
		return ingress.Failed.Because("%s refuses datagrams: %v", p.Address, cause(err)).WithHint(probeHint)
	case p.SNI != "":
		return probeName(conn, p)
	}
	// Some servers speak first, and an ingress that cannot reach the target hangs up.
	if greeting, err := ask(conn, ""); len(greeting) > 0 {
		return ingress.OK.Because("%s answers", p.Address)
	} else if !isSilence(err) {
		return ingress.Failed.Because("%s accepts a connection and closes it at once", p.Address).WithHint(routeHint)
	}
	switch answer, err := ask(conn, "GET / HTTP/1.0\r\n\r\n"); {
	case isNotFound(conn, answer) && speaksPlainHTTP2(ctx, p):
		return ingress.Failed.Because("%s answers as an ingress does that has no route for the port: 404 page not found", p.Address).WithHint(routeHint)
	case len(answer) > 0:
		return ingress.OK.Because("%s answers", p.Address)
	case isSilence(err):
		return ingress.Unknown.Because("%s accepts a connection and is silent, which proves only that something listens", p.Address)
	}
	return ingress.Unknown.Because("%s accepts a connection and closes it on a request, which proves only that something listens", p.Address)
}

func dial(ctx context.Context, p Port) (net.Conn, error) {
	return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, string(p.Protocol), p.Address)
}

// ask sends a text, unless it is empty, and returns the first bytes that come back.
func ask(conn net.Conn, text string) ([]byte, error) {
	err := conn.SetDeadline(time.Now().Add(patience))
	if err == nil && text != "" {
		_, err = io.WriteString(conn, text)
	}
	if err != nil {
		return nil, err
	}
	answer := make([]byte, 1024)
	n, err := conn.Read(answer)
	return answer[:n], err
}

func isSilence(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }

// cause leaves out the addresses, of which the local one differs with each try.
func cause(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}

// isNotFound recognises the page with which Go's HTTP server, and so some ingresses, answer what has no route.
func isNotFound(conn net.Conn, answer []byte) bool {
	if !bytes.HasPrefix(answer, []byte("HTTP/1.0 404")) && !bytes.HasPrefix(answer, []byte("HTTP/1.1 404")) {
		return false
	}
	rest, _ := io.ReadAll(io.LimitReader(conn, 1024)) // the deadline ends it at the latest
	return bytes.HasSuffix(append(answer, rest...), []byte("\r\n\r\n404 page not found\n"))
}

// speaksPlainHTTP2 tells an ingress from a target that has the same page: few of those also take HTTP/2 without TLS.
func speaksPlainHTTP2(ctx context.Context, p Port) bool {
	conn, err := dial(ctx, p)
	if err != nil {
		return false
	}
	defer conn.Close()
	const settings = "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
	answer, _ := ask(conn, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"+settings)
	return len(answer) >= len(settings) && answer[0] == 0 && answer[3] == settings[3]
}

// probeName looks at which certificate a server name gets. It sends nothing that needs the server to be trusted.
func probeName(conn net.Conn, p Port) ingress.Verdict {
	name := strings.Replace(p.SNI, "*", "any", 1)
	var verdict ingress.Verdict
	client := tls.Client(conn, &tls.Config{ServerName: name, InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		switch leaf := state.PeerCertificates[0]; {
		case leaf.VerifyHostname(name) == nil:
			verdict = ingress.OK.Because("%s shows a certificate for %s", p.Address, p.SNI)
		case p.defaultCertificate != "" && leaf.Subject.CommonName == p.defaultCertificate:
			verdict = ingress.Failed.Because("%s shows the ingress's default certificate for %s, so it has no route for the name", p.Address, p.SNI).WithHint(routeHint)
		default:
			verdict = ingress.Unknown.Because("%s shows a certificate that is not for %s, which may be the target's or the ingress's", p.Address, p.SNI)
		}
		return nil
	}})
	_ = conn.SetDeadline(time.Now().Add(dialTimeout)) // a closed connection fails the handshake too
	switch err := client.Handshake(); {
	case verdict.State != "":
		return verdict
	case errors.Is(err, io.EOF):
		return ingress.Failed.Because("%s closes a connection for %s at once", p.Address, p.SNI).WithHint(routeHint)
	default:
		return ingress.Unknown.Because("%s accepts a connection, and shows no certificate for %s: %v", p.Address, p.SNI, cause(err))
	}
}
