package cli

import (
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/history"
	"portctl/pkg/internal/inventory"
)

const formatMarkdown = "markdown"

// maxMarkdownList bounds each of the comment's two long parts, as GitHub takes 65,536 characters at most.
const maxMarkdownList = 28_000

// markdown returns a diff as a comment for reviewers.
func markdown(d history.Diff) string {
	var b strings.Builder
	b.WriteString("### Ports\n\n" + markdownSummary(d) + "\n")
	changes, pool := splitPool(d.Changes)
	runs := changeRuns(changes)
	// What opens or widens comes first and reservations last, so that a long list never crowds it out.
	rank := func(r changeRun) int {
		switch {
		case r.Status == inventory.Reserved:
			return 2
		case r.Kind == history.Opened || r.Kind == history.Widened:
			return 0
		}
		return 1
	}
	slices.SortStableFunc(runs, func(a, b changeRun) int { return rank(a) - rank(b) })
	if len(runs) > 0 {
		b.WriteString("\n" + markdownTable(runs))
	}
	if pool != "" {
		b.WriteString("\n" + pool + "\n")
	}
	if len(d.Unread) > 0 {
		b.WriteString("\n" + markdownUnread(d.Unread))
	}
	if len(d.Unknown) > 0 {
		b.WriteString("\nThese ports can no longer be seen, and may still be open: " + codeSpan(unknownPorts(d)) + "\n")
	}
	for _, r := range d.Renamed {
		fmt.Fprintf(&b, "\nThe cluster %s is now called %s, and has the same ports.\n", codeSpan(r.From), codeSpan(r.To))
	}
	return b.String()
}

func markdownSummary(d history.Diff) string {
	counts, reserved := map[history.Kind]int{}, 0
	for _, c := range d.Changes {
		switch c.Status {
		case inventory.Opened:
		case inventory.Reserved:
			reserved++
		default:
			counts[c.Kind]++
		}
	}
	var parts []string
	for _, kind := range []history.Kind{history.Opened, history.Widened, history.Closed, history.Retargeted, history.Narrowed} {
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[kind], kind))
		}
	}
	if reserved > 0 {
		parts = append(parts, fmt.Sprintf("%d changed among the reservations", reserved))
	}
	switch {
	case len(parts) > 0:
		return strings.Join(parts, ", ") + "."
	case len(d.Unread)+len(d.Unknown) == 0:
		return "No port opens, closes or changes target."
	}
	return "No port changes in what can be read."
}

// markdownTable returns the changes, as far as a comment has room for them.
func markdownTable(runs []changeRun) string {
	head := []string{"Change", "Cluster", "Ingress", "Port", "Protocol", "Status", "Target", "Was", "Node port", "Owner", "Server name", "File", "Address", "From"}
	grid := make([][]string, len(runs))
	for i, run := range runs {
		for _, c := range run.cells() {
			grid[i] = append(grid[i], c.text)
		}
	}
	return bounded(markdownGrid(head, []string{"Change", "Port", "Protocol", "Status"}, grid))
}

// markdownGrid returns the lines of a table without its empty columns. Only portctl's own words stand outside code spans.
func markdownGrid(head, ownWords []string, grid [][]string) []string {
	used := make([]bool, len(head))
	for j := range head {
		used[j] = slices.ContainsFunc(grid, func(row []string) bool { return row[j] != "" })
	}
	line := func(text func(column int) string) string {
		row := "|"
		for j := range head {
			if used[j] {
				row += " " + text(j) + " |"
			}
		}
		return row + "\n"
	}
	lines := []string{line(func(j int) string { return head[j] }), line(func(int) string { return "---" })}
	for _, row := range grid {
		lines = append(lines, line(func(j int) string {
			if row[j] == "" || slices.Contains(ownWords, head[j]) && !strings.ContainsFunc(row[j], isNotWordOrRange) {
				return row[j]
			}
			return codeSpan(row[j])
		}))
	}
	return lines
}

func markdownUnread(unread []manifest.Unread) string {
	var lines []string
	for _, u := range unread {
		lines = append(lines, fmt.Sprintf("- %s: %s\n", codeSpan(u.File), codeSpan(u.Reason)))
	}
	return "**These cannot be read, and may expose ports:**\n\n" + bounded(lines)
}

func isNotWordOrRange(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' }

func bounded(lines []string) string {
	var b strings.Builder
	for i, line := range lines {
		if b.Len()+len(line) > maxMarkdownList {
			return b.String() + fmt.Sprintf("\nAnd %d more; `portctl diff -o json` lists them all.\n", len(lines)-i)
		}
		b.WriteString(line)
	}
	return b.String()
}

// codeSpan keeps text from being markup, a link or a mention. Hosts differ in how a backtick, a
// bar or a backslash ends a span or a table's cell, so those are written as escapes.
func codeSpan(text string) string {
	const most = 500
	if runes := []rune(text); len(runes) > most {
		text = string(runes[:most]) + "..."
	}
	if text == "" {
		return "(no name)"
	}
	return "`" + printable(strings.NewReplacer("`", `\x60`, "|", `\x7c`, `\`, `\x5c`).Replace(text)) + "`"
}
