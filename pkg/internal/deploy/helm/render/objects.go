package render

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// maxOutput is how many bytes of objects a release may have.
const maxOutput = 16 << 20

// Object is one that a chart makes.
type Object struct {
	// Template made it, and is named from the chart's folder. A dependency's is below charts/ALIAS.
	Template string
	// Chart is the name of the chart or dependency that has the template.
	Chart                             string
	APIVersion, Kind, Namespace, Name string
	JSON                              []byte
}

type head struct {
	APIVersion, Kind string
	Metadata         struct {
		Name, Namespace string
		Annotations     map[string]any
	}
	Items []json.RawMessage
}

// objectsIn returns the objects in the texts that templates gave, by the templates' names.
func objectsIn(texts map[string]string) ([]Object, error) {
	var objects []Object
	size := 0
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		_, template, _ := strings.Cut(name, "/")
		for text := range strings.SplitSeq("\n"+strings.TrimSpace(texts[name]), "\n---") {
			if text = strings.TrimSpace(text); text == "" {
				continue
			}
			data, err := yaml.YAMLToJSON([]byte(text + "\n"))
			if err == nil {
				objects, err = appendObject(objects, template, data)
			}
			if err != nil { // its text may quote a value
				return nil, fmt.Errorf("%s does not make well-formed objects", template)
			}
			if size += len(data); size > maxOutput {
				return nil, fmt.Errorf("it makes more than %d MiB of objects", maxOutput>>20)
			}
		}
	}
	return objects, nil
}

func appendObject(objects []Object, template string, data []byte) ([]Object, error) {
	var h head
	err := json.Unmarshal(data, &h)
	if err != nil || h.Kind == "" || !isInstalled(h) {
		return objects, err
	}
	if !strings.HasSuffix(h.Kind, "List") || h.Items == nil {
		return append(objects, Object{template, "", h.APIVersion, h.Kind, h.Metadata.Namespace, h.Metadata.Name, data}), nil
	}
	for _, item := range h.Items {
		if objects, err = appendObject(objects, template, item); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// isInstalled is false for a hook that runs only in a test, a rollback or a removal.
func isInstalled(h head) bool {
	hooks, _ := h.Metadata.Annotations["helm.sh/hook"].(string)
	return hooks == "" || strings.Contains(hooks, "install") || strings.Contains(hooks, "upgrade")
}
