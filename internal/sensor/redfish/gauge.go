package redfish

import (
	"context"
	"errors"
	"slices"
	"strings"
)

var errNoPower = errors.New("the controller gives no power, or 0 W")

// A gauge is the resource that has a chassis's power.
type gauge struct {
	path string
	// older says that it is a Power, which EnvironmentMetrics replaces.
	older bool
}

// findGauge returns the first that reads above 0 W, or the zero value.
func (c *controller) findGauge(ctx context.Context, of chassis) (gauge, error) {
	for _, g := range []gauge{{path: of.EnvironmentMetrics.Path}, {path: of.Power.Path, older: true}} {
		if g.path == "" {
			continue
		}
		_, err := c.watts(ctx, g)
		if !errors.Is(err, errNoPower) && !errors.Is(err, errNotFound) {
			return g, err
		}
	}
	return gauge{}, nil
}

// watts takes 0 for no reading: a machine whose controller answers draws something.
func (c *controller) watts(ctx context.Context, g gauge) (float64, error) {
	var resource struct {
		PowerWatts   struct{ Reading float64 }
		PowerControl []powerControl
	}
	if err := c.get(ctx, g.path, &resource); err != nil {
		return 0, err
	}
	watts := resource.PowerWatts.Reading
	if g.older {
		watts = wholeChassis(resource.PowerControl).PowerConsumedWatts
	}
	if watts <= 0 {
		return 0, errNoPower
	}
	return watts, nil
}

type powerControl struct {
	PhysicalContext    string
	PowerConsumedWatts float64
}

func (p powerControl) isOfPart() bool {
	parts := []string{"CPU", "Memory", "GPU", "Accelerator", "FPGA", "ASIC", "Fan", "Storage", "Networking", "VoltageRegulator"}
	return slices.ContainsFunc(parts, func(part string) bool { return strings.HasPrefix(p.PhysicalContext, part) })
}

// wholeChassis picks one control, as the others are of parts of it.
func wholeChassis(controls []powerControl) powerControl {
	at := slices.IndexFunc(controls, func(p powerControl) bool { return p.PhysicalContext == "Chassis" })
	if at < 0 {
		at = slices.IndexFunc(controls, func(p powerControl) bool { return !p.isOfPart() })
	}
	if at < 0 {
		return powerControl{}
	}
	return controls[at]
}
