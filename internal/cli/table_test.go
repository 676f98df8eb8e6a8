package cli

import "testing"

func TestLaterRowsLineUpWithPrintedOnes(t *testing.T) {
	got := printedBy(printer{}, func(p *printer) {
		rows := newTable("NAME", "", "N>", "NOTE")
		rows.row(bold("日本語"), "", 100, "wide")
		rows.row("a short row runs on")
		p.table(rows)
		rows.row("b", "", 7, "")
		p.table(rows)
	})
	if want := "NAME      N  NOTE\n日本語  100  wide\na short row runs on\nb         7\n"; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}
