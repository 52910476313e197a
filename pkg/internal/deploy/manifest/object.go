package manifest

import (
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// Object is one object as a cluster gets it. Its content is worked out only when it is asked for.
type Object struct {
	// ID is final: after namespace, prefix, suffix and variables. A generated ConfigMap's name has no hash.
	ID
	// Version is that of its API.
	Version string
	// Former are the IDs that it had before, the written one first.
	Former []ID
	// ListedBy is the kustomization that names its file or generates it; "" where a deployer takes the whole folder.
	ListedBy string
	// NamespaceSet is the outermost setting that overwrites the namespace, whatever the object says.
	// It is zero where the namespace is the object's own, or only a default.
	NamespaceSet fault.Position
	// NameSet is a namePrefix or nameSuffix that applies, or zero.
	NameSet fault.Position
	// AppliedBy is the Flux Kustomization or Argo CD Application that applies it, or nil.
	AppliedBy *Object
	// Folder is the one that its deployer was pointed at, or nil for a file that is applied by hand.
	Folder *Folder
	// Via are the kustomization files that it passes through, innermost first.
	Via []string
	// Encrypted says that SOPS has encrypted some of its values.
	Encrypted bool
	// Templated says that a Helm template rendered it, so that none of its nodes can be edited.
	Templated bool
	// Chart is the name of the chart that makes it, or empty. Its nodes then have the positions of the chart's values.
	Chart string

	// asked says that Doc has been called. Copies share their steps, but not this.
	asked bool
	file  string
	last  *step
	// entries are a generator's, which are read only when they are asked for.
	entries []Entry
	reader  *Reader
	// substitute replaces the variables in a string.
	substitute func(string) string
}

// Role is what a layer does to an object.
type Role int

// The roles.
const (
	Definition Role = iota
	MergePatch
	JSONPatch
	Replacement
	Generator
)

// ObjectLayer is something written that contributes to an object.
type ObjectLayer struct {
	Role Role
	// Root is the written document: for an inline patch the one inside its string, for a JSON patch the
	// list of operations, for a generator or a replacement its item. It is the same node in every cluster.
	Root *yamledit.Node
}

// Change is one step on the way from an object's definition to its content.
type Change struct {
	// Layer has no Root for a change that is no layer, such as a label or a variable.
	Layer ObjectLayer
	// Apply returns the content after the change, or nil where it turns out not to match.
	Apply func(doc *yamledit.Node) (*yamledit.Node, error)
	// Mentions reports whether the change may bring the word in. It may be nil.
	Mentions func(word string) bool
	// Variables returns the names of those that the change replaces with a text that holds the word. It may be nil.
	Variables func(word string) []string
}

type step struct {
	Change
	before        *step
	done, skipped bool
	doc           *yamledit.Node
	err           error
}

func (s *step) result() (*yamledit.Node, error) {
	if s == nil {
		return nil, nil
	}
	if !s.done {
		s.done = true
		before, err := s.before.result()
		if s.err = err; err == nil {
			s.doc, s.err = s.Apply(before)
		}
		if s.skipped = s.doc == nil && s.err == nil; s.skipped {
			s.doc = before
		}
	}
	return s.doc, s.err
}

// New returns an object whose content is known, and whose definition is root.
func New(doc, root *yamledit.Node) *Object {
	o := &Object{ID: IDOf(doc), file: root.Position().File}
	_, o.Version = splitAPIVersion(doc.Get("apiVersion").Text())
	o.Add(Change{
		Layer:    ObjectLayer{Definition, root},
		Apply:    func(*yamledit.Node) (*yamledit.Node, error) { return doc, nil },
		Mentions: mentionsIn(doc),
	})
	return o
}

// fromHead returns an object whose file is parsed when its content is asked for.
func fromHead(r *Reader, file string, head *repofiles.Head) *Object {
	o := &Object{ID: ID{Kind: head.Kind, Namespace: head.Namespace, Name: head.Name}, Encrypted: head.Encrypted, file: file}
	o.Group, o.Version = splitAPIVersion(head.APIVersion)
	definition := &step{}
	definition.Mentions = head.Mentions
	definition.Apply = func(*yamledit.Node) (root *yamledit.Node, err error) {
		definition.Layer.Root, err = r.Files.RootOf(head)
		return definition.Layer.Root, err
	}
	o.last = definition
	return o
}

// Add puts a change on top of the others. Copies of the object that were made before do not get it.
func (o *Object) Add(change Change) { o.last = &step{Change: change, before: o.last} }

// Rename gives the object another namespace or name.
func (o *Object) Rename(namespace, name string) {
	if namespace != o.Namespace || name != o.Name {
		o.Former = append(o.Former, o.ID)
		o.Namespace, o.Name = namespace, name
	}
}

// File returns the file of its definition, which for a generated ConfigMap is the kustomization.
func (o *Object) File() string { return o.file }

// Doc returns the content after patches, replacements and variables, or nil where that cannot be
// worked out. Each node leads to the written one that supplied it. Take the name and namespace from ID.
func (o *Object) Doc() *yamledit.Node {
	o.asked = true
	doc, err := o.last.result()
	if err != nil {
		return nil
	}
	return doc
}

// SoFar returns a Doc that lacks the changes which are still to be added.
func (o *Object) SoFar() func() *yamledit.Node {
	last := o.last
	return func() *yamledit.Node {
		if doc, err := last.result(); err == nil {
			return doc
		}
		return nil
	}
}

// Err returns why Doc returned nil. It is nil until Doc has been called.
func (o *Object) Err() error {
	if !o.asked {
		return nil
	}
	return o.last.err
}

// Layers returns the definition, and then each patch that matched, in the order applied.
func (o *Object) Layers() []ObjectLayer {
	o.Doc()
	var layers []ObjectLayer
	for s := o.last; s != nil; s = s.before {
		if s.Layer.Root != nil && !s.skipped {
			layers = append(layers, s.Layer)
		}
	}
	slices.Reverse(layers)
	return layers
}

// DependsOn reports whether the object's content may come from a file that matches. It parses nothing.
func (o *Object) DependsOn(matches func(file string) bool) bool {
	for s := o.last; s != nil; s = s.before {
		// A replacement takes its value from another object.
		if root := s.Layer.Root; root != nil && (s.Layer.Role == Replacement || matches(root.Position().File)) {
			return true
		}
	}
	return matches(o.file)
}

// Mentions reports whether the word may be in the object's content. It parses nothing.
func (o *Object) Mentions(word string) bool { return o.last.mentions(word) }

func (s *step) mentions(word string) bool {
	for ; s != nil; s = s.before {
		if s.Mentions != nil && s.Mentions(word) || s.Variables != nil && slices.ContainsFunc(s.Variables(word), s.before.mentions) {
			return true
		}
	}
	return false
}

// Find returns the one of several namesakes that is in the namespace, or nil. Generated ConfigMaps may differ only
// by their hash, and then the one that was built with the referrer is meant. The referrer may be nil.
func Find(namesakes []*Object, referrer *Object, namespace string) *Object {
	var found *Object
	for _, o := range namesakes {
		if o.InNamespace(namespace) && (found == nil || referrer != nil && o.AppliedBy == referrer.AppliedBy) {
			found = o
		}
	}
	return found
}
