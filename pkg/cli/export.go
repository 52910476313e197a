package cli

import (
	"encoding/csv"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/inventory"
)

const formatCSV = "csv"

// portFields returns the fields of rows as text, under their names in JSON.
func portFields(rows []inventory.Port) (head []string, grid [][]string) {
	grid = make([][]string, len(rows))
	for _, field := range reflect.VisibleFields(reflect.TypeFor[inventory.Port]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "secret" || name == "-" || name == "" {
			continue
		}
		head = append(head, name)
		for i, row := range rows {
			grid[i] = append(grid[i], fieldText(reflect.ValueOf(row).FieldByIndex(field.Index)))
		}
	}
	return head, grid
}

func fieldText(value reflect.Value) string {
	if value.IsZero() {
		return ""
	}
	if at, ok := value.Interface().(time.Time); ok {
		return at.Format(time.RFC3339)
	}
	return fmt.Sprint(value.Interface())
}

// writeCSV writes every field of every row.
func writeCSV(out io.Writer, rows []inventory.Port, headers bool) error {
	head, grid := portFields(rows)
	for _, row := range grid {
		for i, text := range row {
			row[i] = printable(text)
			// A spreadsheet would take it for a formula.
			if strings.IndexAny(strings.TrimSpace(row[i]), "=+-@") == 0 {
				row[i] = "'" + row[i]
			}
		}
	}
	if headers {
		grid = append([][]string{head}, grid...)
	}
	return csv.NewWriter(out).WriteAll(grid)
}

// markdownList returns the rows as a table, and below it what is unread.
func markdownList(rows []inventory.Port, unread []manifest.Unread) string {
	var parts []string
	if len(rows) > 0 {
		head, grid := portFields(rows)
		ownWords := []string{"port", "protocol", "status", "nodePort", "via", "scope", "line"}
		parts = append(parts, strings.Join(markdownGrid(head, ownWords, grid), ""))
	}
	if len(unread) > 0 {
		parts = append(parts, markdownUnread(unread))
	}
	return strings.Join(parts, "\n")
}
