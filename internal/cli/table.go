package cli

import "strings"

// A table lines up cells, which may be markup or any other value.
type table struct {
	rows  [][]markup
	right map[int]bool
}

// newTable starts a table, with a row of headings if any are given. One that ends
// in ">" stands over numbers, which are set flush right.
func newTable(headings ...string) *table {
	t := &table{right: map[int]bool{}}
	var cells []any
	for i, heading := range headings {
		heading, t.right[i] = strings.CutSuffix(heading, ">")
		cells = append(cells, dim(heading))
	}
	if len(cells) > 0 {
		t.row(cells...)
	}
	return t
}

func (t *table) row(cells ...any) {
	row := make([]markup, len(cells))
	for i, cell := range cells {
		row[i] = toMarkup(cell)
	}
	t.rows = append(t.rows, row)
}

// table prints a table. A column with nothing in it takes no room, and the last
// cell of a short row runs on under the other columns.
func (p *printer) table(t *table) {
	widths := t.widths()
	for _, row := range t.rows {
		var line markup
		for i, cell := range row {
			switch gap := markup(strings.Repeat(" ", max(0, widths[i]-cell.width()))); {
			case widths[i] == 0 && cell == "":
			case t.right[i] && !t.runsOn(row, i, len(widths)):
				line += gap + cell + "  "
			default:
				line += cell + gap + "  "
			}
		}
		p.line("%s", markup(strings.TrimRight(string(line), " ")))
	}
}

func (t *table) widths() []int {
	columns := 0
	for _, row := range t.rows {
		columns = max(columns, len(row))
	}
	widths := make([]int, columns)
	for _, row := range t.rows {
		for i, cell := range row {
			if !t.runsOn(row, i, columns) {
				widths[i] = max(widths[i], cell.width())
			}
		}
	}
	return widths
}

func (*table) runsOn(row []markup, i, columns int) bool { return len(row) < columns && i == len(row)-1 }
