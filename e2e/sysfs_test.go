//go:build unix

package e2e

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sim"
)

// dirInMemory is on no disk, if the system has such a place. On a disk, a write can wait a second
// for other tests' files to be synced, and a sensor that is played by files would stand still.
func dirInMemory(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "wattmark")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// sysfs keeps a tree of files up to date, and returns the environment that reads it.
func sysfs(t *testing.T, content func() map[string]string) []string {
	root, written := dirInMemory(t), map[string]string{}
	write := func() {
		for name, text := range content() {
			if path := filepath.Join(root, name); written[name] != text {
				written[name] = text
				if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path+".new", []byte(text), 0o600) != nil || os.Rename(path+".new", path) != nil {
					t.Errorf("%s cannot be written", path)
				}
			}
		}
	}
	write()
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ; t.Context().Err() == nil; time.Sleep(4 * time.Millisecond) {
			write()
		}
	}()
	t.Cleanup(func() { <-done })
	return []string{"WATTMARK_SYSFS=" + root}
}

func quickCard() *sim.Card {
	return sim.NewCard(sim.Sensor{Period: time.Millisecond, Aperture: time.Millisecond, Noise: 0.003}, 1)
}

func TestWithNoGPUTheCPUIsCountedThroughAWrap(t *testing.T) {
	t.Parallel()
	const span, zone = 262143328850, "class/powercap/intel-rapl:"
	cpu, memory, began := quickCard(), quickCard(), time.Now()
	env := sysfs(t, func() map[string]string {
		tree := map[string]string{}
		for folder, z := range map[string]struct {
			name string
			card *sim.Card
		}{"0": {"package-0", cpu}, "0:0": {"core", cpu}, "0:1": {"dram", memory}, "1": {"psys", cpu}} {
			tree[zone+folder+"/name"], tree[zone+folder+"/max_energy_range_uj"] = z.name, fmt.Sprint(span)
			tree[zone+folder+"/energy_uj"] = fmt.Sprint(int64(span+1e6*(z.card.Energy(began, time.Now())-400)) % span)
		}
		return tree
	})
	res := shell(t, env, "--json --baseline 0", load(t, 3, cpu)).wait(0).result()
	e := res.Energy
	wantWarning(t, res, "cpu_only", "no GPU")
	wantEqual(t, len(e.Devices), 2)
	wantEqual(t, fmt.Sprint(e.Scope), "[cpu dram]")
	wantEqual(t, *e.Basis, sensor.Measured)
	wantEqual(t, warning(res, "counter_restart"), "")
	// These files are only as fresh as this test keeps them, which the interval does not know.
	for kind, card := range map[sensor.Kind]*sim.Card{sensor.CPU: cpu, sensor.DRAM: memory} {
		if got, truth := e.ByKind[kind].Estimate, card.Energy(*res.Window.Start, windowEnd(res)); got == nil || got.Value < 0.95*truth || got.Value > 1.05*truth {
			t.Errorf("%s gave %+v; the truth is %g", kind, got, truth)
		}
	}
}

func TestAMDCards(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		scale   float64
		method  energy.Method
		warning string
	}{
		"healthy":              {1, energy.Counter, ""},
		"a stuck accumulator":  {0, energy.Integral, "counter_unusable"},
		"one that is half out": {1.5, energy.Integral, "sensor_conflict"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cards, began := []*sim.Card{quickCard(), quickCard()}, time.Now()
			env := sysfs(t, func() map[string]string {
				tree := map[string]string{}
				for i, card := range cards {
					dir := fmt.Sprintf("class/drm/card%d/device/", i)
					table := append([]byte{120, 0, 1, 3}, make([]byte, 116)...)
					binary.NativeEndian.PutUint64(table[24:], uint64(65536*(1e6+c.scale*card.Energy(began, time.Now()))))
					tree[dir+"uevent"], tree[dir+"gpu_metrics"] = fmt.Sprintf("DRIVER=amdgpu\nPCI_SLOT_NAME=0000:0%d:00.0", 3+i), string(table)
					tree[dir+"hwmon/hwmon0/power1_input"], tree[dir+"gpu_busy_percent"] = fmt.Sprintf("%.0f", 1e6*card.Read(time.Now()).InstantW), "93"
				}
				return tree
			})
			// HIP's 0 is the first that ROCr lets through.
			res := shell(t, append(env, "ROCR_VISIBLE_DEVICES=1,0", "HIP_VISIBLE_DEVICES=0"), "--json --baseline 0", load(t, 2.5, cards[1])).wait(0).result()
			got, truth := res.Energy.TotalJ.Estimate, cards[1].Energy(*res.Window.Start, windowEnd(res))
			wantEqual(t, indices(res), "1")
			wantKnown(t, got)
			wantAtLeast(t, got.Value, 0.93*truth)
			wantAtMost(t, got.Value, 1.07*truth)
			wantEqual(t, res.Energy.Devices[0].Method, c.method)
			if c.warning != "" && warning(res, c.warning) == "" {
				t.Errorf("got %+v, %+v, %v; the truth is %g", res.Energy.Devices, got, res.Warnings, truth)
			}
			wantEqual(t, res.Telemetry[0].Metrics[sensor.Utilization].Avg, 93)
		})
	}
}
