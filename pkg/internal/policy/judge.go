package policy

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"cel.dev/cel-go/common/types"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
)

// Judge returns an error finding for each rule that denies a row. Numbers of the pool expose nothing, and have none.
func (p *Policy) Judge(rows []inventory.Port, now time.Time) ([]ingress.Finding, error) {
	var found []ingress.Finding
	for _, row := range rows {
		if row.Status == inventory.Opened {
			continue
		}
		v := variablesOf(row, now)
		for _, r := range p.rules {
			denied, err := p.denies(r, v)
			if err != nil {
				return nil, r.broken(fmt.Sprintf("for %s: %v", describe(row), err)).
					WithHint("make the expression simpler, and let it hold for empty texts and lists too")
			}
			if denied {
				found = append(found, r.finding(row))
			}
		}
	}
	return found, nil
}

// denies reports whether the rule holds, whatever the missing variables turn out to be.
func (p *Policy) denies(r rule, v variables) (bool, error) {
	known, err := p.env.PartialVars(map[string]any(v))
	if err != nil {
		return false, err
	}
	result, _, err := r.deny.Eval(known)
	return result == types.True, err
}

func (r rule) finding(row inventory.Port) ingress.Finding {
	f := ingress.Finding{
		Rule: Rule, Severity: ingress.Error, File: row.File, Line: cmp.Or(row.Line, 1), Port: row.Port,
		Message: fmt.Sprintf("the rule %s denies %s", r.name, describe(row)),
		Hint:    cmp.Or(r.message, "see the rule at "+r.at.String()),
	}
	if f.File == "" {
		f.File, f.Line = r.at.File, r.at.Line
	}
	return f
}

func describe(row inventory.Port) string {
	words := []string{cmp.Or(string(row.Protocol), "port"), row.Port.String()}
	for _, part := range [][2]string{{"for", row.SNI}, {"to", row.Target}, {"in cluster", row.Cluster}} {
		if part[1] != "" {
			words = append(words, part[0], part[1])
		}
	}
	return strings.Join(words, " ")
}

// Unjudged returns a warning for each thing that may expose ports which the rules could not see.
func (p *Policy) Unjudged(unread []manifest.Unread) []ingress.Finding {
	if len(p.rules) == 0 {
		return nil
	}
	var found []ingress.Finding
	for _, u := range unread {
		found = append(found, ingress.Finding{
			Rule: Rule, Severity: ingress.Warning, File: u.File, Line: cmp.Or(u.Line, 1),
			Message: "the policy could not judge the ports here: " + u.Reason,
			Hint:    "review them by hand; --allow policy hides this warning, and no denial",
		})
	}
	return found
}

// Filter tells a draw which numbers to pass over. A nil one denies none.
type Filter struct {
	policy *Policy
	trials []trial
	denial *ingress.Finding
}

// trial is one rule on one row, whose number varies.
type trial struct {
	rule rule
	row  inventory.Port
	v    variables
}

// Filter returns the filter for rows that lack only their number. It leaves out a rule that would deny any number,
// so that the write is refused for that rule and not for a lack of numbers.
func (p *Policy) Filter(rows []inventory.Port, now time.Time) *Filter {
	f := &Filter{policy: p}
	for _, row := range rows {
		v := variablesOf(row, now)
		if row.Status == inventory.Reserved {
			v["owner"] = row.Owner // who reserves without a name most likely maps without one
		}
		delete(v, "port")
		for _, r := range p.rules {
			if always, err := p.denies(r, v); !always && err == nil {
				f.trials = append(f.trials, trial{r, row, v})
			}
		}
	}
	return f
}

// Denies reports a number that some rule denies. A rule that fails is left for Judge to report.
func (f *Filter) Denies(number ports.Port) bool {
	if f == nil {
		return false
	}
	for _, t := range f.trials {
		t.row.Port, t.v["port"] = number, int(number)
		if denied, _ := f.policy.denies(t.rule, t.v); denied {
			if f.denial == nil {
				f.denial = new(t.rule.finding(t.row))
			}
			return true
		}
	}
	return false
}

// FirstDenial returns why the first denied number was, or nil while none was.
func (f *Filter) FirstDenial() *ingress.Finding {
	if f == nil {
		return nil
	}
	return f.denial
}
