package sensor

import (
	"context"
	"net/http"

	"github.com/wattmark/wattmark/internal/notice"
)

// A Definition is all that the rest of wattmark knows of a sensor before it is opened.
type Definition struct {
	// Name is the sensor's in settings and results.
	Name string
	// Title names it in a sentence, after "read through".
	Title string
	// Reads is the kind of device that it is chosen for.
	Reads Kind
	// Vendor is the maker of those devices, if they are GPUs.
	Vendor string
	// Open finds the devices. It is nil for a sensor that is reached by an address.
	Open func(context.Context, Machine) (Source, error)
	// OpenAt opens such a sensor. A nil transport is the network.
	OpenAt func(context.Context, Address, http.RoundTripper) (Source, error)

	// Auto has it looked for when the user names no sensor: for GPUs the first of each vendor that
	// opens, and where there is no GPU the first for the CPU.
	Auto bool
	// Unbuilt says that this build cannot open it on any machine.
	Unbuilt bool
	// MayFail says that devices which it finds and cannot read seldom do any work, as a desktop's
	// graphics. With any other sensor, such a device makes the energy null.
	MayFail bool
	// SecondBest gives the warning for when it is read because an earlier sensor of its vendor could not be.
	SecondBest func(because string) notice.Notice
}

// Machine is where a sensor looks for its devices.
type Machine struct {
	Host string
	// SysRoot and ProcRoot are where Linux's sysfs and procfs are mounted.
	SysRoot, ProcRoot string
	// CPUWatts is the rating that the user gave for the CPUs, or 0.
	CPUWatts float64
}
