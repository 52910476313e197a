package address

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

const (
	metalPool  = "{kind: IPAddressPool, metadata: {name: lan}, spec: {addresses: [10.0.0.10-10.0.0.20]}}"
	ciliumPool = "{kind: CiliumLoadBalancerIPPool, metadata: {name: lan}, spec: {blocks: [{cidr: 10.0.0.0/24}]}}"
	vipPool    = "{kind: ConfigMap, metadata: {name: kubevip}, data: {range-global: 10.0.0.10-10.0.0.20}}"
)

// service reads words such as metallb.io/address-pool=lan, in which class, ip, external, policy, pods and in are fields.
func service(words string) Service {
	s := Service{ID: words, What: "the other", Namespace: "apps", Type: TypeLoadBalancer, Annotations: map[string]string{}}
	fields := map[string]*string{
		"class": &s.Class, "ip": &s.LoadBalancerIP, "policy": &s.ExternalTrafficPolicy, "in": &s.Namespace, "type": &s.Type,
	}
	for word := range strings.FieldsSeq(words) {
		switch key, value, _ := strings.Cut(word, "="); {
		case fields[key] != nil:
			*fields[key] = value
		case key == "external":
			s.ExternalIPs = []string{value}
		case key == "pods":
			s.Selector = map[string]string{"app": value}
		default:
			s.Annotations[key] = value
		}
	}
	return s
}

// cluster takes one manifest, or "k3s", and the other Services.
func cluster(t *testing.T, sign string, others ...string) *Cluster {
	var objects []*manifest.Object
	if strings.HasPrefix(sign, "{") {
		file, err := yamledit.Parse("pool.yaml", []byte(sign))
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, manifest.New(file.Docs()[0], file.Docs()[0]))
	}
	return NewCluster(Signs{
		K3s: sign == "k3s",
		Objects: func(kind string, _ ...string) []*manifest.Object {
			return slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool { return o.Kind != kind })
		},
		Services: func(...string) (all []Service) {
			for _, words := range others {
				all = append(all, service(words))
			}
			return all
		},
	})
}

func TestAddress(t *testing.T) {
	for _, c := range []struct {
		sign, other, service, balancer string
		ips                            IPs
		scope                          Scope
	}{
		{service: ""},
		{service: "ip=203.0.113.9", ips: "203.0.113.9", scope: Public},
		{service: "type=ClusterIP external=192.168.1.2", ips: "192.168.1.2", scope: Private},
		{service: "metallb.universe.tf/loadBalancerIPs=10.0.0.1,2001:DB8::1", balancer: metalLB, ips: "10.0.0.1,2001:db8::1", scope: Public},
		{service: "lbipam.cilium.io/ips=${IP}", balancer: cilium},
		{service: "class=tailscale", sign: metalPool, balancer: "Tailscale", scope: Private},
		{service: "", other: "class=tailscale"},
		{service: "", sign: metalPool, balancer: metalLB, scope: Private},
		{service: "", sign: vipPool, balancer: kubeVIP, scope: Private},
		{service: "", sign: "k3s", balancer: serviceLB},
		{service: "", sign: "k3s", other: "kube-vip.io/loadbalancerIPs=10.0.0.1", balancer: kubeVIP},
		{service: aws + "type=external", balancer: "AWS", scope: Private},
		{service: "class=service.k8s.aws/nlb " + aws + "scheme=internet-facing", balancer: "AWS", scope: Public},
		{service: "class=eks.amazonaws.com/nlb", balancer: "EKS Auto Mode"},
		{service: aws + "type=nlb " + aws + "scheme=internal", balancer: awsLegacy, scope: Public},
		{service: aws + "internal=0.0.0.0/0", balancer: awsLegacy, scope: Private},
		{service: "networking.gke.io/load-balancer-type=Internal", balancer: google, scope: Private},
		{service: "", other: "networking.gke.io/load-balancer-type=Internal", balancer: google, scope: Public},
		{service: "", other: beta + "azure-load-balancer-internal=true", balancer: "Azure", scope: Public},
		{service: beta + "oci-load-balancer-internal=true", balancer: "Oracle Cloud", scope: Private},
		{service: hetzner + "disable-public-network=true", balancer: "Hetzner", scope: Private},
	} {
		got := cluster(t, c.sign, c.other).Of(service(c.service))
		if got.Balancer.Name != c.balancer || got.IPs != c.ips || got.Scope != c.scope {
			t.Errorf("%+v: got %q, %q, %q", c, got.Balancer.Name, got.IPs, got.Scope)
		}
	}
}

