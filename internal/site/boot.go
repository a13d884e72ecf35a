package site

import (
	"time"

	"golang.org/x/sys/unix"
)

// BootTime is when this machine started.
func BootTime(now time.Time) time.Time {
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // Linux has this clock
	return now.Add(-time.Duration(uptime.Nano()))
}
