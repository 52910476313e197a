package traefik

import (
	"math"
	"testing"

	"portctl/pkg/internal/deploy/helm"
)

func TestDeclaredVersion(t *testing.T) {
	newest := version{typeInSpec, math.MaxInt}
	for text, want := range map[string]version{
		"34.2.1": {34, 34}, "v27.0.2": {27, 27}, "26.x": {26, 26}, "^33": {33, 33}, "~39.0.0": {39, 39}, "27.0.201+up27.0.2": {27, 27},
		">=20.0.0 <27.0.0": {26, 26}, "<27.1.0": {27, 27}, "<=27.0.0": {27, 27},
		"": newest, "*": newest, ">=20.0.0": newest,
		"${VERSION}": anyVersion(), "3.7.1": anyVersion(), "26.x || 27.x": anyVersion(),
	} {
		if got := declaredVersion(helm.Release{Chart: helm.Chart{Version: text}}); got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}
