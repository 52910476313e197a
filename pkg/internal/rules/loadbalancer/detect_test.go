package loadbalancer

import (
	"maps"
	"strings"
	"testing"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
)

// service builds a LoadBalancer Service with ports 80 and 443 from words: "tcp/22" or "udp/7-9" adds
// ports, "tcp/22:30022" pins one, "type=", "class=" and "policy=" set fields, and any other
// "name=value" is an annotation.
func service(t *testing.T, words string) Service {
	t.Helper()
	svc := Service{Type: typeLoadBalancer, Annotations: map[string]string{}}
	for _, p := range []ports.Port{80, 443} {
		svc.Ports = append(svc.Ports, Port{Key: ports.Key{Protocol: ports.TCP, Port: p}, Status: StatusHTTP})
	}
	fields := map[string]*string{"type": &svc.Type, "class": &svc.Class, "policy": &svc.ExternalTrafficPolicy}
	for word := range strings.FieldsSeq(words) {
		if name, value, ok := strings.Cut(word, "="); ok && fields[name] != nil {
			*fields[name] = value
		} else if name == "sources" {
			svc.SourceRanges = strings.Split(value, ",")
		} else if ok {
			svc.Annotations[name] = value
		} else {
			svc.Ports = append(svc.Ports, portsOf(t, word)...)
		}
	}
	return svc
}

func portsOf(t *testing.T, word string) (list []Port) {
	t.Helper()
	protocol, rest, _ := strings.Cut(word, "/")
	numbers, pin, _ := strings.Cut(rest, ":")
	r, err := ports.ParseRange(numbers)
	if err != nil {
		t.Fatal(err)
	}
	for p := range r.All() {
		if protocol == StatusOpen || protocol == StatusReserved {
			for _, key := range p.Keys() {
				list = append(list, Port{Key: key, NodePort: p, Status: protocol})
			}
			continue
		}
		nodePort, _ := ports.AsPort(pin)
		key := ports.Key{Protocol: ports.Protocol(protocol), Port: p}
		list = append(list, Port{Key: key, NodePort: nodePort, Status: "mapped", AcceptsProxy: pin == "PROXY"})
	}
	return list
}

const (
	aws      = " service.beta.kubernetes.io/aws-load-balancer-"
	nlb      = " class=service.k8s.aws/nlb "
	pairsOn  = aws + "enable-tcp-udp-listener=true "
	pairsOff = aws + "enable-tcp-udp-listener=false "
	internal = " networking.gke.io/load-balancer-type=Internal "
	external = " cloud.google.com/l4-rbs=enabled "
	azure    = " service.beta.kubernetes.io/azure-load-balancer-internal=true "
	ocean    = " service.beta.kubernetes.io/do-loadbalancer-name=a "
	hetzner  = " load-balancer.hetzner.cloud/location=fsn1 "
)

func TestDetect(t *testing.T) {
	for words, want := range map[string]Balancer{
		"":                                       {Kind: None},
		"external-dns.alpha.kubernetes.io/ttl=1": {Kind: None},
		nlb + "type=NodePort":                    {Kind: None},
		nlb + aws + "type=nlb":                   {Kind: AWSNLB},
		"class=eks.amazonaws.com/nlb":            {Kind: AWSNLB},
		aws + "type=external" + aws + "nlb-target-type=ip": {Kind: AWSNLB},
		aws + "type=nlb-ip":                            {Kind: AWSNLB},
		aws + "type=nlb":                               {Kind: AWSLegacy, Guessed: true},
		aws + "scheme=internal":                        {Kind: AWSLegacy, Guessed: true},
		internal + external:                            {Kind: GCEInternal},
		"cloud.google.com/load-balancer-type=internal": {Kind: GCEInternal},
		external: {Kind: GCEExternal},
		internal + "class=networking.gke.io/l4-regional-external": {Kind: GCEExternal},
		"class=networking.gke.io/l4-regional-internal-legacy":     {Kind: GCEInternal},
		azure:                                    {Kind: Azure},
		ocean:                                    {Kind: DigitalOcean},
		hetzner:                                  {Kind: Hetzner},
		azure + hetzner:                          {Kind: Azure, Guessed: true},
		"metallb.universe.tf/address-pool=a":     {Kind: MetalLB},
		"metallb.io/address-pool=a class=mine":   {Kind: MetalLB},
		hetzner + "class=io.cilium/l2-announcer": {Kind: None},
	} {
		if got := Detect("", service(t, words)); got != want {
			t.Errorf("%q: got %v, want %v", words, got, want)
		}
	}
	if got := Detect(AWSLegacy, service(t, nlb+"type=NodePort")); got != (Balancer{Kind: AWSLegacy}) {
		t.Errorf("a kind that is set became %v", got)
	}
}

func TestParseKind(t *testing.T) {
	for _, kind := range Kinds() {
		if got, err := ParseKind(strings.ToUpper(string(kind))); got != kind || err != nil {
			t.Errorf("%s: got %q, %v", kind, got, err)
		}
	}
	_, err := ParseKind("aws")
	if e := fault.From(err); e.Kind != fault.Usage || !strings.Contains(e.Hint, "aws-nlb") {
		t.Errorf("got %#v", e)
	}
}

func TestRefuses(t *testing.T) {
	for p, want := range map[ports.Port]bool{50052: false, 50053: true, 50055: true, 50056: false} {
		if (Balancer{Kind: DigitalOcean}).Refuses(p) != want || (Balancer{Kind: Azure}).Refuses(p) {
			t.Errorf("%d: want refused by DigitalOcean %v, and not by Azure", p, want)
		}
	}
}

func TestPairNeeds(t *testing.T) {
	annotation := map[string]string{"service.beta.kubernetes.io/aws-load-balancer-enable-tcp-udp-listener": "true"}
	for _, c := range []struct {
		words       string
		annotations map[string]string
		shared      bool
	}{{nlb, annotation, true}, {nlb + pairsOff, annotation, true}, {nlb + pairsOn, nil, true}, {azure, nil, false}} {
		svc := service(t, c.words)
		if annotations, shared := Detect("", svc).PairNeeds(svc); !maps.Equal(annotations, c.annotations) || shared != c.shared {
			t.Errorf("%q: got %v, %v", c.words, annotations, shared)
		}
	}
}
