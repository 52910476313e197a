package configmap

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/nginxconf"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// patch is one for an object that is not in the repo.
type patch struct {
	kind, name string
	manifest.ObjectLayer
}

// findRemote returns the controller that a kustomization takes from the project's own manifests, as its patches show it, or nil.
func findRemote(site *ingress.Site) *controller {
	if site.Cluster.Name == "" {
		return nil // loose files follow no kustomization
	}
	if len(site.Cluster.Remotes) == 0 {
		return nil
	}
	files := slices.DeleteFunc(site.Cluster.Files().All(), func(file string) bool { return !kustomize.IsFile(file) })
	slices.Sort(files)
	resource := remoteResource(site.Files, files)
	if resource == nil {
		return nil
	}
	home := resource.Position().File
	c := &controller{namespace: cmp.Or(resource.Parent().Parent().Get("namespace").Text(), "ingress-nginx"), maps: nginxconf.RawMaps{}}
	for _, o := range site.Cluster.Objects("ConfigMap") {
		if o.ListedBy == home && !o.NamespaceSet.IsZero() {
			c.namespace = o.Namespace
		}
	}
	patches := patchesIn(site.Files, home)
	for _, file := range files {
		if file != home {
			patches = append(patches, patchesIn(site.Files, file)...)
		}
	}
	patches = slices.DeleteFunc(patches, func(p patch) bool {
		return slices.ContainsFunc(site.Cluster.Objects(p.kind), func(o *manifest.Object) bool {
			return slices.ContainsFunc(append([]manifest.ID{o.ID}, o.Former...), func(id manifest.ID) bool { return id.Name == p.name })
		})
	})
	c.readPatches(patches, resource)
	c.services = append(c.services, likelyServices(site.Cluster, c.namespace)...)
	c.unseen = c.flags.Get(nginxconf.ConfigMapFlag(ports.TCP)) == nil && c.flags.Get(nginxconf.ConfigMapFlag(ports.UDP)) == nil
	for _, protocol := range ports.Protocols() {
		ref := c.flags.Get(nginxconf.ConfigMapFlag(protocol)).Text()
		if c.unseen {
			ref = nginxconf.PodNamespace + "/" + usualName(protocol)
		}
		if o := cmp.Or(nginxconf.FindConfigMap(site.Cluster, ref, c.namespace), c.patchedMap(patches, path.Base(ref), home)); o != nil {
			c.maps[protocol] = o
		}
	}
	return c
}

func remoteResource(files *repofiles.Files, kustomizations []string) *yamledit.Node {
	const project = "kubernetes/ingress-nginx"
	for _, file := range kustomizations {
		if text, _ := files.Read(file); !bytes.Contains(text, []byte(project)) {
			continue
		}
		doc, _ := files.Values(file) // one that is broken is reported as unread
		for _, item := range slices.Concat(doc.Get("resources").Items(), doc.Get("bases").Items()) {
			if strings.Contains(item.Text(), project) && strings.Contains(item.Text(), "github") {
				return item
			}
		}
	}
	return nil
}

// patchesIn returns a kustomization's patches, where it or they mention nginx or its port maps.
func patchesIn(files *repofiles.Files, file string) []patch {
	mentions := func(file string) bool {
		text, _ := files.Read(file)
		return bytes.Contains(text, []byte("nginx")) || bytes.Contains(text, []byte("p-services"))
	}
	doc, _ := files.Values(file)
	var all []patch
	for _, item := range slices.Concat(doc.Get("patchesStrategicMerge").Items(), doc.Get("patches").Items(), doc.Get("patchesJson6902").Items()) {
		source := cmp.Or(item.Get("patch"), item.Get("path"), item)
		var roots []*yamledit.Node
		if name, _ := manifest.Join(path.Dir(file), source.Text()); !files.Has(name) {
			if root, err := source.Embedded(); err == nil && mentions(file) {
				roots = append(roots, root)
			}
		} else if mentions(file) || mentions(name) {
			if parsed, err := files.YAML(name); err == nil {
				roots = parsed.Docs()
			}
		}
		for _, root := range roots {
			id, role := manifest.IDOf(root), manifest.MergePatch
			if root.Kind() == yamledit.List {
				role = manifest.JSONPatch
			}
			all = append(all, patch{cmp.Or(item.Get("target", "kind").Text(), id.Kind), cmp.Or(item.Get("target", "name").Text(), id.Name), manifest.ObjectLayer{Role: role, Root: root}})
		}
	}
	return all
}

// readPatches takes the controller's flags and its Service from the patches.
func (c *controller) readPatches(patches []patch, resource *yamledit.Node) {
	var args []*yamledit.Node
	s := &service{usualType: ingress.TypeLoadBalancer}
	if strings.Contains(resource.Text(), "baremetal") {
		s.usualType = ingress.TypeNodePort
	}
	for _, p := range patches {
		switch {
		case (p.kind == "Deployment" || p.kind == "DaemonSet") && (strings.Contains(p.name, "nginx") || yamledit.Mentions(p.Root, flagEnding)):
			args = append(args, scalars(p.Root)...)
			c.pod = yamledit.Overlay(c.pod, cmp.Or(p.Root.Get("spec", "template", "spec"), c.pod))
		case p.kind == "Service" && (p.name == "ingress-nginx-controller" || p.name == "ingress-nginx"):
			s.id, s.layers = manifest.ID{Kind: p.kind, Namespace: c.namespace, Name: p.name}, append(s.layers, p.ObjectLayer)
			s.items = append(s.items, writtenPorts(p.ObjectLayer)...)
			s.doc = overlayPatch(s.doc, p.ObjectLayer)
		}
	}
	if c.flags = readFlags(args); len(s.layers) > 0 {
		c.services = append(c.services, s)
	}
}

// overlayPatch lays what a patch sets over doc.
func overlayPatch(doc *yamledit.Node, l manifest.ObjectLayer) *yamledit.Node {
	if l.Role == manifest.MergePatch {
		return yamledit.Overlay(doc, l.Root)
	}
	for _, op := range l.Root.Items() {
		keys := strings.Split(strings.TrimPrefix(op.Get("path").Text(), "/"), "/")
		for i, key := range keys {
			keys[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(key)
		}
		if value := op.Get("value"); value != nil {
			doc = yamledit.Overlay(doc, yamledit.Nest(op, keys, value))
		}
	}
	return doc
}

// patchedMap returns a ConfigMap of the remote manifests as far as merge patches show it, or nil.
func (c *controller) patchedMap(patches []patch, name, kustomization string) *manifest.Object {
	var o *manifest.Object
	for _, p := range patches {
		switch {
		case p.kind != "ConfigMap" || p.name != name || p.Role != manifest.MergePatch:
		case o == nil:
			o = manifest.New(p.Root, p.Root)
			o.Rename(c.namespace, name)
			o.Via = []string{kustomization}
		default:
			o.Add(manifest.Change{Layer: p.ObjectLayer, Apply: func(doc *yamledit.Node) (*yamledit.Node, error) { return yamledit.Overlay(doc, p.Root), nil }})
		}
	}
	return o
}

func scalars(n *yamledit.Node) []*yamledit.Node {
	if n.Kind() == yamledit.Scalar {
		return []*yamledit.Node{n}
	}
	var all []*yamledit.Node
	for _, item := range n.Items() {
		all = append(all, scalars(item)...)
	}
	for _, e := range n.Entries() {
		all = append(all, scalars(e.Value)...)
	}
	return all
}
