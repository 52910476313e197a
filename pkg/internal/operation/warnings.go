package operation

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
)

// onePerCause joins the findings that differ only in their port.
func onePerCause(findings []rules.Finding) []rules.Finding {
	type cause struct{ rule, severity, text string }
	var kept []rules.Finding
	first, more := map[cause]int{}, map[int][]ports.Port{}
	for _, f := range findings {
		c := cause{f.Rule, string(f.Severity), strings.Map(func(r rune) rune {
			if unicode.IsDigit(r) {
				return -1
			}
			return r
		}, strings.ReplaceAll(f.Message+f.Hint, "udp", "tcp"))}
		if i, seen := first[c]; !seen || f.Port == 0 {
			first[c], kept = len(kept), append(kept, f)
		} else if f.Port != kept[i].Port {
			more[i] = append(more[i], f.Port)
		}
	}
	for i, numbers := range more {
		kept[i].Message += fmt.Sprintf(" (the same goes for %s)", ports.Join(numbers))
	}
	return kept
}

// refuseOrWarn refuses the findings that are not allowed, and keeps the others as warnings.
func (c *change) refuseOrWarn(findings []rules.Finding) error {
	var refused []rules.Finding
	for _, f := range onePerCause(findings) {
		if place, ok := c.asked[f.Port]; ok {
			f.Message += " (asked for at " + place + ")"
		}
		if (f.Severity == rules.Error || c.Strict) && !slices.Contains(c.Allow, f.Rule) {
			refused = append(refused, f)
		} else {
			f.Severity = rules.Warning
			c.result.Warnings = append(c.result.Warnings, f)
		}
	}
	if len(refused) == 0 {
		return nil
	}
	slices.SortStableFunc(refused, func(a, b rules.Finding) int { return strings.Compare(string(a.Severity), string(b.Severity)) })
	first := refused[0]
	err := fault.New(fault.Refused, "%s [%s]", first.Message, first.Rule).At(first.File, first.Line).WithHint("%s", first.Hint)
	if first.Severity == rules.Warning {
		err.Hint += "; --strict refuses warnings, and --allow " + first.Rule + " lets this one pass"
	}
	for _, f := range refused[1:] {
		err.Details = append(err.Details, f.String())
	}
	return err
}

// warnOfGuessedRange says so when a draw records a node port range that only the pins in the files suggest.
func (c *change) warnOfGuessedRange() {
	recorded, usual := c.Ledger().Settings.NodePortRange, ports.DefaultNodePorts()
	if !c.base.Ledger().Settings.NodePortRange.IsZero() || recorded.IsZero() || recorded == usual {
		return
	}
	stray := slices.DeleteFunc(c.base.In().NodePortsInUse(), usual.Contains)
	report := ingress.Report{At: c.In().Position}
	report.Add(rules.NodePortRange, rules.Warning, c.In().Service.At, "", "recorded the node port range %s, only because these pins are outside the usual %s: %s", recorded, usual, ports.Join(stray)).
		WithHint("record the API server's real range, as with `portctl init --node-port-range %s`", usual)
	c.result.Warnings = append(c.result.Warnings, report.Findings...)
}
