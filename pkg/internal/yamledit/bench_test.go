package yamledit

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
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
					if err := decode(strings.NewReader(src), func(*yaml.Node) {}); err != nil {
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

// BenchmarkLargeFile shows what reading and editing 2 MiB allocates, and how much a parsed file keeps.
// "decode" is what the parser alone needs for one pass.
func BenchmarkLargeFile(b *testing.B) {
	const listener = "  - name: tcp-1\n    port: 1\n    protocol: TCP\n"
	const gateway = "kind: Gateway\nspec:\n  listeners:\n"
	for _, layout := range []struct{ name, src string }{
		{"one-document", gateway + strings.Repeat(listener, 2<<20/len(listener))},
		{"many-documents", strings.Repeat("---\n"+gateway+listener, 2<<20/len(gateway+listener))},
	} {
		run := func(name string, step func(b *testing.B)) {
			b.Run(layout.name+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				step(b)
			})
		}
		run("decode", func(b *testing.B) {
			for b.Loop() {
				if err := decode(strings.NewReader(layout.src), func(*yaml.Node) {}); err != nil {
					b.Fatal(err)
				}
			}
		})
		run("parse", func(b *testing.B) {
			var file *File
			before := liveBytes()
			for b.Loop() {
				file = mustParse(b, layout.src)
			}
			b.ReportMetric(liveBytes()-before, "kept-B")
			runtime.KeepAlive(file)
		})
		run("apply", func(b *testing.B) {
			file := mustParse(b, layout.src)
			for b.Loop() {
				e := file.Edit()
				e.Append(file.Docs()[0], []string{"spec", "listeners"}, String("x"))
				if _, err := e.Apply(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
