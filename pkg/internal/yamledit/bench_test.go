package yamledit

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// BenchmarkEdit runs Parse, the edits and Apply on maps of two sizes. Ten times the entries should
// take ten times as long, and "decode" is what the parser alone needs for one pass.
func BenchmarkEdit(b *testing.B) {
	for _, layout := range []struct{ name, open, entry, close string }{
		{"block", "tcp:\n", "  \"%d\": ns/svc:80 # c\n", ""},
		{"one-line", "tcp: {", `"%d": ns/svc:80, `, "}\n"},
	} {
		for _, size := range []int{1000, 10_000} {
			var entries strings.Builder
			for i := range size {
				fmt.Fprintf(&entries, layout.entry, 2*i)
			}
			src := layout.open + entries.String() + layout.close
			run := func(name string, count int, edit func(e *Editor, tcp *Node, i int)) {
				b.Run(fmt.Sprintf("%s/%d/%s", layout.name, size, name), func(b *testing.B) {
					for b.Loop() {
						apply(b, src, func(_ failer, e *Editor, f *File) {
							for i := range count {
								edit(e, f.Docs()[0].Get("tcp"), i)
							}
						})
					}
				})
			}
			add := func(e *Editor, tcp *Node, i int) { e.Set(tcp, []string{strconv.Itoa(2*i + 1)}, String("a/b:1")) }
			b.Run(fmt.Sprintf("%s/%d/decode", layout.name, size), func(b *testing.B) {
				for b.Loop() {
					if _, err := decode(strings.NewReader(src)); err != nil {
						b.Fatal(err)
					}
				}
			})
			run("add-one", 1, add)
			run("add-all", size, add)
			run("replace-all", size, func(e *Editor, tcp *Node, i int) { e.Set(tcp, []string{strconv.Itoa(2 * i)}, String("a/b:1")) })
			run("delete-all", size, func(e *Editor, tcp *Node, i int) { e.Delete(tcp, []string{strconv.Itoa(2 * i)}) })
		}
	}
}
