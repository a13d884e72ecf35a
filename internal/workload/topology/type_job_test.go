package topology

import (
	"testing"
	"time"
	_ "time/tzdata"
)

func TestAScheduleRunsOnceOnTheNightsWhenClocksChange(t *testing.T) {
	zone, _ := time.LoadLocation("Europe/Amsterdam")
	for _, night := range []time.Time{time.Date(2027, 3, 28, 0, 0, 0, 0, zone), time.Date(2027, 10, 31, 0, 0, 0, 0, zone)} {
		for schedule, want := range map[string]int{"30 2 * * *": 1, "0 2 * * *": 1, "0 * * * *": 5, "*/30 * * * *": 11} {
			runs := 0
			for at := night; ; runs++ {
				next, err := Job{Schedule: schedule}.Next(at)
				if err != nil || next.Sub(night) >= 6*time.Hour {
					break
				}
				at = next.Add(time.Second)
			}
			if runs != want {
				t.Errorf("%q runs %d times in the six hours from %s, want %d", schedule, runs, night, want)
			}
		}
	}
}
