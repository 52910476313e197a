package expose

import (
	"fmt"
	"strings"
	"testing"
)

func readText(text string) (*Input, error) {
	return Read([]string{"-"}, strings.NewReader(text), "app")
}

func summary(in *Input) string {
	var wants []string
	for _, w := range in.Wants {
		wants = append(wants, fmt.Sprintf("%s %d %s", w.Protocol, w.Port, w.Target))
	}
	return strings.Join(wants, ", ")
}

func TestReadsWhatListPrints(t *testing.T) {
	in, err := readText(`ports:
  - {port: 53, protocol: udp, status: mapped, target: "dns/coredns:53", cluster: prod, ingress: edge/nginx, file: a.yaml, line: 7}
  - {port: 25, protocol: tcp, status: direct, target: mail/postfix, cluster: prod, file: b.yaml, line: 9}
`)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := summary(in), "udp 53 dns/coredns:53"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
