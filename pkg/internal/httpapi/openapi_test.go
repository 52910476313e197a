package httpapi

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/inventory"
)

func TestOpenAPIDescribesTheRoutes(t *testing.T) {
	r := newRig(t).start()
	text := r.Get("/openapi.json").Body
	var api struct {
		Paths map[string]map[string]struct {
			Security  *[]struct{}
			Responses map[int]struct{}
		}
		Components map[string]map[string]struct{ Properties map[string]struct{} }
	}
	if err := json.Unmarshal([]byte(text), &api); err != nil {
		t.Fatal(err)
	}

	routes := new(server).routes()
	equal(t, "paths", len(api.Paths), len(routes))
	for _, route := range routes {
		described := api.Paths[route.path][strings.ToLower(route.method)]
		equal(t, route.path+" methods", len(api.Paths[route.path]), 1)
		equal(t, route.path+" needs no token", described.Security != nil, route.probe)
		for _, status := range []int{200, r.Do(route.method, route.path, "").Status} {
			_, ok := described.Responses[status]
			equal(t, fmt.Sprint(route.path, " has ", status), ok, true)
		}
	}

	for _, ref := range regexp.MustCompile(`"\$ref": "#/components/(\w+)/(\w+)"`).FindAllStringSubmatch(text, -1) {
		_, ok := api.Components[ref[1]][ref[2]]
		equal(t, ref[0]+" exists", ok, true)
	}
	for schema, fields := range map[string][]string{
		"Reservation": jsonFields[reservation](""), "Allocation": jsonFields[mapping](""),
		"Removal": jsonFields[mapping]("secret"), "Port": jsonFields[inventory.Port]("secret"),
	} {
		equal(t, schema, fmt.Sprint(slices.Sorted(maps.Keys(api.Components["schemas"][schema].Properties))), fmt.Sprint(fields))
	}
}

func jsonFields[T any](except string) (names []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != except && name != "-" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
