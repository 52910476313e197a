package address

import (
	"slices"
	"strings"
	"sync"

	"portctl/pkg/internal/rules/loadbalancer"
)

// Balancer is what portctl knows of one implementation of LoadBalancer Services. The zero value is an unknown one.
type Balancer struct {
	Name string
	// Provider is the kind whose rules apply to it, or empty.
	Provider loadbalancer.Kind
	// Cloud says that each Service gets a load balancer of its own from a provider.
	Cloud bool
	// OnNodes says that every Service is served on the nodes' own addresses.
	OnNodes bool
	// IgnoresSourceRanges says that loadBalancerSourceRanges keeps nobody out.
	IgnoresSourceRanges bool

	// classes and marks are the prefixes of its classes and annotations. Its charts have chart in their name.
	classes, marks []string
	chart          string
	// needsClass says that it serves only the Services that name its class.
	needsClass bool
	// unmarked names the one that serves a Service without its marks, if that is another. class then marks a new one.
	unmarked, class string

	// These are the names of annotations, the current one first. One of ask may be loadBalancerIP, the field.
	ask, pool, shareKey        []string
	shareNamespaces, sharePods string
	// habits are the annotations that a new Service takes over, where all others agree on them.
	habits []string

	// scopes are tried in order. Where none matches and scope is empty, the addresses decide.
	scopes []scopeSetting
	scope  Scope
	// direct says that it reaches the pods without node ports, and directWith names an annotation that makes it.
	direct     bool
	directWith []setting
	// proxies says that it connects from its own address, unless it has one of passesWith.
	proxies    bool
	passesWith []setting
	// readsRangesAnnotation says that it takes the annotation for loadBalancerSourceRanges.
	readsRangesAnnotation bool
}

// setting is an annotation with a value, in any letter case. Without a value, it is any but false.
type setting struct{ annotation, value string }

type scopeSetting struct {
	setting
	scope Scope
}

func (s setting) holds(annotations map[string]string) bool {
	value := strings.TrimSpace(annotations[s.annotation])
	if s.value == "" {
		return value != "" && value != "false"
	}
	return strings.EqualFold(value, s.value)
}

// The names of those that a repo shows by other signs than a Service's own.
const (
	metalLB   = "MetalLB"
	cilium    = "Cilium"
	kubeVIP   = "kube-vip"
	serviceLB = "k3s's ServiceLB"
	awsLegacy = "AWS's legacy provider"
	google    = "Google Cloud"
)

const (
	loadBalancerIP = "spec.loadBalancerIP"
	nodePoolLabel  = "svccontroller.k3s.cattle.io/lbpool"

	beta    = "service.beta.kubernetes.io/"
	aws     = beta + "aws-load-balancer-"
	hetzner = "load-balancer.hetzner.cloud/"
)

// balancers is the table, which nothing changes.
var balancers = sync.OnceValue(newBalancers)

