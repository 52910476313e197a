package manifest

import (
	"errors"
	"fmt"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

// Output is what a deployer makes of a folder.
type Output struct {
	Objects []*Object
	Charts  []*Chart
	Unread  []Unread
	// Files are those that the objects come from.
	Files []string
	// Folders are those that a deployer was pointed at.
	Folders []*Folder
	Remotes []Remote
	// PassedOver are the files that seem to be deployed and are not, each with the reason.
	PassedOver []Unread
}

// Chart is an entry of a kustomization's helmCharts.
type Chart struct {
	// Entry is the written item.
	Entry *yamledit.Node
	// Namespace is the release's, after any kustomize namespace.
	Namespace string
	// Dir is the chart's folder, where it is in the repo.
	Dir string
	// Transforms do to its objects what each kustomization on their way does, the innermost first.
	Transforms []func(*Output)
	AppliedBy  *Object
	Folder     *Folder
}

// Remote is manifests that come from outside the repo.
type Remote struct {
	// URL has no login and no query. Ref and Path say what is taken from a git repo, where the URL does not.
	URL, Ref, Path string
	At             fault.Position
}

// Folder is a folder that a deployer is pointed at.
type Folder struct {
	Path string
	// What names the deployer, and At is where it is set up.
	What string
	At   fault.Position
	// Namespace is that of the Helm release which is made of it, or "".
	Namespace string
	// AppliedBy is the Flux Kustomization or Argo CD Application that points there, or nil.
	AppliedBy *Object
	// PatchesAt leads from PatchesIn, a part of AppliedBy, to the Kustomize patches that it adds. Both may be nil.
	PatchesIn *yamledit.Node
	PatchesAt []string
	// Takes reports whether it would read a file at that path as a manifest. It is nil where files are listed.
	Takes func(path string) bool
	// Files are those that were read from there, a kustomization as often as it was built.
	Files []string
	// Deliver is nil where the repo does not show what applies the folder.
	Deliver Deliver
}

// Unread is something that might expose a port and could not be worked out.
type Unread struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
	Line   int    `json:"-"`
	// Err is the fault, where the file is broken or a template.
	Err error `json:"-"`
	// Object is set where it bears on one known object only.
	Object ID `json:"-"`
	// Doubt says that nothing is broken: the repo only does not tell.
	Doubt bool `json:"-"`
	// Below is set where it bears on all that is written in one folder.
	Below string `json:"-"`
	// Digest changes whenever the thing does. It is empty where the file's content says as much.
	Digest string `json:"-"`
	// Mentions is set for a chart, and reports whether its files or values may have a word.
	Mentions func(word string) bool `json:"-"`
}

// UnreadAt returns an entry for a place.
func UnreadAt(at fault.Position, format string, args ...any) Unread {
	return Unread{File: at.File, Line: at.Line, Reason: fmt.Sprintf(format, args...)}
}

// UnreadFor returns the entry for an error, which is about file unless it names another.
func UnreadFor(file string, err error) Unread {
	cause := fault.From(err)
	if cause.File != "" {
		file = cause.File
	}
	return Unread{File: file, Line: cause.Line, Reason: errors.Unwrap(cause).Error(), Err: err}
}

// Skip records something that could not be worked out.
func (out *Output) Skip(at fault.Position, format string, args ...any) {
	out.Unread = append(out.Unread, UnreadAt(at, format, args...))
}

// PassOver records why a file has no effect.
func (out *Output) PassOver(file, format string, args ...any) {
	out.PassedOver = append(out.PassedOver, UnreadAt(fault.Position{File: file}, format, args...))
}

// Append adds all of other.
func (out *Output) Append(other *Output) {
	out.Objects = append(out.Objects, other.Objects...)
	out.Charts = append(out.Charts, other.Charts...)
	out.Unread = append(out.Unread, other.Unread...)
	out.Files = append(out.Files, other.Files...)
	out.Folders = append(out.Folders, other.Folders...)
	out.Remotes = append(out.Remotes, other.Remotes...)
	out.PassedOver = append(out.PassedOver, other.PassedOver...)
}

// SetAppliedBy records what applies the objects and charts.
func (out *Output) SetAppliedBy(deployer *Object) {
	for _, o := range out.Objects {
		o.AppliedBy = deployer
	}
	for _, chart := range out.Charts {
		chart.AppliedBy = deployer
	}
	for _, folder := range out.Folders {
		folder.AppliedBy = deployer
	}
}

// SetFolder records the folder that the objects and charts were made from.
func (out *Output) SetFolder(folder *Folder) {
	out.Folders = append(out.Folders, folder)
	folder.Files = out.Files
	for _, o := range out.Objects {
		o.Folder = folder
	}
	for _, chart := range out.Charts {
		chart.Folder = folder
	}
}

// Clone returns the output of a build with objects of its own, which share what is worked out of their content.
func (out *Output) Clone() *Output {
	clone := &Output{
		Objects: make([]*Object, len(out.Objects)), Unread: slices.Clone(out.Unread), Files: slices.Clip(out.Files),
		Remotes: slices.Clone(out.Remotes), PassedOver: slices.Clone(out.PassedOver),
	}
	objects := make([]Object, len(out.Objects))
	for i, o := range out.Objects {
		objects[i], clone.Objects[i] = *o, &objects[i]
		objects[i].Former, objects[i].Via = slices.Clip(o.Former), slices.Clip(o.Via)
	}
	for _, chart := range out.Charts {
		chart := *chart
		chart.Transforms = slices.Clip(chart.Transforms)
		clone.Charts = append(clone.Charts, &chart)
	}
	return clone
}
