package draw

import (
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/sensor"
)

// TraitsOf is all that the arithmetic may know of a device. A CPU's limit is left out, as it may
// draw several times that for a while, and so is a module's, which is only its GPU's.
func TraitsOf(d sensor.Device) energy.Traits {
	traits := d.Traits
	if d.Kind == sensor.GPU && d.Scope != sensor.Module && d.PowerLimitW != nil {
		traits.LimitW = *d.PowerLimitW
	}
	return traits
}
