// Package table writes the rows of a result's text. The command that prints the result aligns them.
package table

import (
	"cmp"
	"fmt"
	"io"
	"strings"
)

// Row writes one line of a table. An empty cell shows as a dash.
func Row(w io.Writer, cells ...string) {
	for i, cell := range cells {
		cells[i] = cmp.Or(strings.Join(strings.Fields(cell), " "), "-")
	}
	fmt.Fprintln(w, strings.Join(cells, "\t"))
}
