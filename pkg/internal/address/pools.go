package address

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

// pool is the addresses that a load balancer may give out.
type pool struct {
	balancer, name string
	at             fault.Position
	ranges         []ipRange
	// onRequest says that a Service gets an address of it only by asking.
	onRequest bool
	// Where it has namespaces or selectors, a Service must match one of each.
	namespaces []string
	selectors  []*yamledit.Node
}

// ipRange is a prefix, or first to last. Both are invalid where the text is a variable.
type ipRange struct {
	text        string
	prefix      netip.Prefix
	first, last netip.Addr
}

func parseRange(text string) ipRange {
	r := ipRange{text: text}
	first, last, isPair := strings.Cut(text, "-")
	r.first, _ = netip.ParseAddr(strings.TrimSpace(first))
	r.last = r.first
	if isPair {
		r.last, _ = netip.ParseAddr(strings.TrimSpace(last))
	}
	if prefix, err := netip.ParsePrefix(strings.TrimSpace(text)); err == nil {
		r.prefix, r.first, r.last = prefix, prefix.Addr(), prefix.Addr()
	}
	return r
}

func (r ipRange) known() bool { return r.first.IsValid() && r.last.IsValid() }

func (p pool) mayHave(ip netip.Addr) bool {
	return slices.ContainsFunc(p.ranges, func(r ipRange) bool {
		return !r.known() || r.prefix.Contains(ip) || r.first.Compare(ip) <= 0 && ip.Compare(r.last) <= 0
	})
}

func (p pool) String() string {
	var texts []string
	for _, r := range p.ranges {
		texts = append(texts, r.text)
	}
	return p.at.String() + ": " + p.name + " has " + strings.Join(texts, ", ")
}

func texts(list *yamledit.Node) []string {
	var all []string
	for _, item := range list.Items() {
		all = append(all, item.Text())
	}
	return all
}

func readPools(objects func(kind string, words ...string) []*manifest.Object) []pool {
	var all []pool
	for _, o := range objects("IPAddressPool") {
		spec := o.Doc().Get("spec")
		p := pool{balancer: metalLB, name: o.Name, at: spec.Position(), onRequest: spec.Get("autoAssign").Text() == "false"}
		for _, text := range texts(spec.Get("addresses")) {
			p.ranges = append(p.ranges, parseRange(text))
		}
		allocation := spec.Get("serviceAllocation")
		p.selectors = allocation.Get("serviceSelectors").Items()
		if allocation.Get("namespaceSelectors") == nil {
			p.namespaces = texts(allocation.Get("namespaces"))
		}
		all = append(all, p)
	}
	for _, o := range objects("CiliumLoadBalancerIPPool") {
		spec := o.Doc().Get("spec")
		p := pool{balancer: cilium, name: o.Name, at: spec.Position()}
		for _, block := range slices.Concat(spec.Get("blocks").Items(), spec.Get("cidrs").Items()) {
			text := block.Get("cidr").Text() + block.Get("start").Text()
			if stop := block.Get("stop"); stop != nil {
				text += "-" + stop.Text()
			}
			p.ranges = append(p.ranges, parseRange(text))
		}
		if selector := spec.Get("serviceSelector"); selector != nil {
			p.selectors = append(p.selectors, selector)
		}
		if spec.Get("disabled").Text() != "true" {
			all = append(all, p)
		}
	}
	for _, o := range objects("ConfigMap", "kubevip") {
		if o.Name == "kubevip" {
			all = append(all, kubeVIPPools(o)...)
		}
	}
	return all
}

func kubeVIPPools(o *manifest.Object) []pool {
	var all []pool
	for _, e := range o.Doc().Get("data").Entries() {
		form, namespace, _ := strings.Cut(e.Key.Text(), "-")
		if form != "cidr" && form != "range" {
			continue
		}
		p := pool{balancer: kubeVIP, name: e.Key.Text(), at: e.Key.Position()}
		for _, text := range commaList(e.Value.Text()) {
			p.ranges = append(p.ranges, parseRange(text))
		}
		if namespace != "global" {
			p.namespaces = []string{namespace}
		}
		all = append(all, p)
	}
	return all
}

// Cilium lets a selector match a Service's own names as labels.
const (
	namespaceLabel = "io.kubernetes.service.namespace"
	nameLabel      = "io.kubernetes.service.name"
)

func (p pool) admits(s Service) bool {
	labels := map[string]string{namespaceLabel: s.Namespace, nameLabel: strings.TrimPrefix(s.ID, s.Namespace+"/")}
	maps.Copy(labels, s.Labels)
	selects := func(selector *yamledit.Node) bool { return matches(selector, labels) }
	return (len(p.namespaces) == 0 || slices.Contains(p.namespaces, s.Namespace)) &&
		(len(p.selectors) == 0 || slices.ContainsFunc(p.selectors, selects))
}

// labelled returns the Service with the labels that the pool's first selector asks for by value.
func (p pool) labelled(s Service) Service {
	if p.admits(s) || len(p.selectors) == 0 {
		return s
	}
	s.Labels = maps.Clone(s.Labels)
	for _, e := range p.selectors[0].Get("matchLabels").Entries() {
		if name := e.Key.Text(); name != namespaceLabel && name != nameLabel {
			s.Labels[name] = e.Value.Text()
		}
	}
	return s
}

func matches(selector *yamledit.Node, labels map[string]string) bool {
	for _, e := range selector.Get("matchLabels").Entries() {
		if labels[e.Key.Text()] != e.Value.Text() {
			return false
		}
	}
	for _, e := range selector.Get("matchExpressions").Items() {
		value, exists := labels[e.Get("key").Text()]
		among := exists && slices.Contains(texts(e.Get("values")), value)
		holds := map[string]bool{"In": among, "NotIn": !among, "Exists": exists, "DoesNotExist": !exists}
		if !holds[e.Get("operator").Text()] {
			return false
		}
	}
	return true
}