func TestNeighbours(t *testing.T) {
	const key = "metallb.io/allow-shared-ip=lan "
	for _, c := range []struct {
		sign, a, b string
		share      bool
	}{
		{a: "pods=a", b: "pods=b"},
		{a: "pods=a", b: "pods=b", sign: "k3s", share: true},
		{a: "pods=a", b: "class=tailscale", sign: "k3s"},
		{a: "pods=a", b: "type=NodePort", sign: "k3s"},
		{a: "ip=10.0.0.1", b: "kube-vip.io/loadbalancerIPs=10.0.0.1", share: true},
		{a: "ip=10.0.0.1", b: "type=ClusterIP external=10.0.0.1", share: true},
		{a: "lbipam.cilium.io/ips=${IP}", b: "io.cilium/lb-ipam-ips=${IP}", share: true},
		{a: key, b: key + "ip=10.0.0.1", share: true},
		{a: key + "ip=10.0.0.2", b: key + "ip=10.0.0.1"},
	} {
		if got := cluster(t, c.sign, c.a, c.b).Neighbours(service(c.a)); (len(got) == 1) != c.share {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestRequest(t *testing.T) {
	const (
		ip       = "10.0.0.11"
		byMetal  = "metallb.io/loadBalancerIPs=" + ip + " "
		metalKey = "metallb.io/allow-shared-ip=lan "
		byCilium = "lbipam.cilium.io/ips=" + ip + " lbipam.cilium.io/sharing-key=lan "
		anyone   = "lbipam.cilium.io/sharing-cross-namespace=* "
	)
	for _, c := range []struct{ sign, other, given, ip, want, refusal string }{
		{ip: ip, want: "ip=" + ip},
		{sign: metalPool},
		{sign: metalPool, ip: ip, want: byMetal + "metallb.io/allow-shared-ip=portctl-" + ip},
		{
			sign: metalPool, other: "metallb.universe.tf/loadBalancerIPs=10.0.0.12", ip: ip,
			want: "metallb.universe.tf/loadBalancerIPs=" + ip + " metallb.universe.tf/allow-shared-ip=portctl-" + ip,
		},
		{sign: vipPool, other: "ip=" + ip, ip: ip, want: "ip=" + ip},
		{sign: metalPool, ip: "10.0.0.21", refusal: "is in no pool of MetalLB"},
		{sign: strings.Replace(metalPool, "spec: {", "spec: {autoAssign: false, ", 1), refusal: "no pool of MetalLB would give"},
		{sign: strings.Replace(metalPool, "spec: {", "spec: {serviceAllocation: {namespaces: [x]}, ", 1), ip: ip, refusal: "does not serve"},
		{other: byMetal + metalKey + "in=db", ip: ip, want: byMetal + metalKey},
		{other: byMetal, ip: ip, refusal: "no sharing key"},
		{other: byMetal + metalKey + "policy=Local pods=b", ip: ip, refusal: "Local and other pods"},
		{other: byMetal + metalKey + "policy=Local pods=a", ip: ip, want: byMetal + metalKey + "policy=Local"},
		{sign: ciliumPool, other: byCilium + anyone + "in=db", ip: ip, want: byCilium + anyone},
		{sign: ciliumPool, other: byCilium + "in=db", ip: ip, refusal: "does not admit the namespace apps"},
		{sign: "k3s", ip: ip, refusal: "cannot be asked"},
		{other: "class=tailscale", want: "class=tailscale"},
		{other: "class=tailscale", sign: ciliumPool},
		{other: beta + "azure-load-balancer-internal=true", want: beta + "azure-load-balancer-internal=true"},
		{other: "class=service.k8s.aws/nlb", given: aws + "scheme=internal", want: "class=service.k8s.aws/nlb " + aws + "scheme=internal"},
	} {
		var others []string
		if c.other != "" {
			others = append(others, c.other)
		}
		got, err := cluster(t, c.sign, others...).Request(service("pods=a "+c.given), c.ip, nil)
		want := service(c.want)
		switch {
		case err != nil || c.refusal != "":
			if err == nil || c.refusal == "" || !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%+v: got the error %v", c, err)
			}
		case !maps.Equal(got.Annotations, want.Annotations), got.Class != want.Class, got.LoadBalancerIP != want.LoadBalancerIP,
			got.policy() != want.policy():
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestRequestTakesThePoolsLabels(t *testing.T) {
	pool := strings.Replace(ciliumPool, "spec: {", "spec: {serviceSelector: {matchLabels: {net: lan}}, ", 1)
	got, err := cluster(t, pool).Request(service(""), "10.0.0.11", nil)
	if err != nil || got.Labels["net"] != "lan" {
		t.Errorf("got %+v and %v", got, err)
	}
}
