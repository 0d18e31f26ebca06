//go:build !linux || !cgo

package nvml

import (
	"errors"

	"github.com/wattmark/wattmark/internal/sensor"
)

// Open always fails in this build.
func Open(string) (sensor.Source, error) {
	return nil, errors.New("this build of wattmark cannot load NVML; build it on Linux with a C compiler and CGO_ENABLED=1")
}
