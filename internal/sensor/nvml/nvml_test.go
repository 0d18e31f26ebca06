//go:build linux && cgo

package nvml

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A driver gives the answers that the stand-in library has no way to. A call that
// it does not define panics.
type driver struct {
	nvml.Interface
	version string
	handles []nvml.Return // the answer for each card
	symbols []string      // the starts of those that it exports
	samples *int          // how many were taken
	gpm     nvml.Return
}

func (d driver) Init() nvml.Return                             { return nvml.SUCCESS }
func (d driver) Shutdown() nvml.Return                         { return nvml.SUCCESS }
func (d driver) Extensions() nvml.ExtendedInterface            { return d }
func (d driver) DeviceGetCount() (int, nvml.Return)            { return len(d.handles), nvml.SUCCESS }
func (d driver) SystemGetDriverVersion() (string, nvml.Return) { return d.version, nvml.SUCCESS }
func (d driver) GpmSampleAlloc() (nvml.GpmSample, nvml.Return) { return sample{of: d}, nvml.SUCCESS }

func (d driver) DeviceGetHandleByIndex(i int) (nvml.Device, nvml.Return) {
	return handle{index: i}, d.handles[i]
}

func (d driver) GpmMetricsGet(query *nvml.GpmMetricsGetType) nvml.Return {
	query.Metrics[0].Value = 42
	return nvml.SUCCESS
}

func (d driver) LookupSymbol(name string) error {
	if slices.ContainsFunc(d.symbols, func(start string) bool { return strings.HasPrefix(name, start) }) {
		return nil
	}
	return errors.ErrUnsupported
}

type handle struct {
	nvml.Device
	index int
}

func (h handle) GetName() (string, nvml.Return) { return "Card", nvml.SUCCESS }
func (h handle) GetUUID() (string, nvml.Return) { return fmt.Sprint("GPU-", h.index), nvml.SUCCESS }

func (h handle) GetComputeRunningProcesses() ([]nvml.ProcessInfo, nvml.Return) {
	return []nvml.ProcessInfo{{Pid: 7}}, nvml.SUCCESS
}

type sample struct {
	nvml.GpmSample
	of driver
}

func (s sample) Free() nvml.Return { return nvml.SUCCESS }

func (s sample) Get(nvml.Device) nvml.Return {
	*s.of.samples++
	return s.of.gpm
}

// observer opens a driver with one card.
func observer(t *testing.T, d driver) func() sensor.State {
	d.handles = []nvml.Return{nvml.SUCCESS}
	opened, err := open(d, "host")
	testbench.Must(t, err)
	monitor, _ := opened.(sensor.Monitor)
	return func() sensor.State { return monitor.Observe(t.Context(), []int{0})[0] }
}

func TestAnotherJobsCardIsLeftOutAndALostOneIsNot(t *testing.T) {
	s, err := open(driver{handles: []nvml.Return{nvml.ERROR_NO_PERMISSION, nvml.SUCCESS, nvml.ERROR_GPU_IS_LOST}}, "host")
	testbench.Must(t, err)
	if d := s.Devices(); len(d) != 2 || d[0].ID != "GPU-1" || d[0].Index != "0" || s.Read(t.Context(), []int{1})[0].Err == nil {
		t.Errorf("got %+v", d)
	}
	if _, err := open(driver{handles: []nvml.Return{nvml.ERROR_NO_PERMISSION}}, "host"); !errors.Is(err, sensor.ErrAbsent) {
		t.Errorf("with no card of its own, got %v", err)
	}
}

func TestADriverThatOverrunsTheListOfProcessesIsNotAsked(t *testing.T) {
	for version, want := range map[string]int{"530.41.03": 1, "535.43.02": 0, "535.86.10": 0, "535.98": 1, "535.104.05": 1, "590.48.01": 1} {
		if got := observer(t, driver{version: version, symbols: []string{"nvmlDeviceGetComputeRunningProcesses"}})().Processes; len(got) != want {
			t.Errorf("%s: got %v", version, got)
		}
	}
}

func TestPerformanceSamples(t *testing.T) {
	for answer, want := range map[nvml.Return]string{nvml.SUCCESS: "[0 0 42] from 2", nvml.ERROR_NOT_SUPPORTED: "[0 0 0] from 1"} {
		synctest.Test(t, func(t *testing.T) {
			d := driver{symbols: []string{"nvmlGpm"}, samples: new(0), gpm: answer}
			observe := observer(t, d)
			var percents []float64
			for range 3 { // the second is too soon after the first
				percents = append(percents, observe().Metrics[sensor.SMUtilization])
				time.Sleep(60 * time.Millisecond)
			}
			if got := fmt.Sprint(percents, " from ", *d.samples); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestNarrowFieldsIgnoreTheRestOfTheUnion(t *testing.T) {
	for kind, value := range map[nvml.ValueType][]byte{
		nvml.VALUE_TYPE_UNSIGNED_SHORT: binary.NativeEndian.AppendUint16(nil, 70),
		nvml.VALUE_TYPE_SIGNED_INT:     binary.NativeEndian.AppendUint32(nil, 70),
	} {
		field := nvml.FieldValue{ValueType: uint32(kind), Value: [8]byte{1, 2, 3, 4, 5, 6, 7, 8}}
		copy(field.Value[:], value)
		if got, ret := fieldValue(field); got != 70 || ret != nvml.SUCCESS {
			t.Errorf("type %d: got %g, %v", kind, got, ret)
		}
	}
}
