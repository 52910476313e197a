// Package kustomize follows kustomizations to the objects that they build. Patches and replacements
// are applied by Kustomize's own filters, and only when an object's content is asked for.
package kustomize

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

const (
	// MaxDepth is how deep kustomizations may include each other.
	MaxDepth = 50
	// MaxIncludes is how many kustomizations one build may include.
	MaxIncludes = 10_000
	// MaxObjects is how many objects one build may have.
	MaxObjects = 100_000
)

// Options are what a deployer adds to the top kustomization.
type Options struct {
	// Namespace, NamePrefix and NameSuffix replace its own. Patches and Components are appended to its own.
	Namespace, NamePrefix, NameSuffix, Patches, Components *yamledit.Node
	IgnoreMissingComponents                                bool
	// Resources stand in for a kustomization where the folder has none.
	Resources []string
	// Ignored is nil where the deployer sees all files.
	Ignored *Ignored
}

// Ignored is the files that a deployer does not see. Two builds are alike only where they have the same one.
type Ignored struct{ Has func(path string) bool }

// buildOf is all that a build depends on, beside the files.
type buildOf struct {
	dir, resources          string
	settings                [5]*yamledit.Node
	ignoreMissingComponents bool
	ignored                 *Ignored
}

type builder struct {
	*manifest.Reader
	ignored *Ignored
	// out gets all but the objects and charts, which each kustomization hands to the one above.
	out *manifest.Output
	// open are the folders that are being built.
	open              []string
	includes, objects int
	references        []nameReference
	patched           []unreadPatch
}

// kustomization is one that is being built.
type kustomization struct {
	file, dir string
	doc       *yamledit.Node
	extra     Options
	*resources
	// partial says that a patch may be for an object that a chart makes at another time.
	partial bool
}

// resources are what a kustomization has gathered so far. Its components share them.
type resources struct {
	objects []*manifest.Object
	charts  []*manifest.Chart
}

// IsFile reports whether a file is named as a kustomization.
func IsFile(name string) bool {
	return slices.Contains(fileNames(), name[strings.LastIndexByte(name, '/')+1:])
}

func fileNames() []string {
	return []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}
}

// FileIn returns the kustomization of a folder, or "".
func FileIn(r *manifest.Reader, dir string) string {
	for _, name := range fileNames() {
		if file := r.Files.Resolve(path.Join(dir, name)); r.Files.Has(file) {
			return file
		}
	}
	return ""
}

// Build returns what the kustomization in dir builds.
func Build(r *manifest.Reader, dir string, o Options) *manifest.Output {
	key := buildOf{
		dir, strings.Join(o.Resources, "\x00"), [5]*yamledit.Node{o.Namespace, o.NamePrefix, o.NameSuffix, o.Patches, o.Components},
		o.IgnoreMissingComponents, o.Ignored,
	}
	for i, n := range key.settings {
		key.settings[i] = n.Resolved()
	}
	return manifest.RememberReading(r, key, func(r *manifest.Reader) (*manifest.Output, []string) {
		out := buildAnew(r, dir, o)
		return out, out.Files
	}).Clone()
}

func buildAnew(r *manifest.Reader, dir string, options Options) *manifest.Output {
	b := &builder{Reader: r, ignored: options.Ignored, out: &manifest.Output{}}
	var all resources
	b.build(dir, options, &all)
	if b.tooLarge() {
		out := &manifest.Output{Files: b.out.Files}
		out.Skip(fault.Position{File: dir}, "it includes more than %d kustomizations or %d objects", MaxIncludes, MaxObjects)
		return out
	}
	b.followRenames(all.objects)
	for _, p := range b.patched {
		b.out.Unread[p.index].Object = p.object.ID
	}
	b.out.Objects, b.out.Charts = all.objects, all.charts
	return b.out
}

func (b *builder) tooLarge() bool { return b.includes > MaxIncludes || b.objects > MaxObjects }

func (b *builder) build(dir string, extra Options, into *resources) {
	k := &kustomization{file: FileIn(b.Reader, dir), dir: dir, extra: extra, resources: into}
	if k.file != "" {
		b.out.Files = append(b.out.Files, k.file)
		if k.doc = b.document(k.file); k.doc == nil {
			return
		}
	}
	b.open = append(b.open, dir)
	defer func() { b.open = b.open[:len(b.open)-1] }()

	for _, name := range extra.Resources {
		b.resource(k, name, fault.Position{File: name})
	}
	for _, item := range k.items("resources", "bases") {
		if name, ok := b.locate(k, item); ok {
			b.resource(k, name, item.Position())
		}
	}
	b.generate(k)
	for _, item := range k.items("components") {
		b.component(k, item)
	}
	for _, item := range extra.Components.Items() {
		if !extra.IgnoreMissingComponents || isRemote(item.Text()) || b.IsFolder(path.Join(dir, item.Text())) {
			b.component(k, item)
		}
	}
	b.passCharts(k)
	b.transform(k)
	for _, o := range k.objects {
		if k.file != "" {
			o.Via = append(o.Via, k.file)
		}
	}
}

func (k *kustomization) items(keys ...string) []*yamledit.Node {
	var items []*yamledit.Node
	for _, key := range keys {
		items = append(items, k.doc.Get(key).Items()...)
	}
	return items
}

