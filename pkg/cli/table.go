package cli

import (
	"cmp"
	"strings"
	"time"
	"unicode/utf8"

	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
)

// cell is a table's text before it is padded and painted.
type cell struct {
	text   string
	colour colour
}

// table lays out ports. In a pipe every row has every column, so that awk can read it. On a
// terminal, runs of open ports share a row, times are relative and empty columns are left out.
func (s *streams) table(rows []operation.Port, headers bool) string {
	if len(rows) == 0 {
		return ""
	}
	var grid [][]cell
	for i := 0; i < len(rows); i++ {
		row, run := rows[i], ports.Single(rows[i].Port)
		for s.outTerminal && row.Status == operation.Opened && i+1 < len(rows) && rows[i+1] == (operation.Port{Port: run.Last + 1, Status: operation.Opened}) {
			i++
			run.Last++
		}
		tint := map[operation.Status]colour{operation.Mapped: green, operation.Reserved: yellow, operation.Freed: red}[row.Status]
		grid = append(grid, []cell{
			{run.String(), bold}, {string(row.Protocol), plain}, {string(row.Status), cmp.Or(tint, dim)},
			{printable(row.Target), plain}, {portText(row.NodePort), plain}, {printable(row.Owner), plain}, {s.expiry(row.ExpiresAt), dim},
		})
	}
	var head []cell
	for _, name := range []string{"PORT", "PROTOCOL", "STATUS", "TARGET", "NODEPORT", "OWNER", "EXPIRES"} {
		head = append(head, cell{name, dim})
	}
	widths := make([]int, len(head))
	for i := range widths {
		for _, row := range grid {
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i].text))
		}
		if widths[i] > 0 || !s.outTerminal {
			widths[i] = max(widths[i], len(head[i].text))
		}
	}
	if headers {
		grid = append([][]cell{head}, grid...)
	}
	var b strings.Builder
	for _, row := range grid {
		b.WriteString(s.line(row, widths))
	}
	return b.String()
}

func (s *streams) line(row []cell, widths []int) string {
	var b strings.Builder
	for i, c := range row {
		if widths[i] == 0 {
			continue
		}
		if c.text == "" {
			c = cell{"-", dim}
		}
		b.WriteString(s.paint(s.outTerminal, c.colour, c.text) + strings.Repeat(" ", widths[i]-utf8.RuneCountInString(c.text)+2))
	}
	return strings.TrimRight(b.String(), " ") + "\n"
}

func (s *streams) expiry(at time.Time) string {
	switch left := time.Until(at); {
	case at.IsZero():
		return ""
	case !s.outTerminal:
		return at.Format(time.RFC3339)
	case left <= 0:
		return "expired"
	case left < time.Minute:
		return "in " + left.Round(time.Second).String()
	default:
		return "in " + strings.TrimSuffix(left.Round(time.Minute).String(), "0s")
	}
}

func (s *streams) showTable(rows []operation.Port) string { return s.table(rows, true) }
