package traefik

import "portctl/pkg/internal/kinds/chart"

// Words implements ingress.Searcher.
func (Kind) Words() (anywhere, inCharts []string) {
	return []string{"traefik"}, chart.Words()
}
