package cli

import (
	"strings"
	"testing"
)

func TestGrowingTable(t *testing.T) {
	for terminal, want := range map[bool]string{
		false: "PORT  OWNER\n53    -\n54    games\n55    -\n",
		true:  "PORT\n53\nPORT  OWNER\n54    games\n55    -\n",
	} {
		var out strings.Builder
		table := &growingTable{streams: &streams{out: &out, outTerminal: terminal}, head: []string{"PORT", "OWNER"}}
		for _, row := range [][]cell{{{text: "53"}, {}}, {{text: "54"}, {text: "games"}}, {{text: "55"}, {}}} {
			table.add([][]cell{row})
			if err := table.flush(); err != nil {
				t.Fatal(err)
			}
		}
		if out.String() != want {
			t.Errorf("on a terminal: %t; got:\n%s", terminal, &out)
		}
	}
}
