package inventory

import (
	"slices"
	"strings"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/yamledit"
)

// sign is what findSign makes of some settings. It has no node where there is none.
type sign struct {
	*yamledit.Node
	text string
	// digest is that of all the settings.
	digest string
}

func (r *Inventory) signIn(settings *yamledit.Node) sign {
	type signOf struct{ *yamledit.Node }
	return manifest.Keep(r.Deployment.Reader(), signOf{settings}, func() (s sign) {
		if s.Node, s.text = findSign(settings); s.Node != nil {
			s.digest = digest(settings)
		}
		return s
	})
}

// findSign returns the first setting below n that asks for a way in from outside, and how to name it.
// It judges settings whose meaning portctl does not know, such as a chart's values. What is switched off does not count.
func findSign(n *yamledit.Node) (found *yamledit.Node, text string) {
	if n.Get("enabled").Text() == "false" {
		return nil, ""
	}
	for _, item := range n.Items() {
		if found, text := findSign(item); found != nil {
			return found, text
		}
	}
	for key, value := range n.All() {
		if isSign(key.Text(), value) {
			return value, strings.TrimSuffix(key.Text()+": "+shownValue(value), ": ")
		}
		if found, text := findSign(value); found != nil {
			return found, text
		}
	}
	return nil, ""
}

// shownValue keeps all but the known words out of a message, as values may be secret.
func shownValue(n *yamledit.Node) string {
	if isOutwardType(n.Text()) || isRouteKind(n.Text()) {
		return n.Text()
	}
	return ""
}

func isSign(key string, value *yamledit.Node) bool {
	key = strings.ToLower(key)
	switch {
	case strings.HasSuffix(key, "type"):
		return isOutwardType(value.Text())
	case key == "kind":
		return isRouteKind(value.Text())
	case key == "hostport" || key == "hostports":
		// Many charts take a host and a port to connect to under this name.
		return isSet(value) && !strings.Contains(value.Text(), ":")
	case strings.HasPrefix(key, "enable") && strings.HasSuffix(key, "loadbalancer"):
		return value.Text() == "true"
	}
	keys := []string{
		"hostnetwork", "usehostport", "externalips", "loadbalancerip", "nodeport", address.TailscaleExpose,
		"lbipam.cilium.io/ips", "io.cilium/lb-ipam-ips", "kube-vip.io/loadbalancerips",
		"metallb.io/loadbalancerips", "metallb.universe.tf/loadbalancerips",
	}
	if key == "nodeport" && value.Text() == "" || key == "externalips" && value.Kind() == yamledit.Map {
		return false // a map of this name sets up how such ports work, and asks for none
	}
	return (slices.Contains(keys, key) || isRouteKind(strings.TrimSuffix(key, "s"))) && isSet(value)
}

func isOutwardType(text string) bool {
	return strings.EqualFold(text, ingress.TypeLoadBalancer) || strings.EqualFold(text, ingress.TypeNodePort)
}

func isRouteKind(text string) bool {
	return slices.Contains([]string{"tcproute", "udproute", "tlsroute", "ingressroutetcp", "ingressrouteudp"}, strings.ToLower(text))
}

// isSet reports whether a value is neither empty nor switched off.
func isSet(n *yamledit.Node) bool {
	if n.Kind() == yamledit.Map {
		return len(n.Entries()) > 0 && n.Get("enabled").Text() != "false"
	}
	return len(n.Items()) > 0 || n.Kind() != yamledit.Null && !slices.Contains([]string{"", "0", "false"}, n.Text())
}
