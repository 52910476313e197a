package proposal

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
	"portctl/pkg/internal/transaction"
)

const (
	proposalKey = "Portctl-Proposal: "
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

// withTrailers adds the lines by which a proposal is understood without its files, and known again.
func withTrailers(w *transaction.Writer, m transaction.Message, change Change, pullRequest bool) (
	_ transaction.Message, fingerprint string,
) {
	if change.record != "" {
		to, _ := json.Marshal(destination{w.Tip.Branch, pullRequest, m.Signoff, m.Appendix}) // Text always encodes.
		m.Trailers = deliveryKey + string(to) + "\n" + recordKey + change.record + "\n"
	}
	fingerprint = fingerprintOf(m, w.Signs(), change.Files)
	m.Trailers += proposalKey + fingerprint + "\n"
	return m, fingerprint
}

// volatile matches what differs in a state file between two decisions for the same change.
var volatile = regexp.MustCompile(`"revision": "[^"\n]*"|"\d{4}-\d\d-\d\dT[^"\n]*"`)

// fingerprintOf is equal for two runs that ask for the same commit. Pushing it again would only
// dismiss reviews and start the checks over.
func fingerprintOf(m transaction.Message, signed bool, files []store.File) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q %q %t\n", m, m.Author.Name, m.Author.Email, signed)
	for _, file := range files {
		if file.Deleted {
			fmt.Fprintf(sum, "%q deleted\n", file.Path)
			continue
		}
		data := file.Data
		if ledger.IsStateFile(file.Path) {
			data = volatile.ReplaceAll(data, nil)
		}
		fmt.Fprintf(sum, "%q %x\n", file.Path, sha256.Sum256(data))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:12])
}

// proposalFingerprint returns the fingerprint of a commit that is exactly as portctl proposed it on branch, else "".
func proposalFingerprint(branch string, c gitremote.Commit) string {
	if !transaction.Unaltered(branch, c) {
		return ""
	}
	return trailer(c.Message, proposalKey)
}

// readTrailers is the reverse of withTrailers. Its record is "" where a message has none, or a malformed one.
func readTrailers(message string) (to destination, record string) {
	text, record := trailer(message, deliveryKey), trailer(message, recordKey)
	dec := json.NewDecoder(strings.NewReader(text))
	dec.DisallowUnknownFields()
	if len(text) > maxRecordSize || len(record) > maxRecordSize || dec.Decode(&to) != nil || dec.More() || transaction.CheckAppendix(to.Appendix) != nil {
		return destination{}, ""
	}
	return to, record
}

func trailer(message, key string) string {
	_, rest, _ := strings.Cut(message, "\n"+key)
	value, _, _ := strings.Cut(rest, "\n")
	return value
}
