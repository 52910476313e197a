package gateway

// Words implements ingress.Searcher.
func (Kind) Words() (anywhere, inCharts []string) {
	return []string{"gateway", "istio", "cilium", "traefik"}, []string{"envoy"}
}
