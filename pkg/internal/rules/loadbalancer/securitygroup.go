package loadbalancer

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// awsRuleQuota is the default for the inbound rules of one security group and IP family.
	awsRuleQuota = 60

	awsOwnGroups   = awsPrefix + "security-groups"
	awsPrefixLists = awsPrefix + "security-group-prefix-lists"
)

// SecurityGroup is the inbound rules that AWS makes: one for each port and source.
type SecurityGroup struct {
	// Rules is the count in the IP family that has more. A prefix list counts as one, which is its least.
	Rules int `json:"rules"`
	Quota int `json:"quota"`

	ports, sources int
}

// securityGroup returns nil where AWS makes no rules from the ports.
func (b Balancer) securityGroup(svc Service, serving []Port) *SecurityGroup {
	if !slices.ContainsFunc(b.readers(svc), Balancer.isAWS) || svc.Annotations[awsOwnGroups] != "" {
		return nil
	}
	var v4, v6 int
	for _, source := range slices.Compact(slices.Sorted(slices.Values(svc.SourceRanges))) {
		if strings.Contains(source, ":") {
			v6++
		} else {
			v4++
		}
	}
	sources := max(1, max(v4, v6)+len(svc.list(awsPrefixLists)))
	return &SecurityGroup{Rules: len(serving) * sources, Quota: awsRuleQuota, ports: len(serving), sources: sources}
}

func (b Balancer) checkSecurityGroup(svc Service, serving []Port) []Issue {
	group := b.securityGroup(svc, serving)
	if group == nil || group.Rules <= group.Quota {
		return nil
	}
	sources, atLeast := fmt.Sprintf("%d source ranges", group.sources), ""
	if group.sources == 1 {
		sources = "one source range"
	}
	if svc.Annotations[awsPrefixLists] != "" {
		atLeast = "at least "
	}
	return []Issue{{
		Rule: ruleSecurityGroup,
		Message: fmt.Sprintf("%d ports and %s need %s%d security group rules, and AWS's default quota is %d",
			group.ports, sources, atLeast, group.Rules, group.Quota),
		Hint: "have AWS raise the quota of inbound rules per security group, join source ranges, or name a group of your own in " + awsOwnGroups,
	}}
}
