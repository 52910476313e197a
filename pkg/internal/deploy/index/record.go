package index

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"portctl/pkg/internal/store"
)

const (
	// File is where the summaries are recorded. No deployer reads a file of that name.
	File = ".portctl/folders.index"

	// format changes with the meaning of a summary.
	format = 1
)

// sum stands for the names and git ids of a folder's files.
type sum [8]byte

func (s *sum) add(name string, id store.ID) {
	one := sha256.Sum256(append(append(make([]byte, 0, 256), name...), id[:]...))
	for i := range s {
		s[i] ^= one[i]
	}
}

// header starts a record, and tells one that was made by other rules.
func (i Interest) header() string {
	rules := sha256.Sum256(fmt.Append(nil, format, i))
	return fmt.Sprintf("# portctl's index %x: which folders a write need not read. Deleting it is safe.\n", rules[:4])
}

// record is a file's content: a line of hints, a line for each folder, and a sum of all that.
type record struct {
	// hints are the names, kinds and paths that any write asks for, so that their folders come with the first batch.
	hints     []token
	summaries map[sum]summary
}

func encodeTokens(tokens []token) string {
	var data []byte
	for _, t := range tokens {
		data = append(data, byte(t>>16), byte(t>>8), byte(t))
	}
	return base64.RawURLEncoding.EncodeToString(data)
}

func decodeTokens(text string) []token {
	data, _ := base64.RawURLEncoding.DecodeString(text) // the record's sum has vouched for it
	tokens := make([]token, len(data)/tokenSize)
	for i := range tokens {
		tokens[i] = tokenIn(data[i*tokenSize:])
	}
	return tokens
}

func trailer(body []byte) string { return fmt.Sprintf("# %.16x\n", sha256.Sum256(body)) }

// encode writes the summaries in the order of their folders, so that a new record differs from the last in few lines.
func (x *Index) encode(hints []token) []byte {
	var b bytes.Buffer
	b.WriteString(x.interest.header() + encodeTokens(hints) + "\n")
	for _, dir := range slices.Sorted(maps.Keys(x.folders)) {
		f := x.folders[dir]
		fmt.Fprintf(&b, "%s,%d,%s,%s,%s\n", base64.RawURLEncoding.EncodeToString(f.sum[:]), f.weight, encodeTokens(f.has), encodeTokens(f.includes), encodeTokens(f.uses))
	}
	b.WriteString(trailer(b.Bytes()))
	return b.Bytes()
}

// decode returns an empty record for one that is damaged, badly merged, or made by other rules.
func decode(data []byte, interest Interest) record {
	r := record{summaries: map[sum]summary{}}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	end := bytes.LastIndex(data, []byte("# "))
	if end <= 0 || string(data[end:]) != trailer(data[:end]) {
		return r
	}
	body, ours := strings.CutPrefix(string(data[:end]), interest.header())
	if !ours {
		return r
	}
	hints, body, _ := strings.Cut(body, "\n")
	r.hints = decodeTokens(hints)
	for line := range strings.SplitSeq(body, "\n") {
		fields := strings.Split(line, ",")
		if id, _ := base64.RawURLEncoding.DecodeString(fields[0]); len(fields) == 5 && len(id) == len(sum{}) && len(fields[1]) == 1 {
			r.summaries[sum(id)] = summary{weight(fields[1][0] - '0'), decodeTokens(fields[3]), decodeTokens(fields[4]), decodeTokens(fields[2])}
		}
	}
	return r
}
