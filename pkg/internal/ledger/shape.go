package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// checkShape requires one JSON value with no key twice in an object. A bad merge leaves
// such keys, and encoding/json would keep the last in silence. It returns the offset of a fault.
func checkShape(data []byte) (int64, error) {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		if bytes.Contains(data, []byte("\n<<<<<<< ")) {
			return syntax.Offset, errors.New("it holds the markers of a merge conflict")
		}
		return syntax.Offset, fmt.Errorf("it is not JSON: %w", syntax)
	}
	// The text is valid, so a colon outside strings follows a key.
	var objects []map[string]bool
	var text []byte
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			start := i + 1
			for i = start; data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
			text = data[start:i]
		case '{':
			objects = append(objects, map[string]bool{})
		case '}':
			objects = objects[:len(objects)-1]
		case ':':
			seen := objects[len(objects)-1]
			if seen[string(text)] {
				return int64(i), fmt.Errorf("the key %q stands twice", text)
			}
			seen[string(text)] = true
		}
	}
	return 0, nil
}
