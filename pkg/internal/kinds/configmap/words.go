package configmap

// Words implements ingress.Searcher.
func (Kind) Words() (anywhere, inCharts []string) {
	return []string{"nginx-ingress", "ingress-nginx", "tcp-services", "udp-services"}, nil
}
