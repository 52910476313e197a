package nginx

import (
	"cmp"
	_ "embed" // for the template
	"strconv"
	"strings"
)

//go:embed release.yaml.tmpl
var releaseTemplate string

func create(namespace string, replicas int) []byte {
	// Quoted, since a namespace may be called 123 or true.
	return []byte(strings.NewReplacer(
		"NAMESPACE", strconv.Quote(cmp.Or(namespace, chartName)),
		"REPLICAS", strconv.Itoa(replicas),
	).Replace(releaseTemplate))
}
