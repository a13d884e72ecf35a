// Package dag orders things by what they need, and runs them side by side in that order.
//
// Things are numbered from 0, and needs[i] lists what i needs. Where the needs leave a choice, the lower number goes first.
package dag

import (
	"container/heap"
	"slices"
	"strings"
)

// Order returns every thing, each after what it needs, and the cycles that made this impossible.
// A cycle is broken at its lowest member, once nothing else can go. Needing oneself is a cycle.
func Order(needs [][]int) (order []int, cycles [][]int) {
	f := newFrontier(needs)
	placed := make([]bool, len(needs))
	for stuck := 0; len(order) < len(needs); {
		if f.ready.Len() == 0 {
			for placed[stuck] {
				stuck++
			}
			cycle := findCycle(needs, placed, stuck)
			cycles = append(cycles, cycle)
			heap.Push(&f.ready, cycle[0])
		}
		if next := f.pop(); !placed[next] {
			placed[next] = true
			order = append(order, next)
			f.finish(next)
		}
	}
	return order, cycles
}

// findCycle walks unplaced needs from start, where every unplaced thing has one, until it meets its own path.
func findCycle(needs [][]int, placed []bool, start int) []int {
	var path []int
	position := map[int]int{}
	for at := start; ; at = needs[at][slices.IndexFunc(needs[at], func(need int) bool { return !placed[need] })] {
		if first, seen := position[at]; seen {
			cycle := path[first:]
			lowest := slices.Index(cycle, slices.Min(cycle))
			return slices.Concat(cycle[lowest:], cycle[:lowest])
		}
		position[at] = len(path)
		path = append(path, at)
	}
}

// Describe writes a cycle as "a -> b -> a".
func Describe(cycle []int, name func(int) string) string {
	var names []string
	for _, i := range cycle {
		names = append(names, name(i))
	}
	return strings.Join(append(names, names[0]), " -> ")
}

// Run calls do for every thing, at most jobs at a time, as soon as the calls for its needs have returned.
// Whatever those calls wrote is visible to it. The needs must be free of cycles.
func Run(needs [][]int, jobs int, do func(i int)) {
	f := newFrontier(needs)
	done := make(chan int)
	for running := 0; running > 0 || f.ready.Len() > 0; running-- {
		for ; running < max(1, jobs) && f.ready.Len() > 0; running++ {
			next := f.pop()
			go func() {
				do(next)
				done <- next
			}()
		}
		f.finish(<-done)
	}
}

// Each is Run for n things that need nothing.
func Each(n, jobs int, do func(i int)) { Run(make([][]int, n), jobs, do) }

// Reverse turns needs around: the result lists, for each thing, what needs it.
func Reverse(needs [][]int) [][]int {
	dependants := make([][]int, len(needs))
	for i, list := range needs {
		for _, need := range list {
			dependants[need] = append(dependants[need], i)
		}
	}
	return dependants
}

// A frontier tracks which things have all that they need.
type frontier struct {
	dependants [][]int
	waiting    []int
	ready      lowestFirst
}

func newFrontier(needs [][]int) *frontier {
	f := &frontier{dependants: Reverse(needs), waiting: make([]int, len(needs))}
	for i, list := range needs {
		if f.waiting[i] = len(list); len(list) == 0 {
			f.ready = append(f.ready, i)
		}
	}
	return f
}

func (f *frontier) pop() int { return heap.Pop(&f.ready).(int) }

func (f *frontier) finish(i int) {
	for _, dependant := range f.dependants[i] {
		if f.waiting[dependant]--; f.waiting[dependant] == 0 {
			heap.Push(&f.ready, dependant)
		}
	}
}

type lowestFirst []int

func (h *lowestFirst) Len() int           { return len(*h) }
func (h *lowestFirst) Less(i, j int) bool { return (*h)[i] < (*h)[j] }
func (h *lowestFirst) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *lowestFirst) Push(x any)         { *h = append(*h, x.(int)) }
func (h *lowestFirst) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
