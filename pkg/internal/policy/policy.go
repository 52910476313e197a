// Package policy holds ports against the rules that a repo sets for itself, which are CEL expressions over one row.
package policy

import (
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// Rule is the name under which the policy's findings are reported.
const Rule = "policy"

// maxCost bounds the work of one expression on one row, in CEL's units of about one operation each.
const maxCost = 100_000

// Policy is a set of compiled rules.
type Policy struct {
	env   *cel.Env
	rules []rule
}

type rule struct {
	name, message string
	// at is where the expression is written.
	at   fault.Position
	deny cel.Program
}

// Load returns the repo's policy, or nil where it has none.
func Load(files *repofiles.Files) (*Policy, error) {
	for _, misnamed := range []string{inventory.PolicyFile + ".yaml", inventory.PolicyFile + ".yml"} {
		if files.Has(misnamed) {
			return nil, fault.New(fault.BadFile, "a policy's file has no extension, or a deployer would apply it").
				At(misnamed, 0).WithHint("run `git mv %s %s`", misnamed, inventory.PolicyFile)
		}
	}
	data, err := files.Read(inventory.PolicyFile)
	if err != nil || !files.Has(inventory.PolicyFile) {
		return nil, err
	}
	return Parse(inventory.PolicyFile, data)
}

// Parse compiles a policy. The name is for errors.
func Parse(name string, data []byte) (*Policy, error) {
	file, err := yamledit.Parse(name, data)
	if err != nil {
		return nil, err
	}
	// An empty file is more often a failed command's output than a wish for no rules.
	docs := file.Docs()
	if len(docs) != 1 || docs[0].Get("rules").Kind() != yamledit.List {
		return nil, fault.New(fault.BadFile, "a policy is one YAML document with a list of rules").At(name, 0).
			WithHint("start it with `rules:`, or write `rules: []` for none")
	}
	if err := onlyKeys(docs[0], "rules"); err != nil {
		return nil, err
	}
	p := &Policy{}
	options := append(declarations(), ext.Strings(), ext.Network(), cel.ASTValidators(
		cel.ValidateDurationLiterals(), cel.ValidateRegexLiterals(), cel.ValidateHomogeneousAggregateLiterals()))
	if p.env, err = cel.NewEnv(options...); err != nil {
		return nil, err
	}
	for _, item := range docs[0].Get("rules").Items() {
		if err := p.add(item); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// onlyKeys refuses a key that is misspelt or repeated, since the rule that it holds would be lost.
func onlyKeys(n *yamledit.Node, keys ...string) error {
	left := map[string]bool{}
	for _, key := range keys {
		left[key] = true
	}
	for _, e := range n.Entries() {
		if !left[e.Key.Text()] {
			return fault.New(fault.BadFile, "the key %q is unknown or repeated", e.Key.Text()).In(e.Key.Position()).
				WithHint("the keys here are: %s", strings.Join(keys, ", "))
		}
		delete(left, e.Key.Text())
	}
	return nil
}

func (p *Policy) add(item *yamledit.Node) error {
	if err := onlyKeys(item, "name", "deny", "message"); err != nil {
		return err
	}
	r := rule{name: item.Get("name").Text(), message: strings.Join(strings.Fields(item.Get("message").Text()), " ")}
	if r.name == "" || item.Get("deny").Text() == "" {
		return fault.New(fault.BadFile, "a rule needs a name, and an expression in deny").In(item.Position()).
			WithHint(`write it as {name: no-telnet, deny: "port == 23"}; quote an expression that starts with ! or [`)
	}
	r.at = item.Get("deny").Position()
	for _, earlier := range p.rules {
		if earlier.name == r.name {
			return r.broken("the rule at line " + strconv.Itoa(earlier.at.Line) + " has the same name").
				WithHint("rename one of them")
		}
	}
	checked, issues := p.env.Compile(item.Get("deny").Text())
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return r.broken(strings.TrimSuffix(first.Message, " (in container '')")).
			WithHint("correct the expression; its variables are %s", strings.Join(variableNames(), ", "))
	}
	if !checked.OutputType().IsExactType(cel.BoolType) {
		return r.broken("its expression is of type " + checked.OutputType().String() + ", not bool").
			WithHint("write a condition, such as port == 23")
	}
	var err error
	r.deny, err = p.env.Program(checked, cel.CostLimit(maxCost), cel.EvalOptions(cel.OptPartialEval))
	if err != nil {
		return r.broken(err.Error()).WithHint("correct the expression")
	}
	p.rules = append(p.rules, r)
	return nil
}

func (r rule) broken(why string) *fault.Error {
	return fault.New(fault.BadFile, "the policy's rule %s is broken: %s", r.name, why).In(r.at)
}
