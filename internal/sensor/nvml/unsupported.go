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
