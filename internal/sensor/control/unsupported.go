//go:build !linux || !cgo

package control

import "github.com/wattmark/wattmark/internal/notice"

func openNVML() (Driver, error) {
	return nil, notice.Errorf("this build of wattmark cannot load NVML").Fix("build it on Linux with a C compiler and CGO_ENABLED=1")
}
