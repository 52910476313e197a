package loadbalancer

import (
	"strings"

	"portctl/pkg/internal/ports"
)

const (
	betaPrefix    = "service.beta.kubernetes.io/"
	awsPrefix     = betaPrefix + "aws-load-balancer-"
	azurePrefix   = betaPrefix + "azure-"
	doPrefix      = betaPrefix + "do-loadbalancer-"
	hetznerPrefix = "load-balancer.hetzner.cloud/"
	gkePrefix     = "networking.gke.io/"
	googlePrefix  = "cloud.google.com/"
	metalPrefix   = "metallb.io/"
	oldMetal      = "metallb.universe.tf/"
)

// Balancer is the load balancer in front of a Service.
type Balancer struct {
	Kind Kind
	// Guessed says that the Service does not settle the kind, so its limits only warn.
	Guessed bool
	// declined says that the user has set the kind None.
	declined bool
}

// Detect returns the kind that is set, or else the one that the Service's class and annotations name.
func Detect(set Kind, svc Service) Balancer {
	switch {
	case set != "":
		return Balancer{Kind: set, declined: set == None}
	case svc.Type != typeLoadBalancer:
		return Balancer{Kind: None}
	case svc.Class != "":
		return Balancer{Kind: byClass(svc)}
	}
	named := byAnnotations(svc)
	if len(named) == 0 {
		return Balancer{Kind: None}
	}
	// The AWS Load Balancer Controller's webhook claims new Services without a trace in git.
	return Balancer{Kind: named[0], Guessed: len(named) > 1 || named[0] == AWSLegacy}
}

// byClass goes by the class alone, as a cloud's controller leaves a class that is not its own.
func byClass(svc Service) Kind {
	switch class := svc.Class; {
	case class == "service.k8s.aws/nlb", class == "eks.amazonaws.com/nlb":
		return AWSNLB
	case strings.HasPrefix(class, gkePrefix+"l4-regional-internal"):
		return GCEInternal
	case strings.HasPrefix(class, gkePrefix+"l4-regional-external"):
		return GCEExternal
	case strings.Contains(class, "metallb"), svc.annotated(metalPrefix, oldMetal):
		return MetalLB // It takes any class that it is started with.
	}
	return None
}

func byAnnotations(svc Service) []Kind {
	var named []Kind
	name := func(kind Kind, found bool) {
		if found {
			named = append(named, kind)
		}
	}
	// The legacy provider leaves these two types to the controller.
	controller := svc.Annotations[awsType] == "external" || svc.Annotations[awsType] == "nlb-ip"
	name(AWSNLB, controller)
	name(AWSLegacy, !controller && svc.annotated(awsPrefix))

	internal := strings.EqualFold(svc.Annotations[gkePrefix+"load-balancer-type"], "internal") ||
		strings.EqualFold(svc.Annotations[googlePrefix+"load-balancer-type"], "internal")
	name(GCEInternal, internal)
	name(GCEExternal, !internal && svc.annotated(gkePrefix, googlePrefix))

	name(Azure, svc.annotated(azurePrefix))
	name(DigitalOcean, svc.annotated(doPrefix))
	name(Hetzner, svc.annotated(hetznerPrefix))
	name(MetalLB, svc.annotated(metalPrefix, oldMetal))
	return named
}

// Refuses reports whether the provider keeps the port for itself.
func (b Balancer) Refuses(p ports.Port) bool {
	return b.Kind == DigitalOcean && doOwnPorts().Contains(p)
}

func doOwnPorts() ports.Range { return ports.Range{First: 50053, Last: 50055} }

// Marks returns the starts of the annotations by which Detect knows a kind.
func Marks() []string {
	return []string{awsPrefix, gkePrefix, googlePrefix, azurePrefix, doPrefix, hetznerPrefix, metalPrefix, oldMetal}
}
