package ingress

// Searcher is a Kind that picks Services, workloads, ConfigMaps, CRDs or releases by what they mention.
// A write on a large repo passes over such objects unless they have one of its words, or are asked for by name.
type Searcher interface {
	// Words are in lower case. Those for charts count in the name of a release's chart only.
	Words() (anywhere, inCharts []string)
}
