package ledger

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"slices"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
)

const (
	// newest is the version that is written.
	newest = 3
	// Argo CD takes any JSON file with certain words in it for a manifest, unless it holds this marker.
	note = "Written by portctl; not a manifest. +argocd:skip-file-rendering"
)

// file is the state file. Its order of fields is the order on disk.
type file struct {
	Version      *int                  `json:"version"`
	Revision     string                `json:"revision"`
	Note         string                `json:"note"`
	Ingress      Object                `json:"ingress,omitzero"`
	Address      netip.Addr            `json:"address,omitzero"`
	MovedTo      *Ref                  `json:"movedTo,omitempty"`
	Settings     storedSettings        `json:"settings"`
	PreOpenPorts []ports.Port          `json:"preOpenPorts"`
	Blocklist    byPort[struct{}]      `json:"blocklist"`
	Reserve      map[ports.Port]string `json:"reserve"`
	Reservations byPort[Reservation]   `json:"reservations,omitempty"`
	Owners       byPort[string]        `json:"owners,omitempty"`
	HostOwners   []hostOwner           `json:"hostOwners,omitempty"`
	Expiries     []expiry              `json:"expiries,omitempty"`
	InUse        ports.Ranges          `json:"inUse,omitempty"`
	Freed        byPort[time.Time]     `json:"freed,omitempty"`
	Sources      []Source              `json:"sources,omitempty"`
}

// storedSettings also has the three fields that versions 1 and 2 kept beside the options.
type storedSettings struct {
	Settings
	Namespace    string `json:"namespace,omitempty"`
	RoutesFile   string `json:"routesFile,omitempty"`
	RouteVersion string `json:"routeVersion,omitempty"`
}

// migrated is all that it takes to turn version 1 or 2 into version 3.
func (s storedSettings) migrated() Settings {
	moved := map[string]string{"namespace": s.Namespace, routesFileOption: s.RoutesFile, "routeVersion": s.RouteVersion}
	for key, value := range moved {
		s.SetOption(key, cmp.Or(value, s.Options[key]))
	}
	return s.Settings
}

type hostOwner struct {
	Port  ports.Port `json:"port"`
	Host  string     `json:"sni"`
	Owner string     `json:"owner"`
}

type expiry struct {
	Protocol  ports.Protocol `json:"protocol"`
	Port      ports.Port     `json:"port"`
	Host      string         `json:"sni,omitempty"`
	ExpiresAt time.Time      `json:"expiresAt"`
}

func (f *file) addClaims(claims map[ports.Key]Claim) {
	f.Owners = byPort[string]{}
	for _, k := range slices.SortedFunc(maps.Keys(claims), ports.Key.Compare) {
		c := claims[k]
		if c.Owner != "" && k.Host == "" {
			f.Owners[k.Port] = c.Owner
		} else if c.Owner != "" {
			f.HostOwners = append(f.HostOwners, hostOwner{k.Port, k.Host, c.Owner})
		}
		if !c.ExpiresAt.IsZero() {
			f.Expiries = append(f.Expiries, expiry{k.Protocol, k.Port, k.Host, c.ExpiresAt})
		}
	}
}

// byPort is written in numeric order; encoding/json would put 10000 before 53.
type byPort[T any] map[ports.Port]T

func (m byPort[T]) MarshalJSON() ([]byte, error) {
	out := bytes.NewBufferString("{")
	enc := newEncoder(out)
	for i, p := range slices.Sorted(maps.Keys(m)) {
		if i > 0 {
			out.WriteByte(',')
		}
		out.WriteString(`"` + p.String() + `":`)
		if err := enc.Encode(m[p]); err != nil {
			return nil, err
		}
	}
	out.WriteByte('}')
	return out.Bytes(), nil
}

func newEncoder(w io.Writer) *json.Encoder {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc
}

// Encode writes the state under a new random revision, so that two branches that
// both change it conflict in git. It keeps the line ends of the previous file.
func (s *State) Encode(name string, previous []byte, random io.Reader) ([]byte, error) {
	s = s.withPaths(func(p string) string { return storedPath(Beside(name), p) })
	revision, err := randomBytes(random, 12)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	enc := newEncoder(&out)
	enc.SetIndent("", "  ")
	f := file{
		Version: new(newest), Revision: hex.EncodeToString(revision), Note: note,
		Ingress: s.Ingress, Address: s.Address, MovedTo: s.MovedTo, Settings: storedSettings{Settings: s.Settings}, Sources: s.Sources,
		PreOpenPorts: append([]ports.Port{}, s.Open.Sorted()...),
		Blocklist:    byPort[struct{}](s.Drawn),
		Reserve:      map[ports.Port]string{},
		Reservations: s.Reservations, Freed: s.Freed,
		InUse: ports.Join(s.InUse.Sorted()),
	}
	f.addClaims(s.Claims)
	err = enc.Encode(f)
	if bytes.Contains(previous, []byte("\r\n")) {
		return bytes.ReplaceAll(out.Bytes(), []byte("\n"), []byte("\r\n")), err
	}
	return out.Bytes(), err
}

