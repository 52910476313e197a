package transaction

import (
	"encoding/json"
	"strings"

	"portctl/pkg/internal/store"
)

const (
	deliveryKey = "Portctl-For: "
	recordKey   = "Portctl-Request: "
)

// destination is what a proposal records of how it was made, beside the decision's own record.
type destination struct {
	Base        string `json:"base"`
	PullRequest bool   `json:"pullRequest,omitempty"`
	Signoff     bool   `json:"signoff,omitempty"`
	Appendix    string `json:"appendix,omitempty"`
}

// recordTrailers returns the lines by which a proposal is understood without its files.
func (r *remote) recordTrailers(change store.Change) string {
	if change.Record == "" {
		return ""
	}
	to, _ := json.Marshal(destination{r.base, r.PullRequest, r.Signoff, messageText(r.Appendix)}) // Text always encodes.
	return deliveryKey + string(to) + "\n" + recordKey + change.Record + "\n"
}

// readRecord is the reverse of recordTrailers. Its record is "" where a message has none, or a malformed one.
func readRecord(message string) (to destination, record string) {
	text, record := trailer(message, deliveryKey), trailer(message, recordKey)
	dec := json.NewDecoder(strings.NewReader(text))
	dec.DisallowUnknownFields()
	if len(text) > store.MaxRecordSize || len(record) > store.MaxRecordSize || dec.Decode(&to) != nil || dec.More() || checkAppendix(to.Appendix) != nil {
		return destination{}, ""
	}
	return to, record
}

func trailer(message, key string) string {
	_, rest, _ := strings.Cut(message, "\n"+key)
	value, _, _ := strings.Cut(rest, "\n")
	return value
}
