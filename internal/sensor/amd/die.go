package amd

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// The PCI IDs of the models that need a rule of their own.
const (
	mi250X = "1002:7408"
	mi250  = "1002:740c"
	mi210  = "1002:740f"
	mi300A = "1002:74a0"
)

// A die is one PCI function that amdgpu drives. It does not change after Open.
type die struct {
	dir     string // the PCI device's folder
	hwmon   string // its sensors' folder, which may not exist
	address string
	model   string // vendor:device
	serial  string

	integrated bool
	// secondary marks the die of a pair that reports no power.
	secondary bool

	// A die has several of each of these if it is split into compute partitions.
	uuids   []string
	indices []int
	nodes   []node
}

// findDies returns them in PCI order.
func findDies(sysRoot string) ([]die, error) {
	found := map[string]die{}
	for _, entry := range list(sysRoot, "class/drm") {
		// A connector's device is its card, and a compute partition's is a platform
		// device, so neither has a slot. A render node's is its card's over again.
		dir := filepath.Join(entry, "device")
		event, _ := readPairs("=", dir, "uevent")
		address := sensor.PCIAddress(event["PCI_SLOT_NAME"])
		if _, seen := found[address]; !seen && address != "" && event["DRIVER"] == "amdgpu" {
			found[address] = probe(dir, address, strings.ToLower(event["PCI_ID"]))
		}
	}
	if len(found) == 0 {
		return nil, whyNone(sysRoot)
	}
	var dies []die
	for _, address := range slices.Sorted(maps.Keys(found)) {
		dies = append(dies, found[address])
	}
	return dies, nil
}

func whyNone(sysRoot string) error {
	const display, accelerator = 0x03, 0x12 // PCI base classes
	for _, dir := range list(sysRoot, "bus/pci/devices") {
		event, _ := readPairs("=", dir, "uevent")
		class, _ := strconv.ParseUint(event["PCI_CLASS"], 16, 32)
		if strings.HasPrefix(event["PCI_ID"], "1002:") && (class>>16 == display || class>>16 == accelerator) {
			return notice.Errorf("the AMD card at %s is not run by the amdgpu driver", filepath.Base(dir)).Fix("load it with sudo modprobe amdgpu, and look in dmesg if that fails")
		}
	}
	return fmt.Errorf("an AMD card was %w in %s", sensor.ErrAbsent, filepath.Join(sysRoot, "class/drm"))
}

func probe(dir, address, model string) die {
	d := die{dir: dir, hwmon: filepath.Join(dir, "hwmon"), address: address, model: model}
	if monitors := list(d.hwmon); len(monitors) > 0 {
		d.hwmon = monitors[0]
	}
	text, _ := readText(dir, "unique_id")
	if id, err := strconv.ParseUint(text, 16, 64); err == nil && id != 0 {
		d.uuids = []string{uuid(id)}
	}
	var t table
	if !d.asleep() {
		t, _ = d.table()
	}
	// amdgpu_pm.c gives only APUs a northbridge voltage. The MI300A has neither
	// that nor an APU's table.
	rail, _ := readText(d.hwmon, "in1_label")
	d.integrated = rail == "vddnb" || t.apu || model == mi300A
	if d.twinned() {
		d.serial, _ = readText(dir, "serial_number")
		// aldebaran_ppt.c gives the second die a limit and an energy of 0.
		limit, err := readNumber(d.hwmon, "power1_cap")
		d.secondary = err == nil && limit == 0 || err != nil && t.energy != nil && *t.energy == 0
	}
	return d
}

// uuid writes a unique ID as ROCr does.
func uuid(id uint64) string { return fmt.Sprintf("GPU-%016x", id) }

// twinned reports whether the model has two dies in a package.
func (d die) twinned() bool { return d.model == mi250X || d.model == mi250 }

// asleep is asked before any sensor, since some kernels wake a card to answer.
func (d die) asleep() bool {
	status, _ := readText(d.dir, "power/runtime_status")
	return status == "suspended" || status == "suspending" || status == "resuming"
}

func (d die) limit() (watts float64, ok bool) {
	if d.asleep() {
		return 0, false
	}
	microwatts, err := readNumber(d.hwmon, "power1_cap")
	return float64(microwatts) / 1e6, err == nil && microwatts > 0
}
