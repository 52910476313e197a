package cli

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTablesFitTheTerminal(t *testing.T) {
	const target, file = "games/minecraft-server:25565", "kubernetes/main/apps/games/minecraft/helmrelease.yaml:41"
	render := func(width int) (table, note string) {
		var stderr strings.Builder
		s := &streams{err: &stderr, outTerminal: true, width: width}
		row := []cell{{text: "25565"}, {text: target}, {text: file}, {text: "203.0.113.0/24"}}
		table = s.table([]string{"PORT", "TARGET", "FILE", "FROM"}, [][]cell{row}, true)
		s.sayIfCut()
		return table, stderr.String()
	}
	for width, want := range map[int]string{
		120: "25565  " + target + "  " + file + "  203.0.113.0/24",
		80:  "25565  " + target + "  kubernet…",
		60:  "25565  " + target + "  203.0.113.0/24",
		40:  "25565  games…erver:25565  203.0.113.0/24",
	} {
		if table, note := render(width); !strings.Contains(table, want) || (note == "") != (width == 120) {
			t.Errorf("in %d columns:\n%s%s", width, table, note)
		}
	}
	for width := 12; width < 120; width++ {
		table, _ := render(width)
		for line := range strings.Lines(table) {
			if utf8.RuneCountInString(line)-1 > width {
				t.Errorf("in %d columns:\n%s", width, table)
			}
		}
	}
}
