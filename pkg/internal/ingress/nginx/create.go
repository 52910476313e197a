package nginx

import (
	_ "embed" // for the template
	"strconv"
	"strings"
)

//go:embed release.yaml.tmpl
var releaseTemplate string

// Create returns the manifests of a working ingress. The namespace must be a valid name.
func Create(namespace string, replicas int) []byte {
	// Quoted, since a namespace may be called 123 or true.
	return []byte(strings.NewReplacer(
		"NAMESPACE", strconv.Quote(namespace),
		"REPLICAS", strconv.Itoa(replicas),
	).Replace(releaseTemplate))
}
