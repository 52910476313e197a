package manifest

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

// ErrEncrypted marks a value that SOPS has encrypted.
var ErrEncrypted = errors.New("it is encrypted")

// Entry is a key of a generated ConfigMap or Secret whose value is a file.
type Entry struct {
	Key, File string
	// Item is where the generator names the file. It stands for the value in the object's Doc.
	Item *yamledit.Node
}

// Generated returns a ConfigMap or Secret that the kustomization file generates. It has no content yet.
func Generated(r *Reader, id ID, file string) *Object {
	return &Object{ID: id, Version: "v1", file: file, reader: r}
}

// AddFiles records entries whose values are files.
func (o *Object) AddFiles(r *Reader, entries []Entry) {
	o.reader, o.entries = r, slices.Concat(entries, o.entries)
}

// HasFiles reports whether it has such entries.
func (o *Object) HasFiles() bool { return len(o.entries) > 0 }

// SubstituteInFiles sets what replaces the variables in those files.
func (o *Object) SubstituteInFiles(substitute func(string) string) { o.substitute = substitute }

// Keys returns the keys of a ConfigMap or Secret.
func (o *Object) Keys() []string {
	var keys []string
	for _, e := range slices.Concat(o.Doc().Get("data").Entries(), o.Doc().Get("stringData").Entries()) {
		keys = append(keys, e.Key.Text())
	}
	return keys
}

// value is an entry of a ConfigMap or Secret.
type value struct {
	node *yamledit.Node
	text string
	// file is set where the text is a file's, and inline where it is the node's.
	file   string
	inline bool
}

func (o *Object) value(key string) (value, error) {
	doc := o.Doc()
	node, encoded := doc.Get("stringData", key), false
	if node == nil {
		node, encoded = doc.Get("data", key), o.Kind == "Secret"
	}
	if node == nil {
		return value{}, o.Err()
	}
	v := value{node: node, text: node.Text(), inline: !encoded && node.Written().Key().Text() == key}
	if i := slices.IndexFunc(o.entries, func(e Entry) bool { return e.Key == key && e.Item.Written() == node.Written() }); i >= 0 {
		v.file = o.entries[i].File
		if !o.reader.Files.Has(v.file) {
			return v, fault.New(fault.BadFile, "the file does not exist").At(v.file, 0)
		}
		data, err := o.reader.Files.Read(v.file)
		if err != nil {
			return v, err
		}
		if v.text = string(data); o.substitute != nil && o.Kind != "Secret" {
			v.text = o.substitute(v.text)
		}
		encoded = false
	}
	if strings.Contains(v.text, "ENC[AES256_GCM,") {
		at := node.Position()
		if v.file != "" {
			at = fault.Position{File: v.file}
		}
		return v, fault.New(fault.BadFile, "cannot read %s of the %s: %w", key, o.ID, ErrEncrypted).In(at)
	}
	if encoded {
		data, err := base64.StdEncoding.DecodeString(v.text)
		if err != nil {
			return v, fault.New(fault.BadFile, "%s of the %s is not base64", key, o.ID).In(node.Position())
		}
		v.text = string(data)
	}
	return v, nil
}

// Text returns an entry of a ConfigMap or a clear Secret, and whether there is such a key.
func (o *Object) Text(key string) (text string, found bool, err error) {
	v, err := o.value(key)
	return v.text, v.node != nil, err
}

// Data returns an entry of a ConfigMap or a clear Secret, read as YAML. written is the root that can be
// edited, which is nil for base64 or a literal, and effective is the same after variables.
// Both are nil if there is no such key.
func (o *Object) Data(key string) (effective, written *yamledit.Node, err error) {
	v, err := o.value(key)
	switch {
	case err != nil || v.node == nil:
		return nil, nil, err
	case v.inline:
		return Embedded(v.node)
	case v.file == "":
		effective, err = ParseAt(v.node, v.text)
		return effective, nil, err
	}
	if written, err = o.reader.Files.Values(v.file); err != nil || o.substitute == nil {
		return written, written, err
	}
	if data, _ := o.reader.Files.Read(v.file); string(data) == v.text {
		return written, written, nil
	}
	type input struct {
		written *yamledit.Node
		text    string
	}
	effective, err = Remember(o.reader, input{written, v.text}, func() (*yamledit.Node, error) {
		parsed, err := ParseAt(written, v.text)
		if err != nil {
			return nil, err
		}
		return yamledit.Trace(parsed, written, nil, nil), nil
	})
	if err != nil {
		return nil, nil, err
	}
	return effective, written, nil
}

// Embedded returns the YAML in a string as it is now, and as it was written before any variables.
// written is nil where only the variables make it YAML.
func Embedded(text *yamledit.Node) (effective, written *yamledit.Node, err error) {
	written, err = text.Written().Embedded()
	if text.Text() == text.Written().Text() {
		return written, written, err
	}
	if effective, err = ParseAt(text, text.Text()); err != nil || written == nil {
		return effective, nil, err
	}
	return yamledit.Trace(effective, written, nil, nil), written, nil
}

// ParseAt reads YAML that is written nowhere into nodes that stand for origin.
func ParseAt(origin *yamledit.Node, text string) (*yamledit.Node, error) {
	root, err := yamledit.DerivedScalar(origin, text, true).Embedded()
	if err != nil {
		return nil, err
	}
	return yamledit.Trace(root, nil, nil, origin), nil
}
