package nginx_test

import (
	"testing"

	"portctl/pkg/internal/testkit/kindtest"
)

func TestContract(t *testing.T) {
	kindtest.Run(t, kindtest.Subject{
		Kind: "nginx", Name: "ingress-nginx",
		Chart: "ingress-nginx", Version: "4.12.1", Repository: "https://kubernetes.github.io/ingress-nginx",
		Values: `controller:
  replicaCount: 2 # one for each zone
tcp:
  "2222": edge/git:22
`,
		Has: []string{"tcp 2222 edge/git:22"},
	})
}
