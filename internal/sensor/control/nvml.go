//go:build linux && cgo

package control

import (
	"errors"
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// A library is NVIDIA's. Keep it open while a change is to hold: a driver that has no user may
// unload, and forget it.
type library struct{ lib nvml.Interface }

func openNVML() (Driver, error) {
	l := library{nvml.New()}
	if ret := l.lib.Init(); ret != nvml.SUCCESS {
		return nil, notice.Errorf("NVML did not start (%w)", ret).Fix("check that nvidia-smi works")
	}
	return l, nil
}

// call makes one call on a card. symbol is its name in the library, which an old driver may lack.
func (l library) call(uuid, symbol string, do func(nvml.Device) nvml.Return) error {
	if l.lib.Extensions().LookupSymbol(symbol) != nil {
		return notice.Errorf("this NVIDIA driver has no %s", symbol).Fix("install a newer one")
	}
	card, ret := l.lib.DeviceGetHandleByUUID(uuid)
	if ret == nvml.SUCCESS {
		ret = do(card)
	}
	switch ret {
	case nvml.SUCCESS:
		return nil
	case nvml.ERROR_NOT_FOUND:
		return fmt.Errorf("the card was %w", sensor.ErrAbsent)
	case nvml.ERROR_NO_PERMISSION:
		return errors.New("the driver lets only root do that")
	case nvml.ERROR_NOT_SUPPORTED:
		return errors.New("the card does not support that")
	case nvml.ERROR_GPU_IS_LOST:
		return notice.Errorf("the card was lost").Fix("look for an Xid error in dmesg")
	}
	return fmt.Errorf("NVML answered %q", ret.Error())
}

func (l library) Limit(uuid string) (limit Limit, err error) {
	err = l.call(uuid, "nvmlDeviceGetPowerManagementLimitConstraints", func(card nvml.Device) (ret nvml.Return) {
		limit.Milliwatts, ret = card.GetPowerManagementLimit()
		if ret == nvml.SUCCESS {
			limit.Least, limit.Most, ret = card.GetPowerManagementLimitConstraints()
		}
		return ret
	})
	return limit, err
}

func (l library) SetLimit(uuid string, milliwatts uint32) error {
	return l.call(uuid, "nvmlDeviceSetPowerManagementLimit", func(card nvml.Device) nvml.Return { return card.SetPowerManagementLimit(milliwatts) })
}

func (l library) FastestClock(uuid string) (mhz uint32, err error) {
	err = l.call(uuid, "nvmlDeviceGetMaxClockInfo", func(card nvml.Device) (ret nvml.Return) {
		mhz, ret = card.GetMaxClockInfo(nvml.CLOCK_GRAPHICS)
		return ret
	})
	return mhz, err
}

func (l library) LockClock(uuid string, mhz uint32) error {
	return l.call(uuid, "nvmlDeviceSetGpuLockedClocks", func(card nvml.Device) nvml.Return { return card.SetGpuLockedClocks(mhz, mhz) })
}

func (l library) ResetClock(uuid string) error {
	return l.call(uuid, "nvmlDeviceResetGpuLockedClocks", nvml.Device.ResetGpuLockedClocks)
}

func (l library) Close() { _ = l.lib.Shutdown() } // the cards are as they are, whatever it says
