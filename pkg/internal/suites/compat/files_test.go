package compat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

var routePattern = regexp.MustCompile(`(?m)^.?kind: (TCP|UDP)Route$`)

func isStateFile(name string) bool { return strings.HasSuffix(name, "-state.json") }

// compareFiles compares the files that either side has written: byte for byte, but for state files
// and for the routes that portctl wrote.
func compareFiles(want, got map[string]string) []string {
	either := maps.Clone(want)
	maps.Copy(either, got)
	var differences []string
	for _, name := range slices.Sorted(maps.Keys(either)) {
		meaning := routesMeaning
		if isStateFile(name) {
			meaning = stateMeaning
		}
		if want[name] != got[name] {
			differences = append(differences, compareText(name, meaning(want[name]), meaning(got[name]))...)
		}
	}
	return differences
}

// routesMeaning rewrites portctl's routes without the fields that say what the API server assumes anyway.
func routesMeaning(content string) string {
	documents := strings.Split(content, "---\n")
	for i, text := range documents {
		var route any
		if routePattern.MatchString(text) && strings.Contains(text, "managed-by: portctl") && yaml.Unmarshal([]byte(text), &route) == nil {
			dropDefaults("", route)
			documents[i] = indented(route)
		}
	}
	return strings.Join(documents, "---\n")
}

func dropDefaults(field string, value any) {
	defaults := map[string]map[string]any{
		"parentRefs":  {"group": "gateway.networking.k8s.io", "kind": "Gateway"},
		"backendRefs": {"group": "", "kind": "Service", "weight": 1},
	}[field]
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropDefaults(field, item)
		}
	case map[string]any:
		for key, child := range value {
			if assumed, ok := defaults[key]; ok && assumed == child {
				delete(value, key)
			}
			dropDefaults(key, child)
		}
	}
}

// stateMeaning rewrites a state file without the records that change no decision. Any added field
// counts, since the released binary refuses a file that has one.
func stateMeaning(content string) string {
	var fields map[string]any
	var state struct {
		Settings            struct{ Range, Cooldown string }
		PreOpenPorts        []int
		Blocklist           map[int]struct{}
		Reservations, Freed map[int]any
	}
	if json.Unmarshal([]byte(content), &fields) != nil || json.Unmarshal([]byte(content), &state) != nil {
		return content
	}
	first, last := 49152, 65535
	_, _ = fmt.Sscanf(state.Settings.Range, "%d-%d", &first, &last) // the default stays where none is recorded
	cooldown, _ := time.ParseDuration(cmp.Or(state.Settings.Cooldown, "24h"))

	// A freed number matters while it cools down in the pool's range. After that it is like one never used.
	for port, when := range state.Freed {
		if !slices.Contains(state.PreOpenPorts, port) && state.Reservations[port] == nil {
			delete(state.Blocklist, port)
		}
		if at, err := time.Parse(time.RFC3339, fmt.Sprint(when)); port < first || port > last || cooldown < time.Minute ||
			err == nil && time.Since(at) > cooldown {
			delete(state.Freed, port)
		}
	}
	fields["blocklist"], fields["freed"] = slices.Sorted(maps.Keys(state.Blocklist)), fmt.Sprint(state.Freed)
	delete(fields, "note")
	if note := regexp.MustCompile(`\+argocd:[\w-]+`).FindString(content); note != "" {
		fields["note"] = note
	}
	return indented(fields)
}

func indented(value any) string {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err.Error()
	}
	return string(text) + "\n"
}
