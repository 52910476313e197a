// Package project lets tests read the files of this project, so that they can run what the docs show.
package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Root returns the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("no go.mod above the test's folder (%v)", err)
	return ""
}

// File returns the content of a file of the project.
func File(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(Root(t), path))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// Block is a fenced block of YAML in a Markdown page.
type Block struct {
	// Line is the line of the opening fence.
	Line int
	Text string
}

// Blocks returns a page's YAML blocks, without the indentation that a list gives them.
func Blocks(t testing.TB, page string) []Block {
	t.Helper()
	var blocks []Block
	var open Block
	var indent string
	for i, line := range strings.Split(File(t, page), "\n") {
		switch fence := strings.TrimSpace(line); {
		case fence == "```yaml":
			open = Block{Line: i + 1}
			indent, _, _ = strings.Cut(line, fence)
		case open.Line == 0:
		case fence == "```":
			blocks, open = append(blocks, open), Block{}
		default:
			open.Text += strings.TrimPrefix(line, indent) + "\n"
		}
	}
	return blocks
}
