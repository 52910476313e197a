package gittest

import (
	"fmt"
	"strings"
)

// Ingress returns a HelmRelease of ingress-nginx behind a LoadBalancer Service.
// It maps that many TCP ports, from 20000 up.
func Ingress(mappings int) string {
	var text strings.Builder
	text.WriteString(`apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: ingress-public
  namespace: ingress
spec:
  interval: 10m
  chart:
    spec:
      chart: ingress-nginx
      version: 4.12.0
      sourceRef:
        kind: HelmRepository
        name: ingress-nginx
  values:
    controller:
      service:
        type: LoadBalancer
    tcp:
`)
	for i := range mappings {
		fmt.Fprintf(&text, "      \"%d\": team-%d/service-%d:8080\n", 20000+i, i%50, i)
	}
	return text.String()
}
