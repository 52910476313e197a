package render

import (
	"maps"
	"slices"
	"strings"
	"text/template"
	"time"
)

// certificate has the fields of the one that Sprig's functions return.
type certificate struct{ Cert, Key string }

// steadyFunctions replace those whose result differs from run to run, so that an edit changes only what it bears on.
// They also spare the seconds that making a key takes.
func steadyFunctions() template.FuncMap {
	functions := template.FuncMap{
		"now":     func() time.Time { return time.Unix(0, 0).UTC() },
		"randInt": func(lowest, _ int) int { return lowest },
		"shuffle": func(text string) string { return text },
		"uuidv4":  func() string { return "00000000-0000-4000-8000-000000000000" },
		"keys": func(dicts ...map[string]any) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
		"randNumeric": func(length int) string { return strings.Repeat("1", length) },
	}
	for name := range strings.FieldsSeq("randAlpha randAlphaNum randAscii randBytes") {
		functions[name] = func(length int) string { return strings.Repeat("x", length) }
	}
	for name := range strings.FieldsSeq("ago bcrypt htpasswd encryptAES genPrivateKey") {
		functions[name] = func(...any) string { return "generated" }
	}
	for name := range strings.FieldsSeq(`buildCustomCert genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey
		genSignedCert genSignedCertWithKey`) {
		functions[name] = func(...any) certificate { return certificate{"generated", "generated"} }
	}
	return functions
}
