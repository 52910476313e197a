package traefik

import (
	"cmp"
	"strings"

	"portctl/pkg/internal/yamledit"
)

// isRKE2 reports whether the chart is RKE2's build, which has other defaults.
func (t *traefik) isRKE2() bool { return strings.Contains(t.Chart.Name, "rke2-"+chartName) }

// addRKE2Defaults lays the values over those in which that build differs. Its Service's type is read apart,
// since the key for that depends on the version.
func (t *traefik) addRKE2Defaults() {
	origin := t.values
	for _, l := range t.Layers {
		origin = cmp.Or(origin, l.Base)
	}
	if origin == nil {
		return
	}
	defaults := [][2]string{
		{"deployment.kind", "DaemonSet"}, {"ports.web.hostPort", "80"}, {"ports.websecure.hostPort", "443"},
		{"updateStrategy.rollingUpdate.maxUnavailable", "1"}, {"updateStrategy.rollingUpdate.maxSurge", "0"},
	}
	if !t.version.before(rke2HasClass) {
		defaults = append(defaults, [2]string{"providers." + crdProvider + ".ingressClass", chartName})
	}
	for _, d := range defaults {
		if keys := strings.Split(d[0], "."); t.values.Get(keys...) == nil && !isNulled(t.values, keys) {
			t.values = yamledit.With(t.values, origin, keys, yamledit.DerivedScalar(origin, d[1], false))
		}
	}
}

// isNulled reports whether the values remove a default, by a null for one of the maps around it.
func isNulled(values *yamledit.Node, keys []string) bool {
	for i := range keys {
		if values.Get(keys[:i+1]...).Kind() == yamledit.Null {
			return true
		}
	}
	return false
}
