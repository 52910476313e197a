// Package operation holds the verbs. Each is a pure function of the files, the request, a clock
// and a source of randomness, so a dry run, a retry and a batch all decide alike.
package operation

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/store"
)

// Where says which ingress is meant. Without File it is discovered.
type Where struct {
	File       string
	Name       string
	ValuesPath string
}

// Env is the clock and the randomness of one decision.
type Env struct {
	Now    time.Time
	Random io.Reader
}

// Guards are the options of every write.
type Guards struct {
	Owner  string
	Force  bool
	Strict bool
	Allow  []string
}

// Verb is a write: Init, Open, Reserve, Release, Map, Unmap, UnmapAll, Sync or Migrate.
type Verb interface {
	apply(c *change) error
}

// Request is one write by one party.
type Request struct {
	Verb Verb
	Guards
}

// Status is the state of a port.
type Status string

// The statuses. Freed appears only in the result of a write.
const (
	Opened   Status = "open"
	Reserved Status = "reserved"
	Mapped   Status = "mapped"
	Freed    Status = "freed"
)

// Port is one row of a result. Scripts depend on its JSON.
type Port struct {
	Port        ports.Port     `json:"port"`
	Protocol    ports.Protocol `json:"protocol,omitempty"`
	Status      Status         `json:"status"`
	Target      string         `json:"target,omitempty"`
	NodePort    ports.Port     `json:"nodePort,omitempty"`
	Owner       string         `json:"owner,omitempty"`
	Key         string         `json:"key,omitempty"`
	Secret      string         `json:"secret,omitempty"`
	ExpiresAt   time.Time      `json:"expiresAt,omitzero"`
	HandWritten bool           `json:"handWritten,omitempty"`
}

// Result is the answer to one request.
type Result struct {
	// Err is set where the request was refused. It then changed nothing.
	Err      error
	Changed  bool
	Ports    []Port
	Warnings []rules.Finding
	// Notes tell the user what portctl chose or ignored.
	Notes []string
}

// Source names the ingress that was read.
type Source struct {
	Where
	Object string
}

// Edit is one changed file.
type Edit struct {
	Path     string
	Old, New []byte
	Created  bool
}

// Redacted returns Old for showing: a state file of the pcloud allocator has secrets in clear.
func (e Edit) Redacted() []byte {
	if strings.HasSuffix(e.Path, ledger.Suffix) {
		return ledger.Redact(e.Old)
	}
	return e.Old
}

// Decision is one commit, and the answer to each request in it.
type Decision struct {
	Source  Source
	Edits   []Edit
	Subject string
	Body    string
	Results []Result
	// Census counts the numbers as Decide's commit leaves them. Call it while the snapshot is valid.
	Census func() (Census, error)
}

// Change returns the decision for a store.
func (d Decision) Change() store.Change {
	change := store.Change{Subject: d.Subject, Body: d.Body}
	for _, e := range d.Edits {
		change.Files = append(change.Files, store.File{Path: e.Path, Data: e.New})
	}
	return change
}

// Decide applies the requests in order, and parses and verifies the files once for all of them.
// A request that is refused fails alone; the error is for what stops them all.
func Decide(ctx context.Context, snap store.Snapshot, where Where, env Env, requests ...Request) (Decision, error) {
	r := newRepo(ctx, snap, env)
	var w *workspace
	var err error
	if opener, ok := requests[0].Verb.(opener); ok {
		w, err = opener.open(r, where)
	} else {
		w, err = r.open(where)
	}
	if err != nil {
		return Decision{}, err
	}
	if err := cmp.Or(w.sealed(), w.strayState()); err != nil {
		return Decision{Source: w.source()}, err
	}
	d, err := w.decide(requests, false)
	if err != nil && len(requests) > 1 && ctx.Err() == nil {
		// An edit that the file cannot take shows only now, so find out whose it is.
		return w.decide(requests, true)
	}
	return d, err
}

// opener is a verb that needs more than the ingress as it is.
type opener interface {
	open(r *repo, where Where) (*workspace, error)
}
