// Package table writes the rows of a result's text, and aligns them.
package table

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Row writes one line of a table. An empty cell shows as a dash.
func Row(w io.Writer, cells ...string) {
	for i, cell := range cells {
		cells[i] = cmp.Or(strings.Join(strings.Fields(cell), " "), "-")
	}
	fmt.Fprintln(w, strings.Join(cells, "\t"))
}

// Write calls text, and aligns the cells that end in a tab.
func Write(w io.Writer, text func(io.Writer)) error {
	buffered := bufio.NewWriter(w)
	aligned := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	text(aligned)
	if err := aligned.Flush(); err != nil {
		return err
	}
	return buffered.Flush()
}

// String is Write into a string.
func String(text func(io.Writer)) string {
	var out strings.Builder
	_ = Write(&out, text) // a builder takes everything
	return out.String()
}
