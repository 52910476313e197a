package configmap

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

const portsPointer = "/spec/ports"

// service is one of the controller's Services.
type service struct {
	id manifest.ID
	// object is nil where the repo holds only patches of it. usualType is then that of the remote one.
	object    *manifest.Object
	usualType string
	doc       *yamledit.Node
	layers    []manifest.ObjectLayer
	// items are its ports.
	items []*yamledit.Node
}

func (s *service) serviceType() string {
	return cmp.Or(s.doc.Get("spec", "type").Text(), s.usualType, ingress.TypeClusterIP)
}

func keyOf(item *yamledit.Node) ports.Key {
	return ports.Key{Protocol: ports.Protocol(strings.ToLower(cmp.Or(item.Get("protocol").Text(), "TCP"))), Port: chart.Port(item.Get("port"), 0)}
}

// item returns the port with that key, or nil.
func (s *service) item(k ports.Key) *yamledit.Node {
	if i := slices.IndexFunc(s.items, func(item *yamledit.Node) bool { return keyOf(item) == k }); i >= 0 {
		return s.items[i]
	}
	return nil
}

// writtenPorts returns the ports that a layer lists or adds.
func writtenPorts(l manifest.ObjectLayer) []*yamledit.Node {
	items := slices.Clone(l.Root.Get("spec", "ports").Items())
	for _, op := range l.Root.Items() {
		value := op.Get("value")
		if pointer := op.Get("path").Text(); pointer == portsPointer {
			items = append(items, value.Items()...)
		} else if strings.HasPrefix(pointer, portsPointer+"/") && value.Get("port") != nil {
			items = append(items, value)
		}
	}
	return items
}

// editable returns the layers that a write may change, without those below a patch that replaces the ports.
func (s *service) editable(target ingress.Target) []manifest.ObjectLayer {
	lowest := slices.IndexFunc(s.layers, func(l manifest.ObjectLayer) bool {
		return slices.ContainsFunc(writtenPorts(l), func(item *yamledit.Node) bool { return s.item(keyOf(item)) != nil })
	})
	var layers []manifest.ObjectLayer
	for i, l := range s.layers {
		if replacesPorts(l) {
			layers = nil
		}
		templated := s.object != nil && s.object.Templated
		if (isObject(l) || l.Role == manifest.JSONPatch) && !templated && (i >= lowest || s.object == nil) && target.MayEdit(l.Root.Position().File) {
			layers = append(layers, l)
		}
	}
	return layers
}

func replacesPorts(l manifest.ObjectLayer) bool {
	return slices.ContainsFunc(l.Root.Items(), func(op *yamledit.Node) bool { return op.Get("path").Text() == portsPointer }) ||
		l.Root.Get("spec", "$patch").Text() == "replace" ||
		slices.ContainsFunc(writtenPorts(l), func(item *yamledit.Node) bool { return item.Get("$patch").Text() == "replace" })
}

// layerFor returns the layer that takes a new port: the chosen one, else the last that has a mapped port, else the first.
func (s *service) layerFor(in *ingress.Ingress, target ingress.Target) (manifest.ObjectLayer, bool) {
	layers := s.editable(target)
	if len(layers) == 0 {
		return manifest.ObjectLayer{}, false
	}
	best := layers[0]
	for _, l := range layers {
		if target.Layer.Is(layerOf(s.id, l)) {
			return l, true
		}
		if slices.ContainsFunc(writtenPorts(l), func(item *yamledit.Node) bool { return in.Has(keyOf(item)) }) {
			best = l
		}
	}
	return best, true
}

// written returns the key's port in each layer that a write may change.
func (s *service) written(k ports.Key, target ingress.Target) []*yamledit.Node {
	var items []*yamledit.Node
	// Its number may be a variable.
	number := s.item(k).Get("port").Written()
	for _, l := range s.layers {
		for _, item := range writtenPorts(l) {
			if (keyOf(item) == k || number != nil && item.Get("port") == number) && target.MayEdit(item.Position().File) {
				items = append(items, item)
			}
		}
	}
	return items
}

func portName(k ports.Key) string { return fmt.Sprintf("%s-%d", k.Protocol, k.Port) }

// addPort leads a port to the pod's by number, so that the pod need not declare it and does not restart.
func addPort(l manifest.ObjectLayer, k ports.Key, nodePort ports.Port, changes *repofiles.Changes) {
	if !changes.Once(l.Root.Position().String(), k.String()) {
		return
	}
	fields := []yamledit.Field{
		yamledit.TextField("name", portName(k)), yamledit.IntField("port", int(k.Port)),
		yamledit.TextField("protocol", k.Protocol.Upper()), yamledit.IntField("targetPort", int(k.Port)),
	}
	if nodePort != 0 {
		fields = append(fields, yamledit.IntField("nodePort", int(nodePort)))
	}
	if l.Role == manifest.JSONPatch {
		addOperation(l, portsPointer+"/-", yamledit.MapOf(fields...), changes)
	} else {
		changes.Of(l.Root).Append(l.Root, []string{"spec", "ports"}, yamledit.MapOf(fields...))
	}
}

func addOperation(l manifest.ObjectLayer, pointer string, value yamledit.Value, changes *repofiles.Changes) {
	changes.Of(l.Root).Append(l.Root, nil, yamledit.MapOf(yamledit.TextField("op", "add"), yamledit.TextField("path", pointer), yamledit.Field{Key: "value", Value: value}))
}

func removePort(item *yamledit.Node, changes *repofiles.Changes) {
	if item.Parent().Kind() == yamledit.Map {
		item = item.Parent() // the operation of a JSON patch
	}
	changes.Of(item).RemoveItem(item)
}

// annotate sets an annotation in the first layer that is written as an object.
func (s *service) annotate(name, value string, target ingress.Target, changes *repofiles.Changes) {
	layers := s.editable(target)
	if i := slices.IndexFunc(layers, isObject); i >= 0 {
		changes.Of(layers[i].Root).Set(layers[i].Root, []string{"metadata", "annotations", name}, yamledit.String(value))
	} else if len(layers) > 0 && changes.Once(layers[0].Root.Position().String(), name) {
		// The annotations that named the load balancer show that the map exists.
		addOperation(layers[0], "/metadata/annotations/"+strings.ReplaceAll(name, "/", "~1"), yamledit.String(value), changes)
	}
}
