package manifest

import (
	"slices"

	"portctl/pkg/internal/fault"
)

// Delivery is what will happen to an object, or to a release, on its way from git to a cluster.
// The zero value says that the repo does not show it.
type Delivery struct {
	// What names the deployer for a message, and At is where it is set up.
	What string
	At   fault.Position
	// By is the object that applies it. It is nil for the folder that a cluster starts from.
	By *Object
	// Cluster names the destination where that is not the cluster in which By runs.
	Cluster string

	Prune Pruning
	// NoPrune says why Prune is less than Prunes.
	NoPrune Reason
	// KeepsLast says that nothing is pruned where that would leave By with no object.
	KeepsLast bool

	// Frozen says why an edit never arrives, and Delayed why it arrives only after somebody has acted, or late.
	Frozen, Delayed Reason
	Revision        Revision
	// ByHand says that somebody starts each apply, as a matter of course.
	ByHand bool

	// WaitsFor are the objects that must have been applied first: those that By depends on, and those that bring it.
	WaitsFor []*Object
	// NeedsNamespaces and NeedsCRDs say that nothing is applied while one object lacks its namespace, or its CRD.
	NeedsNamespaces, NeedsCRDs bool
	// Limits says why an object may not be applied. It is nil where any may.
	Limits func(ID) Reason

	Apply Apply
}

// Reason is a setting that stands in the way. The zero value is none.
type Reason struct {
	// Why is a clause that names the setting, and Remedy says what it takes to get past it.
	Why, Remedy string
	At          fault.Position
}

// IsZero reports whether there is no such setting.
func (r Reason) IsZero() bool { return r.Why == "" }

// Pruning is what becomes of an object that leaves git.
type Pruning int

// The ways of pruning.
const (
	PruneUnknown Pruning = iota
	// Prunes deletes it.
	Prunes
	// PrunesWithinFile deletes it only if its file stays.
	PrunesWithinFile
	// NeverPrunes leaves it in the cluster.
	NeverPrunes
)

// Apply is how an object's lists are merged with what the cluster has.
type Apply int

// The ways of applying.
const (
	ApplyUnknown Apply = iota
	ClientSide
	ServerSide
	// ServerSideAvailable says that the deployer's version can be told to apply on the server's side, and is not told.
	ServerSideAvailable
)

// Revision is what a deployer follows in this repo. It is zero for the default branch.
type Revision struct {
	Name string
	// Fixed says that it is a commit, a tag or a range of tags, and no branch.
	Fixed bool
	At    fault.Position
}

// Forbids says why the object may not be applied.
func (d Delivery) Forbids(id ID) Reason {
	if d.Limits == nil {
		return Reason{}
	}
	return d.Limits(id)
}

// Is reports whether both are one act of applying.
func (d Delivery) Is(other Delivery) bool {
	if d.By == nil || other.By == nil {
		return d.By == other.By && d.At == other.At
	}
	return d.By.ID == other.By.ID
}

// ComesAfter reports whether it cannot start before the other has succeeded.
func (d Delivery) ComesAfter(other Delivery) bool {
	if other.By == nil {
		return d.By != nil
	}
	return !d.Is(other) && slices.ContainsFunc(d.WaitsFor, func(o *Object) bool { return o.ID == other.By.ID })
}

// Deliver works out the delivery of an object, or with nil that of a new one with no settings of its own.
// It is called once all clusters are known.
type Deliver func(*Object) Delivery

// Delivery returns that of a new object in the folder, which may be nil.
func (f *Folder) Delivery() Delivery { return f.deliver(nil) }

// Delivery returns what will happen to the object.
func (o *Object) Delivery() Delivery { return o.Folder.deliver(o) }

func (f *Folder) deliver(o *Object) Delivery {
	switch {
	case f == nil:
		return Delivery{}
	case f.Deliver == nil:
		return Delivery{What: f.What, At: f.At, By: f.AppliedBy}
	}
	return f.Deliver(o)
}
