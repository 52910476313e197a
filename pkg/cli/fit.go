package cli

import (
	"slices"
)

const (
	columnGap = 2
	// minDetail is the least that is worth showing of a detail, and minCell of any other column.
	minDetail, minCell = 20, 10
)

// detailColumns are those that give way first, in that order.
func detailColumns() []string { return []string{"SUBJECT", "FILE", "AUTHOR", "TIME", "BRANCH"} }

// fit returns the widths of columns that a terminal has room for. A column with none is left out.
// Details are shortened and then left out, before the widest of the others is shortened.
func fit(head []string, natural []int, room int) []int {
	widths := slices.Clone(natural)
	excess := func() int {
		total := -columnGap
		for _, width := range widths {
			if width > 0 {
				total += width + columnGap
			}
		}
		return total - room
	}
	var details []int
	for _, name := range detailColumns() {
		if i := slices.Index(head, name); i >= 0 {
			details = append(details, i)
		}
	}
	for len(details) > 0 && excess() > 0 {
		for _, i := range details {
			widths[i] = min(widths[i], max(minDetail, widths[i]-excess()))
		}
		if excess() > 0 {
			for _, i := range details {
				widths[i] = natural[i]
			}
			widths[details[0]] = 0
		}
		details = details[1:]
	}
	for excess() > 0 && slices.Max(widths) > minCell {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	for i := len(widths) - 1; i > 0 && excess() > 0; i-- {
		widths[i] = 0
	}
	return widths
}

// shorten cuts the middle out of a text that is too wide, since names and paths differ at their ends.
func shorten(text string, width int) string {
	runes := []rune(text)
	if len(runes) <= width {
		return text
	}
	start := (width - 1) / 3
	return string(runes[:start]) + "…" + string(runes[len(runes)-(width-1-start):])
}
