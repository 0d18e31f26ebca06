package record

import (
	"context"
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/cpumodel"
	"github.com/wattmark/wattmark/internal/sensor/rapl"
)

// DevicesHere finds the devices to compare a profile's setup with. If c names none, those
// are this machine's of the profile's kinds, and none at all if it lacks a kind: a laptop
// that reads a server's profile is not about to run the task.
func DevicesHere(ctx context.Context, c meter.Choice, setup estimate.Setup) ([]sensor.Device, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	if len(setup.Devices) == 0 {
		return nil, nil
	}
	if len(c.Sensors)+len(c.MetricsURLs)+len(c.Meters)+len(c.GPUs) > 0 {
		return devices(ctx, c)
	}
	var found []sensor.Device
	looked := map[string]bool{}
	for _, d := range setup.Devices {
		one := choiceFor(d, c)
		name := one.Sensors[0]
		if !looked[name] {
			looked[name] = true
			more, _ := devices(ctx, one) // what cannot be read is not here
			if d.Kind == sensor.GPU {    // with no GPU, auto falls back to the CPU
				more = slices.DeleteFunc(more, func(m sensor.Device) bool { return m.Kind != sensor.GPU })
			}
			found = append(found, more...)
		}
		if !slices.ContainsFunc(found, func(f sensor.Device) bool { return f.Kind == d.Kind }) {
			return nil, ctx.Err()
		}
	}
	return found, nil
}

// choiceFor names the one sensor that would find a device of that kind here.
func choiceFor(d estimate.Device, c meter.Choice) meter.Choice {
	switch {
	case d.Sensor == cpumodel.Name:
		c.Sensors = []string{cpumodel.Name}
		c.CPUWatts = d.PowerLimitW
	case d.Kind == sensor.Wall: // which only its address finds
		c.Sensors = []string{"none"}
	case d.Kind != sensor.GPU:
		c.Sensors = []string{rapl.Name}
	default:
		c.Sensors = []string{"auto"}
	}
	return c
}

func devices(ctx context.Context, c meter.Choice) ([]sensor.Device, error) {
	sensors, err := meter.OpenSensors(ctx, c)
	if err != nil {
		return nil, err
	}
	defer sensors.Close()
	absent, _ := sensors.Caveats()
	if len(absent) > 0 && len(c.MetricsURLs) > 0 {
		return nil, fmt.Errorf("the setup cannot be checked: %s", absent[0].Reason)
	}
	return sensor.Counted(sensors.Devices()), nil
}
