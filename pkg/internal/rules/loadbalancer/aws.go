package loadbalancer

import (
	"cmp"
	"fmt"
	"strings"

	"portctl/pkg/internal/ports"
)

const (
	awsListeners = 50

	awsType       = awsPrefix + "type"
	awsTargetType = awsPrefix + "nlb-target-type"
	awsPairs      = awsPrefix + "enable-tcp-udp-listener"
	awsProxy      = awsPrefix + "proxy-protocol"
	awsProxyPorts = awsPrefix + "proxy-protocol-per-target-group"
	awsAttributes = awsPrefix + "target-group-attributes"
	awsHealth     = awsPrefix + "healthcheck-"

	instanceTargets = "instance"
	ipTargets       = "ip"
)

func (b Balancer) isAWS() bool { return b.Kind == AWSNLB || b.Kind == AWSLegacy }

func (b Balancer) isNLB(svc Service) bool {
	return b.Kind == AWSNLB || b.Kind == AWSLegacy && svc.Annotations[awsType] == "nlb"
}

// awsTargets says whether an NLB sends to node ports or straight to pods.
func awsTargets(svc Service) string {
	if svc.Annotations[awsType] == "nlb-ip" || svc.Annotations[awsTargetType] == ipTargets {
		return ipTargets
	}
	return instanceTargets
}

// PairNeeds returns what TCP and UDP on one number call for: the annotations that are not yet in
// effect, and whether both must be pinned to one node port.
func (b Balancer) PairNeeds(svc Service) (annotations map[string]string, sharedNodePort bool) {
	if b.Kind != AWSNLB || svc.UDPAnnotations != nil {
		return nil, false
	}
	if on, _ := svc.flag(awsPairs); !on {
		annotations = map[string]string{awsPairs: "true"}
	}
	return annotations, true
}

// checkPairs errs where UDP is sure to be lost, and warns where that depends on the cluster.
func (b Balancer) checkPairs(svc Service, serving []Port) []Issue {
	if b.Kind != AWSNLB {
		return nil
	}
	var issues []Issue
	on, set := svc.flag(awsPairs)
	for i, udp := range serving {
		if !completesPair(serving, i) {
			continue
		}
		if !on {
			issues = append(issues, pairAnnotationIssue(udp.Key, set))
		}
		if tcp := serving[i-1]; awsTargets(svc) == instanceTargets && (tcp.NodePort != udp.NodePort || tcp.NodePort == 0) {
			issues = append(issues, pairNodePortIssue(tcp, udp))
		}
	}
	return issues
}

func pairAnnotationIssue(udp ports.Key, turnedOff bool) Issue {
	why := "unless the controller runs with the feature gate EnableTCPUDPListener"
	if turnedOff {
		why = "because the Service turns TCP_UDP listeners off"
	}
	return Issue{
		Rule: rulePairAnnotation, Error: turnedOff, Key: udp,
		Message: fmt.Sprintf("the NLB silently drops %s beside TCP on the same number, %s", thePorts, why),
		Hint:    fmt.Sprintf(`annotate the Service with %s: "true" (controller v2.13.0 or later)`, awsPairs),
	}
}

func pairNodePortIssue(tcp, udp Port) Issue {
	issue := Issue{
		Rule: rulePairNodePort, Key: udp.Key,
		Message: fmt.Sprintf("the NLB sends %s to the node port of %s, and the two are not pinned to the same one", udp.Key, tcp.Key),
		Hint:    "pin both to one node port",
	}
	if pin := cmp.Or(tcp.NodePort, udp.NodePort); pin != 0 {
		issue.Error = tcp.NodePort != 0 && udp.NodePort != 0
		issue.Hint = fmt.Sprintf("pin both to node port %d", pin)
	}
	return issue
}

func (b Balancer) checkUDPHealth(svc Service, serving []Port) []Issue {
	if b.Kind != AWSNLB || awsHealthCheck(svc).Target != onTrafficPort {
		return nil
	}
	// For instance targets the controller turns a Service port's name into its node port.
	port := "http"
	if awsTargets(svc) == ipTargets {
		port = "80"
	}
	var issues []Issue
	for i, p := range serving {
		if p.Protocol == ports.UDP && !completesPair(serving, i) {
			issues = append(issues, Issue{
				Rule: ruleUDPHealthCheck, Key: p.Key,
				Message: fmt.Sprintf("the NLB checks the targets of %s over TCP on the same port, so they all count as unhealthy", thePorts),
				Hint:    fmt.Sprintf("point the check at a TCP port: annotate the Service with %sport: %q", awsHealth, port),
			})
		}
	}
	return issues
}

func awsHealthCheck(svc Service) *HealthCheck {
	check := trafficPortCheck()
	if awsTargets(svc) == instanceTargets && svc.localTraffic() {
		check = localCheck(svc)
	}
	if port := svc.Annotations[awsHealth+"port"]; port != "" {
		check.Target, check.Port = port, 0
		if number, ok := ports.AsPort(port); ok {
			check.Target, check.Port = onFixedPort, number
		}
	}
	check.Protocol = cmp.Or(strings.ToUpper(svc.Annotations[awsHealth+"protocol"]), check.Protocol)
	if check.Path = cmp.Or(svc.Annotations[awsHealth+"path"], check.Path, "/"); check.Protocol == "TCP" {
		check.Path = ""
	}
	return check
}
