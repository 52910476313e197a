package ledger

import (
	"path"
	"strings"
)

// A state file is named after its ingress file. It lies beside that, or apart where a deployer would
// take it for a manifest: infra/edge.yaml has infra/edge.yaml-state.json or .portctl/infra+edge.yaml.state.
const (
	// Suffix ends the name of a state file that lies beside its ingress file.
	Suffix = "-state.json"

	apartFolder = ".portctl/"
	apartSuffix = ".state"
)

// IsStateFile reports whether a path is named as a state file.
func IsStateFile(name string) bool { return strings.HasSuffix(Beside(name), Suffix) }

// Apart returns the name under .portctl of a state file that would otherwise lie beside its ingress file.
func Apart(beside string) string {
	flat := strings.NewReplacer("/", "+", "+", "%2B", "%", "%25").Replace(strings.TrimSuffix(beside, Suffix))
	return apartFolder + flat + apartSuffix
}

// Beside is the reverse of Apart. It returns any other name as it is.
func Beside(name string) string {
	flat, inFolder := strings.CutPrefix(name, apartFolder)
	if flat, ok := strings.CutSuffix(flat, apartSuffix); ok && inFolder {
		return strings.NewReplacer("+", "/", "%2B", "+", "%25", "%").Replace(flat) + Suffix
	}
	return name
}

// IngressFile returns the file that a state file is named after.
func IngressFile(name string) string {
	name = Beside(name)
	dir, base := path.Split(name)
	for _, ext := range []string{".yaml", ".yml"} {
		if stem, _, ok := strings.Cut(base, ext+"-"); ok {
			return dir + stem + ext
		}
	}
	return strings.TrimSuffix(name, Suffix)
}
