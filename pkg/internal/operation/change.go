package operation

import (
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/allocate"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
)

// change is one request at work on its own copy of the draft.
type change struct {
	*workspace.Draft
	Guards
	w    *workspace.Workspace
	base *workspace.Draft

	account
	result Result

	numbers *allocate.Allocator
	// elsewhere are node ports that the request knows other Services to hold.
	elsewhere []ports.Port
	// asked gives the place in the input that asked for a number.
	asked map[ports.Port]string
	// named are the lists that the request names, and former who could reach the ports that it brings back.
	named  map[ports.Key]ports.Limits
	former map[formerAccess]ingress.Access
	// shown is the side whose mappings the result describes.
	shown int
	// judged is set by a verb that holds itself against the rules.
	judged bool
}

// account is what a change says in the commit message.
type account struct {
	// summary is the subject. While it is empty, nothing has changed.
	summary string
	details []string
}

// findProposed returns what open proposals hold.
type findProposed = func() (*allocate.Proposed, error)

func (c *change) run(verb Verb, proposed findProposed, filters allocate.Filters) error {
	c.numbers, c.asked = allocate.New(c.w, c.base, c.Draft, c), map[ports.Port]string{}
	c.named, c.former = map[ports.Key]ports.Limits{}, map[formerAccess]ingress.Access{}
	c.numbers.PassOver(proposed)
	c.numbers.Obey(filters)
	if err := verb.apply(c); err != nil {
		return err
	}
	if c.summary != "" {
		if err := c.settle(); err != nil {
			return err
		}
		c.result.Warnings = append(c.result.Warnings, inventory.VariableCaveats(c.In())...)
	}
	for i, p := range c.result.Ports {
		if p.Status == inventory.Mapped {
			c.result.Ports[i] = inventory.MappedPort(c.Sides[c.shown].In, p.MappingKey(), c.Claims())
		}
	}
	inventory.SetAccess(c.Sides[c.shown].In, c.result.Ports)
	c.result.Warnings = append(c.result.Warnings, c.In().Caveats...)
	return nil
}

// settle does what follows from any change: pins, the refill and the rules.
func (c *change) settle() error {
	if err := c.refusePassedOver(); err != nil {
		return err
	}
	if err := c.numbers.PinPending(c.shown, c.mayPin); err != nil {
		return err
	}
	if err := c.numbers.Refill(); err != nil {
		return err
	}
	c.numbers.PinPool()
	c.warnOfGuessedRange()
	if c.Owner != "" {
		c.Detail("on behalf of %q", c.Owner)
	}
	if c.judged {
		return nil
	}
	if err := c.verify(); err != nil {
		return cannotCarry{err}
	}
	return nil
}

func (c *change) did(format string, args ...any) { c.summary = fmt.Sprintf(format, args...) }

// Detail implements allocate.Log.
func (c *change) Detail(format string, args ...any) {
	c.details = append(c.details, fmt.Sprintf(format, args...))
}

// Note implements allocate.Log. It says each thing once.
func (c *change) Note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.result.Notes, text) {
		c.result.Notes = append(c.result.Notes, text)
	}
}

// report adds a mapping to the result. Its row is filled in once it is pinned.
func (c *change) report(k ports.Key) {
	c.result.Ports = append(c.result.Ports, inventory.Port{Port: k.Port, Protocol: k.Protocol, Status: inventory.Mapped, SNI: k.Host})
}

// mayChange refuses a mapped number, or a server name on it, that is not the caller's.
func (c *change) mayChange(k ports.Key) error {
	what := strings.TrimSuffix(fmt.Sprintf("port %d for %s", k.Port, k.Host), " for ")
	switch holder := c.OwnerOf(k); {
	case c.Force || holder == c.Owner:
		return nil
	case holder == "":
		return fault.New(fault.Refused, "%s is mapped without an owner, and %q does not take it over", what, c.Owner).
			WithHint("choose another port, leave out --owner and PORTCTL_OWNER, or take it over with --force")
	default:
		return anotherOwner(what, holder)
	}
}

func anotherOwner(what, holder string) error {
	return fault.New(fault.Refused, "%s belongs to the owner %q", what, holder).
		WithHint("choose another port, pass that name to --owner if it is yours, or override with --force")
}

// mayTake refuses a reservation to anybody without its secret or its owner's name.
func (c *change) mayTake(p ports.Port, r ledger.Reservation, secret string) error {
	until := ledger.FormatTime(r.ExpiresAt)
	switch {
	case c.Force, r.Owner != "" && r.Owner == c.Owner:
		return nil
	case r.Owner != "" && c.Owner != "":
		return anotherOwner("port "+p.String(), r.Owner)
	case r.Opens(secret):
		return nil
	case secret != "":
		return fault.New(fault.Refused, "wrong secret for port %d, which is reserved until %s", p, until).
			WithHint("use the secret that the last `portctl reserve` printed for it, or override with --force")
	}
	return fault.New(fault.Refused, "port %d is reserved until %s", p, until).
		WithHint("pass its secret with --secret or PORTCTL_SECRET, or its --owner; or choose another port")
}

// taken is the refusal of a number that is mapped.
func (c *change) taken(p ports.Port) *fault.Error {
	for _, s := range c.Sides {
		for _, k := range p.Keys() {
			if m, ok := s.In.Mappings[k]; ok {
				return fault.New(fault.Refused, "%s is already mapped to %s", k, m.Describe()).In(m.At).
					WithHint("choose another port, or unmap it first")
			}
		}
		for _, odd := range s.In.InvalidKeys {
			if odd.Key.Port == p && !odd.OfPin {
				return fault.New(fault.Refused, "port %d is held by the malformed key %q", p, odd.Text).In(odd.At).
					WithHint("correct or delete that entry, or choose another port")
			}
		}
	}
	return fault.New(fault.Refused, "port %d is taken", p).WithHint("choose another port")
}

// mayPool refuses a number that was named for the pool or a reservation.
func (c *change) mayPool(p ports.Port) error {
	if c.Mapped.Has(p) {
		return c.taken(p)
	}
	return c.numbers.MayPool(p)
}
