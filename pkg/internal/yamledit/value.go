package yamledit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// form is the type of a value to write.
type form uint8

const (
	nullForm form = iota
	stringForm
	bareForm   // a number or boolean
	numberForm // an integer that may be quoted
	mapForm
	listForm
	documentForm
)

// Value is something to write. The zero Value is null.
type Value struct {
	form   form
	text   string
	fields []Field // a list's items have no keys
}

// Field is a key of a map to write, with its value.
type Field struct {
	Key   string
	Value Value
}

// String is quoted as its siblings are, else as the file's strings are, and in any case so that
// YAML 1.1 and 1.2 both read it back as s.
func String(s string) Value { return Value{form: stringForm, text: s} }

// Int is a bare integer.
func Int(n int) Value { return Value{form: bareForm, text: strconv.Itoa(n)} }

// Number is a bare integer, or a quoted one where its siblings are quoted numbers.
func Number(n int) Value { return Value{form: numberForm, text: strconv.Itoa(n)} }

// MapOf is a map of the fields, whose keys must differ.
func MapOf(fields ...Field) Value { return Value{form: mapForm, fields: fields} }

// ListOf is a list of the items.
func ListOf(items ...Value) Value {
	v := Value{form: listForm, fields: make([]Field, len(items))}
	for i, item := range items {
		v.fields[i].Value = item
	}
	return v
}

// Document is a block string that holds v as YAML, which Embedded reads.
func Document(v Value) Value { return Value{form: documentForm, fields: []Field{{Value: v}}} }

// Encode returns v as a new document in block style.
func Encode(v Value) []byte {
	var b strings.Builder
	defaultRenderer().document(&b, newDraft(v), 0)
	return []byte(b.String())
}

// FromJSON converts one JSON value, and keeps the order of keys.
func FromJSON(data []byte) (Value, error) {
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return Value{}, fmt.Errorf("read JSON: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return jsonValue(decoder)
}

func jsonValue(decoder *json.Decoder) (Value, error) {
	token, err := decoder.Token()
	switch token := token.(type) {
	case string:
		return String(token), nil
	case json.Number, bool:
		return Value{form: bareForm, text: fmt.Sprint(token)}, nil
	case json.Delim:
		if token == '{' {
			return jsonCollection(decoder, mapForm)
		}
		return jsonCollection(decoder, listForm)
	}
	return Value{}, err
}

func jsonCollection(decoder *json.Decoder, form form) (Value, error) {
	v := Value{form: form}
	for decoder.More() {
		var key Value
		var err error
		if form == mapForm {
			if key, err = jsonValue(decoder); err != nil {
				return Value{}, err
			}
		}
		value, err := jsonValue(decoder)
		if err != nil {
			return Value{}, err
		}
		v.fields = append(v.fields, Field{key.text, value})
	}
	_, err := decoder.Token()
	return v, err
}
