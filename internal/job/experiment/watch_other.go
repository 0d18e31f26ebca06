//go:build !unix

package experiment

import "time"

func cpuTime() *time.Duration { return nil }
