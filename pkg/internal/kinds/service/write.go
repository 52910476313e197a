package service

import (
	"maps"
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

const rangesField = "loadBalancerSourceRanges"

// Write implements ingress.Driver.
func (s *service) Write(after *ingress.Ingress, changes *repofiles.Changes) {
	w := routes.NewWriter(s.site, changes)
	defer w.Close()
	switch {
	case s.object == nil && len(after.Mappings) > 0:
		w.Add(s.place, s.in.FullName(), s.document(after))
	case s.object == nil:
	case len(after.Mappings) == 0:
		w.Remove(s.object, routes.Leftover{Detach: detach})
	default:
		s.edit(after, changes)
	}
}

func (s *service) document(after *ingress.Ingress) yamledit.Value {
	text, front := yamledit.TextField, s.front
	spec := []yamledit.Field{text("type", ingress.TypeLoadBalancer)}
	for _, f := range [][2]string{
		{"loadBalancerClass", front.Class}, {"loadBalancerIP", front.LoadBalancerIP}, {"externalTrafficPolicy", front.ExternalTrafficPolicy},
	} {
		if f[1] != "" {
			spec = append(spec, text(f[0], f[1]))
		}
	}
	if front.NoNodePorts {
		spec = append(spec, yamledit.BoolField("allocateLoadBalancerNodePorts", false))
	}
	if len(front.Families) > 0 {
		spec = append(spec, yamledit.Field{Key: "ipFamilies", Value: yamledit.TextList(front.Families)})
	}
	keys := ingress.Sorted(after.Mappings)
	if sources := after.Mappings[keys[0]].Sources; sources != ports.Anybody {
		spec = append(spec, yamledit.Field{Key: rangesField, Value: ingress.ListOf(sources)})
	}
	var items []yamledit.Value
	for _, k := range keys {
		items = append(items, yamledit.MapOf(s.portFields(after, k)...))
	}
	spec = append(spec,
		yamledit.MapField("selector", yamledit.TextFields(front.Selector)...),
		yamledit.Field{Key: "ports", Value: yamledit.ListOf(items...)})
	annotations := yamledit.MapField("annotations", yamledit.TextFields(after.Service.Annotations)...)
	return yamledit.MapOf(
		text("apiVersion", "v1"), text("kind", "Service"),
		routes.LabelledMetadata(s.in.Name, s.in.Namespace, yamledit.TextFields(front.Labels), annotations),
		yamledit.MapField("spec", spec...))
}

func (s *service) portFields(after *ingress.Ingress, k ports.Key) []yamledit.Field {
	target := after.Mappings[k].Target
	podPort, _ := s.podPort(k.Protocol, target)
	targetPort := yamledit.TextField("targetPort", podPort)
	if number, ok := ports.AsPort(podPort); ok {
		targetPort = yamledit.IntField("targetPort", int(number))
	}
	all := []yamledit.Field{
		yamledit.TextField("name", portName(k, target.Port)), yamledit.IntField("port", int(k.Port)),
		yamledit.TextField("protocol", k.Protocol.Upper()), targetPort,
	}
	if pin := after.Pins[k].NodePort; pin != 0 {
		all = append(all, yamledit.IntField("nodePort", int(pin)))
	}
	return all
}

// edit changes the Service in place, so that what people have added to it stays.
func (s *service) edit(after *ingress.Ingress, changes *repofiles.Changes) {
	doc, d := routes.Written(s.object), ingress.Diff(s.in, after)
	editor := changes.Of(doc)
	// Several clusters may get the one document.
	once := func(what string) bool { return changes.Once(doc.Position().String(), what) }
	for _, k := range d.Removed {
		if item := s.items[k].Written(); once(k.String()) {
			changes.Of(item).RemoveItem(item)
		}
	}
	for _, k := range slices.Concat(d.Written(), d.Pinned, d.Unpinned) {
		switch item := s.items[k].Written(); {
		case !after.Has(k) || !once(k.String()):
		case item == nil:
			editor.Append(doc, []string{"spec", "ports"}, yamledit.MapOf(s.portFields(after, k)...))
		default:
			for _, f := range s.portFields(after, k) {
				changes.Of(item).Set(item, []string{f.Key}, f.Value)
			}
			if after.Pins[k].NodePort == 0 {
				remove(changes.Of(item), item, "nodePort")
			}
		}
	}
	for _, name := range d.Annotated {
		if once(name) {
			editor.Set(doc, []string{"metadata", "annotations", name}, yamledit.String(after.Service.Annotations[name]))
		}
	}
	written := d.Written()
	if len(written) == 0 {
		return
	}
	if wanted := s.wantedSelector(); !maps.Equal(wanted, s.front.Selector) && once("selector") {
		editor.Set(doc, []string{"spec", "selector"}, yamledit.MapOf(yamledit.TextFields(wanted)...))
	}
	switch sources := after.Mappings[written[0]].Sources; {
	case sources == s.in.Can.Request.Sources || !once(rangesField):
	case sources == ports.Anybody:
		remove(editor, doc, "spec", rangesField)
	default:
		editor.Set(doc, []string{"spec", rangesField}, ingress.ListOf(sources))
	}
}

func remove(e *yamledit.Editor, n *yamledit.Node, path ...string) {
	if n.Get(path...) != nil {
		e.Delete(n, path)
	}
}

// detach makes it a Service that only the cluster itself reaches, as the target is.
func detach(e *yamledit.Editor, doc *yamledit.Node) {
	e.Set(doc, []string{"spec", "type"}, yamledit.String(ingress.TypeClusterIP))
	for _, field := range []string{
		"loadBalancerClass", "loadBalancerIP", "externalIPs", "externalTrafficPolicy", "healthCheckNodePort",
		"allocateLoadBalancerNodePorts", rangesField,
	} {
		remove(e, doc, "spec", field)
	}
	for _, item := range doc.Get("spec", "ports").Items() {
		remove(e, item, "nodePort")
	}
}