func newBalancers() []Balancer {
	metal := func(name string) []string { return []string{"metallb.io/" + name, "metallb.universe.tf/" + name} }
	private := func(annotation, value string) scopeSetting { return scopeSetting{setting{annotation, value}, Private} }
	public := func(annotation, value string) scopeSetting { return scopeSetting{setting{annotation, value}, Public} }
	awsHabits := []string{aws + "type", aws + "nlb-target-type", aws + "scheme", aws + "internal"}
	awsScopes := []scopeSetting{
		private(aws+"scheme", "internal"), public(aws+"scheme", "internet-facing"),
		private(aws+"internal", "true"), public(aws+"internal", "false"),
	}
	toPods := []setting{{aws + "nlb-target-type", "ip"}, {aws + "type", "nlb-ip"}}
	byField := []string{loadBalancerIP}
	return []Balancer{{
		Name: "Tailscale", classes: []string{"tailscale"}, needsClass: true, IgnoresSourceRanges: true, proxies: true,
		habits: []string{"tailscale.com/tags", "tailscale.com/proxy-group"}, scope: Private, direct: true,
	}, {
		Name: metalLB, Provider: loadbalancer.MetalLB, chart: "metallb", direct: true,
		ask: append(metal("loadBalancerIPs"), loadBalancerIP), pool: metal("address-pool"), shareKey: metal("allow-shared-ip"),
	}, {
		Name: cilium, classes: []string{"io.cilium/"}, marks: []string{"lbipam.cilium.io/", "io.cilium/lb-ipam-"},
		ask:             []string{"lbipam.cilium.io/ips", "io.cilium/lb-ipam-ips", loadBalancerIP},
		shareKey:        []string{"lbipam.cilium.io/sharing-key", "io.cilium/lb-ipam-sharing-key"},
		shareNamespaces: "lbipam.cilium.io/sharing-cross-namespace",
		sharePods:       "lbipam.cilium.io/sharing-permit-different-pods",
		direct:          true,
	}, {
		Name: kubeVIP, classes: []string{"kube-vip.io/"}, marks: []string{"kube-vip.io/"}, chart: "kube-vip",
		ask: []string{"kube-vip.io/loadbalancerIPs", loadBalancerIP}, direct: true,
	}, {
		Name: serviceLB, OnNodes: true, direct: true, readsRangesAnnotation: true,
	}, {
		Name: "EKS Auto Mode", Provider: loadbalancer.AWSNLB, Cloud: true, classes: []string{"eks.amazonaws.com/nlb"},
		habits: awsHabits, scopes: awsScopes[:2], directWith: toPods, readsRangesAnnotation: true,
	}, {
		Name: "AWS", Provider: loadbalancer.AWSNLB, Cloud: true, unmarked: awsLegacy, class: "service.k8s.aws/nlb",
		habits: awsHabits, scopes: awsScopes, scope: Private, directWith: toPods, readsRangesAnnotation: true,
	}, {
		Name: awsLegacy, Provider: loadbalancer.AWSLegacy, Cloud: true,
		habits: awsHabits, scopes: []scopeSetting{private(aws+"internal", "")}, scope: Public,
		readsRangesAnnotation: true, proxies: true, passesWith: []setting{{aws + "type", "nlb"}},
	}, {
		Name: google, Provider: loadbalancer.GCEExternal, Cloud: true, ask: byField, scope: Public, direct: true,
		readsRangesAnnotation: true,
		habits:                []string{"cloud.google.com/l4-rbs", "networking.gke.io/load-balancer-type", "cloud.google.com/load-balancer-type"},
	}, {
		Name: google, Provider: loadbalancer.GCEInternal, Cloud: true, ask: byField, scope: Private, direct: true,
		unmarked: google, readsRangesAnnotation: true,
	}, {
		Name: "Azure", Provider: loadbalancer.Azure, Cloud: true, scope: Public, readsRangesAnnotation: true,
		ask:    []string{beta + "azure-load-balancer-ipv4", loadBalancerIP},
		habits: []string{beta + "azure-load-balancer-internal", beta + "azure-load-balancer-internal-subnet"},
		scopes: []scopeSetting{private(beta+"azure-load-balancer-internal", "true")},
	}, {
		Name: "DigitalOcean", Provider: loadbalancer.DigitalOcean, Cloud: true, scope: Public,
		proxies: true, passesWith: []setting{{beta + "do-loadbalancer-type", "REGIONAL_NETWORK"}},
		habits: []string{beta + "do-loadbalancer-network"},
		scopes: []scopeSetting{private(beta+"do-loadbalancer-network", "INTERNAL")},
	}, {
		Name: "Hetzner", Provider: loadbalancer.Hetzner, Cloud: true, scope: Public, IgnoresSourceRanges: true, proxies: true,
		habits: []string{hetzner + "location", hetzner + "network-zone", hetzner + "use-private-ip", hetzner + "disable-public-network"},
		scopes: []scopeSetting{private(hetzner+"disable-public-network", "true")},
	}, {
		Name: "Oracle Cloud", Cloud: true, marks: []string{beta + "oci-"}, ask: byField, scope: Public,
		habits: []string{beta + "oci-load-balancer-internal"},
		scopes: []scopeSetting{private(beta+"oci-load-balancer-internal", "true")},
	}, {
		Name: "OpenStack", Cloud: true, marks: []string{beta + "openstack-", "loadbalancer.openstack.org/"},
		ask: byField, scope: Public,
		habits: []string{beta + "openstack-internal-load-balancer"},
		scopes: []scopeSetting{private(beta+"openstack-internal-load-balancer", "true")},
	}}
}

func findBalancer(matches func(Balancer) bool) (Balancer, bool) {
	all := balancers()
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i], true
	}
	return Balancer{}, false
}

func named(name string) Balancer {
	b, _ := findBalancer(func(b Balancer) bool { return b.Name == name })
	return b
}

func hasPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// namedBy returns the load balancer that a Service's class, annotations or recorded provider name.
func namedBy(s Service) (Balancer, bool) {
	if b, ok := findBalancer(func(b Balancer) bool { return hasPrefix(s.Class, b.classes) }); ok {
		return b, true
	}
	seen := loadbalancer.Service{Type: TypeLoadBalancer, Class: s.Class, Annotations: s.Annotations}
	provider := loadbalancer.Detect(s.Provider, seen).Kind
	return findBalancer(func(b Balancer) bool {
		for annotation := range s.Annotations {
			if hasPrefix(annotation, b.marks) {
				return true
			}
		}
		return b.Provider == provider && b.classes == nil
	})
}

// String names it in a sentence.
func (b Balancer) String() string {
	if b.Name == "" {
		return "the load balancer"
	}
	return b.Name
}

// namingWords returns those of which a Service has one wherever it names its load balancer.
func namingWords() []string {
	words := append(loadbalancer.Marks(), "loadBalancerClass")
	for _, b := range balancers() {
		words = append(words, b.marks...)
	}
	return words
}
