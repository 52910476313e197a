package cli

import (
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/history"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
)

// splitPool returns the changes apart from those of the pool, and one sentence for those, or "".
func splitPool(changes []history.Change) (rest []history.Change, sentence string) {
	numbers := map[history.Kind][]ports.Port{}
	for _, c := range changes {
		if c.Status == inventory.Opened {
			numbers[c.Kind] = append(numbers[c.Kind], c.Port.Port)
		} else {
			rest = append(rest, c)
		}
	}
	var parts []string
	for kind, verb := range map[history.Kind]string{history.Opened: "gains", history.Closed: "loses"} {
		if len(numbers[kind]) > 0 {
			slices.Sort(numbers[kind])
			parts = append(parts, fmt.Sprintf("%s %s", verb, shorten(ports.Join(slices.Compact(numbers[kind])).String(), 200)))
		}
	}
	if parts == nil {
		return rest, ""
	}
	slices.Sort(parts)
	return rest, "The pool " + strings.Join(parts, " and ") + "; no traffic flows on those."
}
