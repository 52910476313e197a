package loadbalancer

import (
	"strings"

	"portctl/pkg/internal/ports"
)

// thePorts stands in a message for all the ports that have the same issue, until fold names them.
const thePorts = "\x00"

// fold makes one issue of those that differ only in their port.
func fold(issues []Issue) []Issue {
	var folded []Issue
	affected := map[Issue][]Port{}
	cause := func(issue Issue) Issue {
		issue.Key = ports.Key{}
		return issue
	}
	for _, issue := range issues {
		if affected[cause(issue)] == nil {
			folded = append(folded, issue)
		}
		affected[cause(issue)] = append(affected[cause(issue)], Port{Key: issue.Key})
	}
	for i, issue := range folded {
		folded[i].Message = strings.ReplaceAll(issue.Message, thePorts, namePorts(affected[cause(issue)]))
	}
	return folded
}

// namePorts writes ports as in "tcp 22,7000-7009 and udp 53".
func namePorts(list []Port) string {
	var parts []string
	for _, protocol := range ports.Protocols() {
		if own := numbers(list, protocol); len(own) > 0 {
			parts = append(parts, string(protocol)+" "+ports.Join(own).String())
		}
	}
	return strings.Join(parts, " and ")
}