// Decode reads a state file of portctl or of the pcloud allocator.
// The allocator's clear secrets are hashed, and hold for DefaultTTL from now.
func Decode(name string, data []byte, now time.Time) (*State, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	f, offset, err := parse(data)
	if err != nil {
		var head struct{ Version int }
		if json.Unmarshal(data, &head) == nil && head.Version > newest {
			return nil, fault.New(fault.BadFile, "the state file has version %d, and this portctl knows versions up to %d",
				head.Version, newest).At(name, 0).WithHint("upgrade portctl")
		}
		line := 0
		if offset > 0 {
			line = 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
		}
		return nil, fault.New(fault.BadFile, "the state file is damaged: %w", err).At(name, line).
			WithHint("restore it from git history; portctl will not overwrite it, as it may hold reservations")
	}
	return f.state(now).withPaths(func(p string) string { return repoPath(Beside(name), p) }), nil
}

func (f *file) state(now time.Time) *State {
	s := New(f.Ingress)
	s.Address, s.Settings = f.Address, f.Settings.migrated()
	s.MovedTo, s.Sources, s.Legacy = f.MovedTo, f.Sources, f.Version == nil
	maps.Copy(s.Drawn, f.Blocklist)
	maps.Copy(s.Freed, f.Freed)
	for _, r := range f.InUse {
		for p := range r.All() {
			s.InUse.Add(p)
		}
	}
	for _, p := range f.PreOpenPorts {
		s.MarkOpen(p)
	}
	for p, secret := range f.Reserve {
		s.MarkReserved(p, NewReservation(secret, now, DefaultTTL))
	}
	for p, r := range f.Reservations {
		s.MarkReserved(p, r)
	}
	// Marking forgets an owner, but a number listed as open may well be mapped and owned.
	for p, owner := range f.Owners {
		s.SetOwner(ports.Key{Port: p}, owner)
	}
	for _, h := range f.HostOwners {
		s.SetOwner(ports.Key{Port: h.Port, Host: h.Host}, h.Owner)
	}
	for _, e := range f.Expiries {
		k := ports.Key{Protocol: e.Protocol, Port: e.Port, Host: e.Host}
		s.SetClaim(k, Claim{e.ExpiresAt, s.OwnerOf(k)})
	}
	return s
}

// parse returns the file, or what is wrong and the offset where it is known.
func parse(data []byte) (*file, int64, error) {
	if offset, err := checkShape(data); err != nil {
		return nil, offset, err
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	// A field that is not understood would be lost at the next write.
	dec.DisallowUnknownFields()
	var f file
	if err := dec.Decode(&f); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, wrong.Offset, fmt.Errorf("%q holds a value of the wrong type", wrong.Field)
		}
		return nil, 0, err
	}
	return &f, 0, f.validate()
}

func (f *file) validate() error {
	switch {
	case f.Version == nil && (f.Revision != "" || f.Ingress != Object{}):
		return errors.New("it has no version")
	case f.Version == nil && f.PreOpenPorts == nil && f.Blocklist == nil:
		return errors.New("it has neither a version nor the pcloud allocator's fields")
	case f.Version != nil && (*f.Version < 1 || *f.Version > newest):
		return fmt.Errorf("there is no version %d", *f.Version)
	}
	numbers := slices.Concat(f.PreOpenPorts, slices.Collect(maps.Keys(f.Blocklist)), slices.Collect(maps.Keys(f.Reserve)),
		slices.Collect(maps.Keys(f.Reservations)), slices.Collect(maps.Keys(f.Owners)), slices.Collect(maps.Keys(f.Freed)))
	for _, h := range f.HostOwners {
		numbers = append(numbers, h.Port)
		if h.Host == "" {
			return fmt.Errorf("an owner of a server name on %d lacks that name", h.Port)
		}
	}
	for _, e := range f.Expiries {
		numbers = append(numbers, e.Port)
		if e.ExpiresAt.IsZero() || e.Protocol != ports.TCP && (e.Protocol != ports.UDP || e.Host != "") {
			return fmt.Errorf("the expiry of %d lacks its time or its protocol", e.Port)
		}
	}
	for _, p := range numbers {
		if !p.Valid() {
			return fmt.Errorf("%d is not a port", p)
		}
	}
	for p, r := range f.Reservations {
		if r.SecretSHA256 == "" || r.ExpiresAt.IsZero() {
			return fmt.Errorf("the reservation of %d lacks its secret's hash or its expiry", p)
		}
	}
	return f.Settings.Validate()
}
