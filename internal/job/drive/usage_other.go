//go:build !unix

package drive

import "time"

func cpuTime() *time.Duration { return nil }
