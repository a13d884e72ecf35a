package dag

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"mothership/tests/seeded"
)

func TestOrderPlacesEverythingAndBreaksOnlyCycles(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 12).Draw(t, "n")
		needs := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, n-1), 0, 2), n, n).Draw(t, "needs")
		order, cycles := Order(needs)
		if len(slices.Compact(slices.Sorted(slices.Values(order)))) != n || len(order) != n {
			t.Fatalf("order %v", order)
		}
		broken := map[int]bool{}
		for _, cycle := range cycles {
			broken[cycle[0]] = true
			for i, member := range cycle {
				if !slices.Contains(needs[member], cycle[(i+1)%len(cycle)]) {
					t.Fatalf("%v is no cycle", cycle)
				}
			}
		}
		for at, i := range order {
			for _, need := range needs[i] {
				if slices.Index(order, need) >= at && !broken[i] {
					t.Fatalf("%d is before %d in %v", i, need, order)
				}
			}
		}
	})
}
