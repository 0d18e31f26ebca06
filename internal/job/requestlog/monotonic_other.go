//go:build !linux && !darwin

package requestlog

import "time"

// MonotonicZero is not known on this system.
func MonotonicZero() (time.Time, bool) { return time.Time{}, false }
