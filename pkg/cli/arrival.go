package cli

import (
	"fmt"
	"io"
	"strings"

	"portctl/pkg/internal/client"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/live"
)

// arrival is the part of the JSON that says how a wait ended.
type arrival struct {
	Live bool `json:"live"`
	// Address is the first of addresses.
	Address   string `json:"address"`
	addresses []string
	ports     []live.Port
}

// printAndWait prints the result however the wait ends. Lines come at once, and a document when it is whole.
func (w *writer) printAndWait(out writeResult, v client.Written, show func([]inventory.Port) string) error {
	if !w.structured() {
		if err := w.print(out, v.Outcome, show); err != nil {
			return err
		}
	}
	arrived, waitErr := arrival{}, v.NotMerged
	if waitErr == nil {
		arrived, waitErr = w.await(w.cmd.Context(), v.Commit, v.Changed)
	}
	var err error
	switch {
	case w.structured():
		out.arrival = &arrived
		err = w.encode(struct {
			writeResult
			Ports []any `json:"ports"`
		}{out, withStages(out.Ports, arrived.ports)})
	case w.format == formatEnv:
		_, err = fmt.Fprintf(w.out, "PORTCTL_RESULT_ADDRESS=%s\n", arrived.Address)
	case arrived.Live && len(arrived.addresses) > 0:
		_, err = io.WriteString(w.out, strings.Join(arrived.addresses, "\n")+"\n")
	}
	if waitErr == nil && err != nil {
		// Exit 5 would promise that nothing landed.
		return fault.New(fault.Unknown, "the change is live, but its result could not be printed: %w", err).WithHint("see `portctl status`")
	}
	return waitErr
}
