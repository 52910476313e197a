package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
)

// parseVia reads --via. An ingress is the way without the flag.
func parseVia(text string) (inventory.Via, error) {
	switch inventory.Via(text) {
	case inventory.ViaService:
		return inventory.ViaService, nil
	case inventory.ViaIngress:
		return "", nil
	}
	return "", fault.New(fault.Usage, "portctl writes no such way in").WithHint("use service or ingress")
}

func (w *writer) offerIP(cmd *cobra.Command) {
	cmd.Flags().Var(&single{value: &w.service.IP}, "ip", "the address `IP` of a Service of its own")
}

// offerService adds the flags of the commands that may write a Service.
func (w *writer) offerService(cmd *cobra.Command) {
	w.offerIP(cmd)
	cmd.Flags().Var(&pairs{into: &w.service.Annotations}, "annotation", "put `KEY=VALUE` on a Service of its own; may be repeated")
}

// pairs is a flag of KEY=VALUE that may be repeated, and with commas may hold several.
type pairs struct {
	into   *map[string]string
	commas bool
}

func (p *pairs) Set(text string) error {
	items := []string{text}
	if p.commas {
		items = strings.Split(text, ",")
	}
	if *p.into == nil {
		*p.into = map[string]string{}
	}
	for _, item := range items {
		key, value, ok := strings.Cut(item, "=")
		if had, twice := (*p.into)[key]; !ok || twice && had != value {
			return fault.New(fault.Usage, "it is not one value for a key").WithHint("write KEY=VALUE, once for each key")
		}
		(*p.into)[key] = value
	}
	return nil
}

func (*pairs) String() string { return "" }
func (*pairs) Type() string   { return "string" }
