package zones

import (
	"cmp"
	"slices"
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

// maxTag is the highest VLAN.
const maxTag = 4094

// Tags lists the VLANs in the parts of a device's list, such as 10 and 20-22.
func Tags(parts []string) (tags []int) {
	for _, part := range parts {
		low, high := Span(part)
		for tag := low; tag <= min(high, maxTag); tag++ {
			tags = append(tags, tag)
		}
	}
	return tags
}

// Without returns the VLANs that are not among the others.
func Without(tags, others []int) []int {
	excluded := make(map[int]bool, len(others))
	for _, tag := range others {
		excluded[tag] = true
	}
	return slices.DeleteFunc(slices.Clone(tags), func(tag int) bool { return excluded[tag] })
}
