package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	"portctl/pkg/internal/ports"
)

// The pool's defaults.
const (
	DefaultMinOpen  = 5
	DefaultBatch    = 10
	DefaultCooldown = 24 * time.Hour
)

// Settings are what `init` records. A zero field is not set.
type Settings struct {
	PoolSettings
	IngressSettings
}

// PoolSettings are shared by all ingresses that share a state file.
type PoolSettings struct {
	NodePortRange ports.Range  `json:"nodePortRange,omitzero"`
	Range         ports.Range  `json:"range,omitzero"`
	Exclude       ports.Ranges `json:"exclude,omitempty"`
	MinOpen       *int         `json:"minOpen,omitempty"`
	Batch         int          `json:"batch,omitempty"`
	Cooldown      *Duration    `json:"cooldown,omitempty"`
}

// IngressSettings describe one ingress, and stay in its own state file.
type IngressSettings struct {
	Peers        []string `json:"peers,omitempty"`
	LoadBalancer string   `json:"loadBalancer,omitempty"`
	ValuesPath   string   `json:"valuesPath,omitempty"`
	// SubjectPrefix starts the subject of each commit.
	SubjectPrefix string `json:"subjectPrefix,omitempty"`
	// Options are a kind's own settings.
	Options map[string]string `json:"options,omitempty"`
}

// SetOption records one of the kind's own settings. An empty value clears it.
func (s *IngressSettings) SetOption(key, value string) {
	options := map[string]string{}
	maps.Copy(options, s.Options) // Clones of a state share the map.
	options[key] = value
	maps.DeleteFunc(options, func(_, value string) bool { return value == "" })
	s.Options = nil
	if len(options) > 0 {
		s.Options = options
	}
}

// Over returns s with its unset fields taken from base. An empty list that is not nil counts as set.
func (s PoolSettings) Over(base PoolSettings) PoolSettings {
	if s.Exclude == nil {
		s.Exclude = base.Exclude
	}
	s.NodePortRange = cmp.Or(s.NodePortRange, base.NodePortRange)
	s.Range = cmp.Or(s.Range, base.Range)
	s.MinOpen = cmp.Or(s.MinOpen, base.MinOpen)
	s.Batch = cmp.Or(s.Batch, base.Batch)
	s.Cooldown = cmp.Or(s.Cooldown, base.Cooldown)
	return s
}

// Keeps reports whether s has every single value that is set in other.
func (s PoolSettings) Keeps(other PoolSettings) bool {
	other.Exclude = s.Exclude
	return reflect.DeepEqual(other.Over(s), s)
}

// MinOpenOrDefault returns the size below which the pool is refilled.
func (s PoolSettings) MinOpenOrDefault() int {
	if s.MinOpen == nil {
		return DefaultMinOpen
	}
	return *s.MinOpen
}

// CooldownOrDefault returns how long a freed number rests.
func (s PoolSettings) CooldownOrDefault() time.Duration {
	if s.Cooldown == nil {
		return DefaultCooldown
	}
	return time.Duration(*s.Cooldown)
}

// Validate refuses values that no pool can have.
func (s PoolSettings) Validate() error {
	switch {
	case s.MinOpenOrDefault() < 0 || s.MinOpenOrDefault() > int(ports.Max):
		return fmt.Errorf("the pool's minimum must be from 0 to %d", ports.Max)
	case s.Batch < 0 || s.Batch > int(ports.Max):
		return fmt.Errorf("the batch must be from 1 to %d", ports.Max)
	case s.CooldownOrDefault() < 0:
		return errors.New("the cooldown must not be negative")
	}
	return nil
}

// NodePortRange returns the recorded range, or the default widened to cover the node ports in use.
func (s *State) NodePortRange(inUse []ports.Port) ports.Range {
	if !s.Settings.NodePortRange.IsZero() {
		return s.Settings.NodePortRange
	}
	r := ports.DefaultNodePorts()
	if s.Legacy {
		r.Last = ports.Max
	}
	for _, p := range inUse {
		r = r.Widen(p)
	}
	return r
}

// PoolRange returns the recorded range, or the default.
// nodePorts is the range that pooled numbers must lie in, or zero where they are not pinned.
func (s *State) PoolRange(nodePorts ports.Range) ports.Range {
	dynamic := ports.Range{First: 49152, Last: ports.Max}
	switch {
	case !s.Settings.Range.IsZero():
		return s.Settings.Range
	case nodePorts.IsZero() || nodePorts.Covers(dynamic):
		return dynamic
	case nodePorts.Covers(ports.DefaultNodePorts()):
		return ports.DefaultNodePorts()
	}
	return nodePorts
}

// Duration is a time.Duration that is written as text.
type Duration time.Duration

// MarshalText writes the form that flags take.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText reads the form that flags take.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}
