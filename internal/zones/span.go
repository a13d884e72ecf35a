package zones

import (
	"cmp"
	"strconv"
	"strings"
)

// Span reads a VLAN or a port, or a range of them such as 20-22, as devices write it. What is no number reads as 0.
func Span(text string) (low, high int) {
	from, to, _ := strings.Cut(text, "-")
	low, _ = strconv.Atoi(from)
	high, _ = strconv.Atoi(cmp.Or(to, from))
	return low, high
}
