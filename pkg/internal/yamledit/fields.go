package yamledit

import (
	"maps"
	"slices"
	"strconv"
)

// TextField is a field whose value is a string.
func TextField(key, value string) Field { return Field{key, String(value)} }

// IntField is a field whose value is an integer.
func IntField(key string, value int) Field { return Field{key, Int(value)} }

// BoolField is a field whose value is true or false.
func BoolField(key string, value bool) Field {
	return Field{key, Value{form: bareForm, text: strconv.FormatBool(value)}}
}

// MapField is a field whose value is a map.
func MapField(key string, fields ...Field) Field { return Field{key, MapOf(fields...)} }

// OneItemField is a field whose value is a list of one map.
func OneItemField(key string, fields ...Field) Field { return Field{key, ListOf(MapOf(fields...))} }

// TextFields returns a text field for each entry of a map, in the order of their keys.
func TextFields(values map[string]string) []Field {
	var fields []Field
	for _, key := range slices.Sorted(maps.Keys(values)) {
		fields = append(fields, TextField(key, values[key]))
	}
	return fields
}

// TextList returns a list of texts.
func TextList(texts []string) Value {
	var items []Value
	for _, text := range texts {
		items = append(items, String(text))
	}
	return ListOf(items...)
}
