package yamledit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ParseJSON returns the content of JSON that a program has made, with the keys of its maps in order.
// The nodes are written in no file, and have no position.
func ParseJSON(data []byte) (*Node, error) {
	src := &source{bareEnd: -1, placed: true}
	if len(data) > MaxEntries && Entries(data) > MaxEntries {
		return nil, src.errorf(0, "it has more than %d entries", MaxEntries)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var content any
	if err := decoder.Decode(&content); err != nil {
		return nil, err
	}
	return src.nodeOf(content, nil), nil
}

func (s *source) nodeOf(content any, parent *Node) *Node {
	n := &Node{src: s, parent: parent, kind: Scalar}
	switch content := content.(type) {
	case map[string]any:
		n.kind = Map
		for _, key := range slices.Sorted(maps.Keys(content)) {
			value := s.nodeOf(content[key], n)
			value.key = s.nodeOf(key, n)
			n.addValue(value)
		}
	case []any:
		n.kind = List
		for _, item := range content {
			n.kids = append(n.kids, s.nodeOf(item, n))
		}
	case string:
		n.text, n.tag, n.style = content, strTag, doubleQuoted
	case nil:
		n.kind, n.text, n.tag = Null, "null", nullTag
	default:
		n.text = fmt.Sprint(content)
		if _, isNumber := content.(json.Number); isNumber && !strings.ContainsAny(n.text, ".eE") {
			n.tag = intTag
		}
	}
	return n
}
