//go:build !linux || !cgo

package nvml

import (
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Built says whether this build can load the library.
const Built = false

// Open always fails in this build.
func Open(string) (sensor.Source, error) {
	return nil, notice.Errorf("this build of wattmark cannot load NVML").
		Fix("use %s", setting.Sensor.To("nvidia-smi")).Fix("build it on Linux with a C compiler and CGO_ENABLED=1")
}

var errNoLimiter = notice.Errorf("this build of wattmark cannot load NVML").Fix("build it on Linux with a C compiler and CGO_ENABLED=1")

// A Limiter cannot be had in this build.
type Limiter struct{}

// OpenLimiter always fails in this build.
func OpenLimiter() (*Limiter, error) { return nil, errNoLimiter }

// Limit always fails in this build.
func (*Limiter) Limit(string) (Limit, error) { return Limit{}, errNoLimiter }

// Set always fails in this build.
func (*Limiter) Set(string, uint32) error { return errNoLimiter }

// Close has nothing to do.
func (*Limiter) Close() {}
