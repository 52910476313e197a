package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
)

// cell is a table's text before it is padded and painted.
type cell struct {
	text   string
	colour colour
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
		text := shorten(c.text, widths[i])
		b.WriteString(s.paint(s.outTerminal, c.colour, text) + strings.Repeat(" ", widths[i]-utf8.RuneCountInString(text)+columnGap))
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

// portTable lays out ports. With several ingresses, each row also says where it belongs.
// On a terminal, runs of open ports share a row and times are relative.
func (s *streams) portTable(rows []inventory.Port, headers, several bool) string {
	head := []string{"PORT", "PROTOCOL", "STATUS", "TARGET", "NODEPORT", "OWNER", "EXPIRES"}
	byHost := several || slices.ContainsFunc(rows, func(p inventory.Port) bool { return p.SNI != "" })
	if byHost {
		head = append(head, "SNI")
	}
	if several {
		head = slices.Concat([]string{"CLUSTER", "INGRESS"}, head, []string{"FILE"})
	}
	proposed := slices.ContainsFunc(rows, func(p inventory.Port) bool { return p.Branch != "" })
	if proposed {
		head = append(head, "BRANCH")
	}
	head = append(head, "IP", "FROM")
	var grid [][]cell
	for i := 0; i < len(rows); i++ {
		row, run := rows[i], ports.Single(rows[i].Port)
		for next := row; s.outTerminal && row.Status == inventory.Opened && i+1 < len(rows); i++ {
			if next.Port++; rows[i+1] != next {
				break
			}
			run.Last++
		}
		tint := map[inventory.Status]colour{inventory.Mapped: green, inventory.Reserved: yellow, inventory.Freed: red, inventory.Direct: cyan, inventory.Proposed: yellow}[row.Status]
		cells := []cell{
			{run.String(), bold}, {string(row.Protocol), plain}, {string(row.Status), cmp.Or(tint, dim)},
			{row.Target, plain}, {portText(row.NodePort), plain}, {row.Owner, plain}, {s.expiry(row.ExpiresAt), dim},
		}
		if byHost {
			cells = append(cells, cell{row.SNI, plain})
		}
		if several {
			cells = slices.Concat([]cell{{row.Cluster, plain}, {row.Ingress, plain}}, cells, []cell{{fault.Place(row.File, row.Line), dim}})
		}
		if proposed {
			cells = append(cells, cell{row.Branch, dim})
		}
		grid = append(grid, append(cells, cell{string(row.IPs), plain}, cell{string(row.SourceRanges), plain}))
	}
	return s.table(head, grid, headers)
}

func (s *streams) showTable(rows []inventory.Port) string { return s.portTable(rows, true, false) }

// table lays out cells. In a pipe every row has every column, so that awk can read it.
// On a terminal, empty columns are left out, and the rest fit its width.
func (s *streams) table(head []string, grid [][]cell, headers bool) string {
	if len(grid) == 0 {
		return ""
	}
	widths, titles := make([]int, len(head)), make([]cell, len(head))
	for i, name := range head {
		for _, row := range grid {
			row[i].text = printable(row[i].text)
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i].text))
		}
		if titles[i] = (cell{name, dim}); widths[i] > 0 || !s.outTerminal {
			widths[i] = max(widths[i], len(name))
		}
	}
	last, below := len(head)-1, false
	if s.outTerminal && s.width > 0 {
		fitted := fit(head, widths, s.width)
		// A sentence that has no room goes below its row, whole.
		if below = slices.Contains([]string{"REASON", "NOTE"}, head[last]) && !slices.Equal(fitted, widths); below {
			widths[last], titles[last] = 0, cell{}
			fitted = fit(head, widths, s.width)
		}
		s.cut = s.cut || !slices.Equal(fitted, widths)
		widths = fitted
	}
	if headers {
		grid = append([][]cell{titles}, grid...)
	}
	var b strings.Builder
	for _, row := range grid {
		b.WriteString(s.line(row, widths))
		if below && row[last].text != "" {
			b.WriteString("  " + s.paint(true, dim, row[last].text) + "\n")
		}
	}
	return b.String()
}

// sayIfCut tells how to see what a table had no room for.
func (s *streams) sayIfCut() {
	if s.cut {
		s.say(dim, "", "cut to fit; a pipe or -o json has it whole")
	}
}
