package operation

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"
)

// Every generated ingress has tcp 22 and udp 123 written by hand, so that no map is ever empty.
const (
	handTCP = 22
	handUDP = 123
)

func homes() []string {
	return []string{"HelmRelease", "values", "umbrella", "valuesObject", "valuesString", "ApplicationSet", "HelmChart", "Gateway"}
}

// genIngress draws a file of the kind, as some person or editor might have saved it.
func genIngress(t *rapid.T, kind string, nodePort bool) string {
	values := genValues(t, nodePort)
	const argo = "apiVersion: argoproj.io/v1alpha1\nkind: %s\nmetadata:\n\tname: edge\nspec:\n"
	text := map[string]string{
		"values":   values,
		"umbrella": "other: {}\ningress-nginx:\n" + indent(values, 1),
		"HelmRelease": "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata:\n\tname: &name edge\nspec:\n\treleaseName: *name\n" +
			"\tchart:\n\t\tspec:\n\t\t\tchart: ingress-nginx\n\tvalues:\n" + indent(values, 2),
		"valuesObject": fmt.Sprintf(argo, "Application") + "\tsource:\n\t\tchart: ingress-nginx\n\t\thelm:\n\t\t\tvaluesObject:\n" + indent(values, 4),
		"valuesString": fmt.Sprintf(argo, "Application") + "\tsource:\n\t\tchart: ingress-nginx\n\t\thelm:\n\t\t\tvalues: |\n" + indent(values, 4) + "\tproject: infra\n",
		"ApplicationSet": fmt.Sprintf(argo, "ApplicationSet") + "\ttemplate:\n\t\tspec:\n\t\t\tsources:\n\t\t\t- ref: values\n\t\t\t-\n" +
			"\t\t\t\tchart: ingress-nginx\n\t\t\t\thelm:\n\t\t\t\t\tvalues: |-\n" + indent(values, 6),
		"HelmChart": "apiVersion: helm.cattle.io/v1\nkind: HelmChart\nmetadata:\n\tname: edge\nspec:\n\tchart: ingress-nginx\n\tvaluesContent: |-\n" + indent(values, 2),
		"Gateway":   genGateway(t),
	}[kind]
	if kind != "values" && kind != "umbrella" && rapid.Bool().Draw(t, "documents") {
		text = "---\nkind: Namespace\n---\n" + text + "---\n# größer\nkind: ConfigMap\n"
	}
	return genSaved(t, text)
}

func genSaved(t *rapid.T, text string) string {
	text = strings.ReplaceAll(text, "\t", strings.Repeat(" ", rapid.IntRange(1, 4).Draw(t, "indent")))
	if rapid.Bool().Draw(t, "no final newline") {
		text = strings.TrimRight(text, "\n")
	}
	if rapid.Bool().Draw(t, "crlf") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if rapid.Bool().Draw(t, "bom") {
		text = "\ufeff" + text
	}
	return text
}

func genValues(t *rapid.T, nodePort bool) string {
	quote := func(label, s string) string {
		q := rapid.SampledFrom([]string{"", "'", `"`}).Draw(t, label)
		return q + s + q
	}
	portMap := func(name string, port int, value string) string {
		entry := quote("key", fmt.Sprint(port)) + ": " + value
		return fmt.Sprintf(rapid.SampledFrom([]string{
			"%s:\n\t%s\n", "%s: # é\n\t# why\n\t%s # keep\n\n\t# 99: old/app:1\n", "%s: {%s}\n", "%s: {\n\t%s,\n\t}\n",
		}).Draw(t, "layout"), name, entry)
	}
	controller := "controller:\n\tconfig:\n\t\tsnippet: |\n\t\t\ttcp: {}\n\t\thost: ${HOST}\n"
	if nodePort {
		controller += "\tservice:\n\t\ttype: NodePort\n\t\tnodePorts:\n" +
			indent(portMap("tcp", handTCP, quote("pin", "30001"))+portMap("udp", handUDP, quote("pin", "30123")), 3)
	}
	return strings.Join(rapid.Permutation([]string{
		controller, portMap("tcp", handTCP, quote("target", "hand/ssh:22")), portMap("udp", handUDP, quote("target", "hand/ntp:123")),
	}).Draw(t, "order"), "")
}

func genGateway(t *rapid.T) string {
	layout := rapid.SampledFrom([]string{
		"\t- name: %s\n\t  protocol: %s\n\t  port: %d\n", "\t\t# why\n\t\t- name: '%s'\n\t\t  protocol: %s\n\t\t  port: %d # keep\n",
		"\t- {name: %s, protocol: %s, port: %d}\n",
	}).Draw(t, "layout")
	return "apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata:\n\tname: edge\n\tnamespace: network\nspec:\n\tlisteners:\n" +
		fmt.Sprintf(layout, "ssh", "TCP", handTCP) + fmt.Sprintf(layout, "ntp", "UDP", handUDP) +
		rapid.SampledFrom([]string{"", "\tgatewayClassName: envoy\n"}).Draw(t, "after")
}

func indent(text string, depth int) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if line != "\n" {
			b.WriteString(strings.Repeat("\t", depth))
		}
		b.WriteString(line)
	}
	return b.String()
}
