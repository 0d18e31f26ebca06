package amd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	instantPower = "power1_input"
	averagePower = "power1_average"
	// averageSpan lags as much as the slowest filter that the driver sets on average
	// power: a time constant of 100 ms, in sienna_cichlid_ppt.c.
	averageSpan = 200 * time.Millisecond
	// impossibleWatts is above any card's draw, and below what an error number
	// becomes in the drivers that print it as unsigned microwatts.
	impossibleWatts = 4000
	// leastWatts is below any waking chip's draw, and above the thousandth of it that the
	// driver gives where it takes the firmware's watts for milliwatts, as on desktop Ryzens.
	leastWatts = 0.3
)

var errImpossible = errors.New("which cannot be")

// A meter reads a die's power and energy. It keeps to one power file, so that a
// series never switches between instant and averaged power.
type meter struct {
	die       die
	powerFile string // "" if it has none
	counter   accumulator
	err       error // why it can never be read
}

func newMeter(d die) meter {
	m := meter{die: d}
	if d.secondary {
		m.err = notice.Errorf("the die at %s is the second of an MI250's two and reports no power, and the first, which reports both, was not found", d.address).
			Fix("give this container or job both dies and /dev/kfd")
		return m
	}
	for _, file := range []string{instantPower, averagePower} {
		if !exists(d.hwmon, file) {
			continue
		}
		m.powerFile = cmp.Or(m.powerFile, file)
		if d.asleep() {
			break
		}
		if _, err := readNumber(d.hwmon, file); err == nil {
			m.powerFile = file
			break
		}
	}
	if m.powerFile == "" && m.read().Err != nil {
		m.err = notice.Errorf("the AMD card at %s reports neither energy nor power, as in most virtual machines", d.address).
			Fix("measure on the host").Fix("leave the card out with %s", setting.GPUs)
	}
	// Such a GPU would stand for the whole CPU, in place of RAPL's sound counter.
	if d.integrated {
		if err := m.read().Err; errors.Is(err, errImpossible) {
			m.err = notice.Errorf("the GPU at %s is on the CPU's chip, and its driver gives an impossible power", d.address).
				Fix("use %s, which covers it", setting.Sensor.To("rapl"))
		}
	}
	return m
}

func (m *meter) averaging() time.Duration {
	if m.powerFile == averagePower {
		return averageSpan
	}
	return 0
}

func (m *meter) read() sensor.Reading {
	if m.err != nil {
		return sensor.Reading{Err: m.err}
	}
	if m.die.asleep() {
		return sensor.Reading{Err: notice.Errorf("the card is suspended to save power, and then reports nothing").
			Fix("leave it out with %s", setting.GPUs).Fix("keep it awake with: echo on | sudo tee %s", filepath.Join(m.die.dir, "power/control"))}
	}
	joules, energyErr := m.energy()
	watts, powerErr := m.power()
	if joules == nil && watts == nil {
		return sensor.Reading{Err: failure(cmp.Or(powerErr, energyErr, errors.New("its table holds no energy")))}
	}
	return sensor.Reading{Joules: joules, Watts: watts}
}

func (m *meter) energy() (*float64, error) {
	began := time.Now()
	t, err := m.die.table()
	// Firmware that has no accumulator leaves it at 0.
	if err != nil || t.energy == nil || *t.energy == 0 {
		return nil, err
	}
	// The chips whose unit is stated are also those that count in 64 bits. On the
	// others the unit is an assumption, which needs power to be checked against.
	if t.perSocket || m.die.twinned() || m.die.model == mi210 {
		m.counter.wide = true
	} else if m.powerFile == "" {
		return nil, nil
	}
	return new(m.counter.joules(*t.energy, began, time.Now())), nil
}

func (m *meter) power() (*float64, error) {
	if m.powerFile == "" {
		return nil, nil
	}
	microwatts, err := readNumber(m.die.hwmon, m.powerFile)
	if err != nil {
		return nil, err
	}
	watts := float64(microwatts) / 1e6
	if watts < leastWatts || watts > impossibleWatts {
		return nil, fmt.Errorf("its power reads %.4g W, %w", watts, errImpossible)
	}
	return &watts, nil
}

func failure(err error) error {
	switch {
	case errors.Is(err, syscall.EPERM), errors.Is(err, syscall.EBUSY):
		// The files are open to all: this is the driver's answer, and not a matter of rights.
		return notice.Errorf("the card is resetting or suspended (%w)", err).Fix("look for amdgpu errors in dmesg")
	case errors.Is(err, fs.ErrPermission):
		return notice.Errorf("the card's files are closed to this user (%w)", err).Fix("run as root, or have them made readable")
	default:
		return notice.Errorf("the card gave no reading (%w)", err).Fix("look for amdgpu errors in dmesg")
	}
}