func (b *builder) resource(k *kustomization, name string, at fault.Position) {
	if !b.Files.Has(name) {
		var inner resources
		b.include(name, at, &inner)
		k.objects, k.charts = append(k.objects, inner.objects...), append(k.charts, inner.charts...)
		return
	}
	if b.tooLarge() {
		return
	}
	b.Read(name, b.out)
	for _, o := range b.out.Objects {
		o.ListedBy = k.file
	}
	b.objects += len(b.out.Objects)
	k.objects, b.out.Objects = append(k.objects, b.out.Objects...), b.out.Objects[:0]
}

// component applies one. What cannot be read may patch any of the objects so far.
func (b *builder) component(k *kustomization, item *yamledit.Node) {
	first := len(b.out.Unread)
	if name, ok := b.locate(k, item); ok {
		b.include(name, item.Position(), k.resources)
	} else if len(b.out.Unread) > first {
		b.reportFor(k.objects, b.out.Unread[first])
	}
}

func (b *builder) include(dir string, at fault.Position, into *resources) {
	switch b.includes++; {
	case b.tooLarge():
	case !b.Spend(1):
		b.out.Unread = append(b.out.Unread, manifest.TooMuchWork())
	case FileIn(b.Reader, dir) == "":
		b.out.Skip(at, "it includes %s, which has no kustomization", dir)
	case slices.Contains(b.open, dir):
		b.out.Skip(at, "it includes %s, which includes it in turn", dir)
	case len(b.open) >= MaxDepth:
		b.out.Skip(at, "kustomizations are nested more than %d deep", MaxDepth)
	default:
		b.build(dir, Options{}, into)
	}
}

// locate returns the file or folder that an item names, or records why there is none.
func (b *builder) locate(k *kustomization, item *yamledit.Node) (string, bool) {
	name, problem := b.find(k, item)
	switch {
	case problem == nil:
	case isRemote(item.Text()):
		b.out.SkipRemote(remoteOf(item), item.Position(), "%s", problem.Reason)
	case !namesSecret(name):
		b.out.Unread = append(b.out.Unread, *problem)
	}
	return name, problem == nil
}

func (b *builder) find(k *kustomization, item *yamledit.Node) (string, *manifest.Unread) {
	name, inside := manifest.Join(k.dir, item.Text())
	linked := name
	name = b.Files.Resolve(name)
	var problem manifest.Unread
	switch exists := b.Files.Has(name) || b.IsFolder(name); {
	case b.ignored != nil && name != linked:
		problem = manifest.UnreadAt(item.Position(), "it reaches %s through a symlink, which Flux's source leaves out", name)
	case !exists && isRemote(item.Text()):
		problem = manifest.UnreadAt(item.Position(), "it includes %s, which is not in this repo", manifest.WithoutLogin(item.Text()))
	case !inside || item.Text() == "":
		problem = manifest.UnreadAt(item.Position(), "it names %q, which is no path in this repo", item.Text())
	case !exists:
		problem = manifest.UnreadAt(item.Position(), "it names %s, which does not exist", name)
	case b.ignored != nil && b.Files.Has(name) && b.ignored.Has(name):
		problem = manifest.UnreadAt(fault.Position{File: name}, "%s names it, but Flux's source ignores it", item.Position().File)
	default:
		return name, nil
	}
	return name, &problem
}

// namesSecret reports whether a file is named as one of secrets, which are often kept out of git.
func namesSecret(name string) bool {
	return strings.Contains(path.Base(name), "secret") && path.Ext(name) != "" && !strings.Contains(name, ":")
}

func isRemote(name string) bool {
	host, _, _ := strings.Cut(name, "/")
	return strings.Contains(host, ":") || host == "github.com" || strings.Contains(name, "?ref=")
}

func remoteOf(item *yamledit.Node) manifest.Remote {
	_, query, _ := strings.Cut(item.Text(), "?")
	values, _ := url.ParseQuery(query) // what is malformed names no ref
	ref := cmp.Or(values.Get("ref"), values.Get("version"))
	return manifest.Remote{URL: manifest.WithoutLogin(item.Text()), Ref: ref, At: item.Position()}
}

// documents returns those of a file, or records why it cannot be read.
func (b *builder) documents(file string) []*yamledit.Node {
	if !b.Ready(file) {
		return nil
	}
	parsed, err := b.Files.YAML(file)
	if err != nil {
		b.out.Unread = append(b.out.Unread, manifest.UnreadFor(file, err))
		return nil
	}
	return slices.DeleteFunc(slices.Clone(parsed.Docs()), func(doc *yamledit.Node) bool { return doc.Kind() == yamledit.Null })
}

func (b *builder) document(file string) *yamledit.Node {
	if docs := b.documents(file); len(docs) > 0 {
		return docs[0]
	}
	return nil
}

// referenced returns the documents of the file that an item names.
func (b *builder) referenced(k *kustomization, item *yamledit.Node) []*yamledit.Node {
	file, ok := b.locate(k, item)
	if !ok {
		return nil
	}
	if !b.Files.Has(file) {
		b.out.Skip(item.Position(), "it names the folder %s, where portctl reads only a file", file)
		return nil
	}
	b.out.Files = append(b.out.Files, file)
	return b.documents(file)
}
