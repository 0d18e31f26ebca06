//go:build linux && cgo

package nvml

import (
	"errors"
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// A Limiter reads and sets the power limits of cards, named by UUID. Keep it open while a
// limit is to hold: a driver that has no user may unload, and forget it.
type Limiter struct{ s source }

// OpenLimiter loads the library.
func OpenLimiter() (*Limiter, error) {
	l := &Limiter{source{lib: nvml.New()}}
	if ret := l.s.lib.Init(); ret != nvml.SUCCESS {
		return nil, notice.Errorf("NVML did not start (%w)", ret).Fix("check that nvidia-smi works")
	}
	if !l.s.exports("nvmlDeviceGetHandleByUUID", "nvmlDeviceGetPowerManagementLimit", "nvmlDeviceGetPowerManagementLimitConstraints", "nvmlDeviceSetPowerManagementLimit") {
		l.Close()
		return nil, notice.Errorf("this NVIDIA driver cannot set a power limit").Fix("install a newer one")
	}
	return l, nil
}

// Limit is a card's, and the range that it takes. The error is sensor.ErrAbsent if the card is not here.
func (l *Limiter) Limit(uuid string) (limit Limit, err error) {
	handle, ret := l.s.lib.DeviceGetHandleByUUID(uuid)
	if ret == nvml.SUCCESS {
		limit.Milliwatts, ret = handle.GetPowerManagementLimit()
	}
	if ret == nvml.SUCCESS {
		limit.Least, limit.Most, ret = handle.GetPowerManagementLimitConstraints()
	}
	return limit, limitFailure(ret)
}

// Set changes a card's limit, until it is set again or the driver unloads.
func (l *Limiter) Set(uuid string, milliwatts uint32) error {
	handle, ret := l.s.lib.DeviceGetHandleByUUID(uuid)
	if ret == nvml.SUCCESS {
		ret = handle.SetPowerManagementLimit(milliwatts)
	}
	return limitFailure(ret)
}

// Close unloads the library.
func (l *Limiter) Close() { _ = l.s.Close() } // the limits are as they are, whatever it says

func limitFailure(ret nvml.Return) error {
	switch ret {
	case nvml.SUCCESS:
		return nil
	case nvml.ERROR_NOT_FOUND:
		return fmt.Errorf("the card was %w", sensor.ErrAbsent)
	case nvml.ERROR_NO_PERMISSION:
		return errors.New("the driver lets only root do that")
	case nvml.ERROR_NOT_SUPPORTED:
		return errors.New("the card has no limit that can be set")
	}
	return failure(ret)
}
