package manifest

import (
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// These tell what is worth a report among the things that cannot be read.
var (
	crdWord      = regexp.MustCompile(`(?i)[/_.-]crds?([/_.-]|$)|/gateway-api/releases/`)
	crdsAndMore  = regexp.MustCompile(`(?i)(with|without|no|and)[_-]crds?|crds?[_-]and`)
	portSettings = regexp.MustCompile(`^(kind|chart|path|patch|values|valuesContent|args|ports?|protocol|type)$|[a-z](Type|Ports?|Network|IPs)$`)
	portSections = regexp.MustCompile(`(?i)^(tcp|udp|substitute|services?|ports|listeners|entryPoints)$`)
)

// SkipRemote records manifests from outside the repo. They are unread, unless their address says that they are CRDs.
func (out *Output) SkipRemote(from Remote, at fault.Position, format string, args ...any) {
	out.Remotes = append(out.Remotes, from)
	if !from.IsCRDs() {
		out.Skip(at, format, args...)
	}
}

// IsCRDs reports whether the address says that there are only CustomResourceDefinitions.
func (r Remote) IsCRDs() bool {
	address := r.URL + "/" + r.Path
	lower := strings.ToLower(address)
	mayBe := strings.Contains(lower, "crd") || strings.Contains(lower, "gateway-api")
	return mayBe && crdWord.MatchString(address) && !crdsAndMore.MatchString(address)
}

// SpeaksOfExposure reports whether one of the YAML files has a word for a way into a cluster.
func (r *Reader) SpeaksOfExposure(files []string) bool {
	return slices.ContainsFunc(files, func(file string) bool {
		words := []string{
			"LoadBalancer", "NodePort", "nodePort", "ostPort", "ostNetwork", "externalIPs",
			"TCPRoute", "UDPRoute", "TLSRoute", "RouteTCP", "RouteUDP", "tcp:", "udp:",
		}
		return repofiles.IsYAML(strings.TrimSuffix(file, ".gotmpl")) && slices.ContainsFunc(words, r.Files.Search(file))
	})
}

// hidesPorts reports whether SOPS has encrypted a value that could say something of ports. It leaves keys clear.
func hidesPorts(n *yamledit.Node, key string, inSection bool) bool {
	if strings.HasPrefix(n.Text(), "ENC[") {
		return inSection || portSettings.MatchString(key)
	}
	return slices.ContainsFunc(n.Items(), func(item *yamledit.Node) bool { return hidesPorts(item, key, inSection) }) ||
		slices.ContainsFunc(n.Entries(), func(e yamledit.Entry) bool {
			return hidesPorts(e.Value, e.Key.Text(), portSections.MatchString(key))
		})
}
