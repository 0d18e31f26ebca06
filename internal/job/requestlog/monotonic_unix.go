//go:build linux || darwin

package requestlog

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// MonotonicZero is when the clock of Python's perf_counter read 0 on this host. It is false where that is not known.
func MonotonicZero() (time.Time, bool) {
	const macUptimeRaw = 8 // CLOCK_UPTIME_RAW, which is mach_absolute_time
	clock := int32(unix.CLOCK_MONOTONIC)
	if runtime.GOOS == "darwin" {
		clock = macUptimeRaw
	}
	// The process may be put aside between two readings, which makes zero look late. So the earliest stands.
	var zero time.Time
	for range 5 {
		var reading unix.Timespec
		if err := unix.ClockGettime(clock, &reading); err != nil {
			return time.Time{}, false
		}
		seen := time.Now().Add(-time.Duration(reading.Nano()))
		if zero.IsZero() || seen.Before(zero) {
			zero = seen
		}
	}
	return zero, true
}
