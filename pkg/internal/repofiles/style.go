package repofiles

import (
	"bytes"
	"path"
	"regexp"
	"slices"
)

// documentStart matches a YAML file whose first line of substance is ---.
var documentStart = regexp.MustCompile(`\A\x{feff}?(?:[ \t]*(?:#.*|%.*)?\r?\n)*---(?:\s|\z)`)

var leadingComments = regexp.MustCompile(`\A(?:#.*\n)*`)

// likeNeighbours starts a new YAML file with --- where most of those beside it do, as a linter may demand that.
// In a folder without any, those of the nearest folder above count.
func (f *Files) likeNeighbours(name string, data []byte) []byte {
	if len(data) == 0 || documentStart.Match(data) {
		return data
	}
	with, without := 0, 0
	for dir := name; dir != "." && with+without == 0; {
		dir = path.Dir(dir)
		for _, other := range f.Below(dir) {
			if path.Dir(other) != dir || !IsYAML(other) {
				continue
			}
			if text, _ := f.Read(other); documentStart.Match(text) {
				with++
			} else {
				without++
			}
		}
	}
	if with <= without {
		return data
	}
	start := "---\n"
	if bytes.Contains(data, []byte("\r\n")) {
		start = "---\r\n"
	}
	comments := leadingComments.Find(data)
	return slices.Concat(comments, []byte(start), data[len(comments):])
}
