package nginx

import (
	"fmt"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/nginxconf"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// Admit implements ingress.Driver. The chart can express every target.
func (*reader) Admit(ports.Key, ingress.Mapping) error { return nil }

// Write implements ingress.Driver.
func (r *reader) Write(after *ingress.Ingress, changes *repofiles.Changes) {
	d := ingress.Diff(r.in, after)
	for _, name := range d.Annotated {
		r.Set(changes, yamledit.String(after.Service.Annotations[name]), append(r.servicePath(), "annotations", name)...)
	}
	if d.Trusted {
		r.Set(changes, yamledit.String(after.Trusts.String()), "controller", "config", nginxconf.TrustSetting)
	}
	for _, k := range d.Unpinned {
		r.Delete(changes, append(r.pinPath(k.Protocol), k.Port.String())...)
	}
	for _, k := range d.Pinned {
		r.Set(changes, yamledit.Number(int(after.Pins[k].NodePort)), append(r.pinPath(k.Protocol), k.Port.String())...)
	}
	for _, k := range d.Removed {
		r.Delete(changes, string(k.Protocol), k.Port.String())
	}
	for _, k := range d.Written() {
		r.Set(changes, yamledit.String(after.Mappings[k].Text), string(k.Protocol), k.Port.String())
	}
	r.WritePairs(after, chart.EachMapping(after, d), changes)
	if after.Fix {
		r.maps.Fix(changes)
	}
}

func (r *reader) capabilities() ingress.Capabilities {
	pinning := ingress.Pinning{
		Setting: strings.Join(r.pinParents(), "."), TypeSetting: strings.Join(append(r.servicePath(), "type"), "."),
		Ahead: true,
	}
	return ingress.Capabilities{
		Pinning: &pinning, Fixes: r.maps.Fixes(), Pods: r.pods, Observer: r.observer,
		TrustSetting: "controller.config." + nginxconf.TrustSetting,
	}
}

func (r *reader) pods(d ingress.Delta) ingress.Pods {
	if helm.IsTrue(r.controller.Get("hostNetwork")) {
		return ingress.Pods{}
	}
	pods := r.Pods(chartName, r.values.Get("commonLabels"), r.controller.Get("labels"), r.controller.Get("podLabels"))
	pods.Labels["app.kubernetes.io/instance"] = r.Name
	pods.Labels["app.kubernetes.io/component"] = "controller"
	pods.OwnPolicy = helm.IsTrue(r.controller.Get("networkPolicy", "enabled"))
	for _, k := range d.Written() {
		name := fmt.Sprintf("%s-%d-%s", r.values.Get("portNamePrefix").Text(), k.Port, k.Protocol)
		pods.Ports[k] = ingress.PodPort{Number: k.Port, Name: strings.TrimPrefix(name, "-")}
	}
	return pods
}
