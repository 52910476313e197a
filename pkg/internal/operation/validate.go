package operation

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
)

// Validate refuses a request that is wrong whatever the files hold. It is the one such check, for the
// command line, the server and the records of proposals.
func (r Request) Validate() error {
	return cmp.Or(r.Verb.validate(r.Guards), r.Guards.Validate(), r.Service.validate())
}

// Validate is that of a Request, for a write that has no verb.
func (g Guards) Validate() error {
	if prefix := orElse(g.SubjectPrefix, ""); !isPrintable(prefix) || len(prefix) > 100 {
		return usage("--subject-prefix is not one short line of text").WithHint("give up to 100 bytes, such as 'chore(ingress): '")
	}
	for _, rule := range g.Allow {
		if !slices.Contains(rules.Names(), rule) {
			return usage("there is no rule %q", rule).WithHint("give the name that stands in brackets at the end of a refusal or a warning")
		}
	}
	return checkName("owner", g.Owner)
}

func usage(format string, args ...any) *fault.Error { return fault.New(fault.Usage, format, args...) }

func isPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
	})
}

// checkName admits any one line of text as an owner or a key.
func checkName(what, name string) error {
	if !isPrintable(name) || len(name) > 253 || strings.TrimSpace(name) != name {
		return usage("bad %s %q", what, name).WithHint("use up to 253 bytes of printable text, with no space at either end")
	}
	return nil
}

// RequireOwner guards the commands that would otherwise sweep up every unowned mapping.
func (g Guards) RequireOwner(command string) error {
	if g.Owner == "" {
		return usage("this %s needs an owner", command).WithHint("pass a name that is not empty to --owner or PORTCTL_OWNER")
	}
	return nil
}

func requirePorts(r ports.Range) error {
	if r.IsZero() {
		return usage("no port is named").WithHint("give a number from 1 to %d", ports.Max)
	}
	return nil
}

// checkTargets requires as many targets as ports, where both are given.
func checkTargets(r ports.Range, targets []ports.Target) error {
	if !r.IsZero() && len(targets) > 0 && len(targets) != r.Len() {
		return usage("%s and the target %s differ in length: %d and %d", r, DescribeTargets(targets), r.Len(), len(targets)).
			WithHint("a range maps to a range of the same length, as in 7000-7009 games/srv:7000-7009")
	}
	return nil
}

func checkHost(host string, protocols []ports.Protocol, count int) error {
	if host != "" && (slices.Contains(protocols, ports.UDP) || count > 1) {
		return usage("--sni takes one TCP port").WithHint("give tcp and a single port; UDP has no server names")
	}
	return nil
}

func (o ServiceOptions) validate() error {
	if ip, err := address.ParseIP(o.IP); o.IP != "" && ip != o.IP {
		return cmp.Or(err, error(usage("%q is not how that address is spelled", o.IP).WithHint("write %s", ip)))
	}
	for name, value := range o.Annotations {
		if validation.IsQualifiedName(name) != nil || strings.HasPrefix(name, "portctl/") || !isPrintable(value) {
			return usage("bad annotation %q", name).WithHint("use a name such as example.com/team, outside portctl/, and one line of text")
		}
	}
	for name, value := range o.Selector {
		if validation.IsQualifiedName(name) != nil || validation.IsValidLabelValue(value) != nil {
			return usage("%q is not a label", name+"="+value).WithHint("give one of the pods' labels, as in app=db")
		}
	}
	return nil
}
