package draw

import (
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// measureWall adds up the wall meters that stand beside the counted devices, or returns nil. Their
// warnings have a code of their own, so that none casts doubt on the total.
func (m *measuring) measureWall() *figures.Wall {
	first := len(m.Energy.Devices)
	if first == len(m.log.Devices) {
		return nil
	}
	apart := &measuring{log: m.log, plan: m.plan, scanned: m.scanned}
	wall := &figures.Wall{Basis: sensor.Measured, TotalJ: figures.Known(energy.Exactly(0))}
	for i := first; i < len(m.log.Devices); i++ {
		meter := apart.measureTotal(i)
		meter.IdleW = figures.Null("idle power is taken only of the devices that are counted")
		wall.Devices = append(wall.Devices, meter)
		wall.TotalJ = wall.TotalJ.Plus(meter.TotalJ)
		wall.Basis = wall.Basis.Weaker(meter.Basis)
	}
	apart.nameRepeats()
	for _, w := range apart.Warnings {
		m.Warnings.Add(notice.WallMeter, "%s", w.Message)
	}
	return wall
}
