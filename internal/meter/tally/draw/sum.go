package draw

import (
	"slices"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/sensor"
)

// sumEnergy measures each device, and adds them up.
func (m *measuring) sumEnergy() {
	e := &m.Energy
	e.Scope = []sensor.Kind{}
	e.ByKind = map[sensor.Kind]figures.Figure{}
	e.Devices = []figures.Device{}
	m.Telemetry = []figures.Telemetry{}

	e.TotalJ = figures.Null(noWindow)
	e.IdleW = figures.Null(noWindow)
	for i, d := range sensor.Counted(m.log.Devices) {
		device := m.measureDevice(i)
		e.Devices = append(e.Devices, device)
		m.Telemetry = append(m.Telemetry, m.telemetry(device, &m.scanned[i]))
		if i == 0 {
			e.TotalJ = device.TotalJ
			e.IdleW = device.IdleW
			e.Basis = &d.Basis
		} else {
			e.TotalJ = e.TotalJ.Plus(device.TotalJ)
			e.IdleW = e.IdleW.Plus(device.IdleW)
			e.Basis = new(e.Basis.Weaker(d.Basis))
		}
		if slices.Contains(e.Scope, d.Kind) {
			e.ByKind[d.Kind] = e.ByKind[d.Kind].Plus(device.TotalJ)
		} else {
			e.Scope = append(e.Scope, d.Kind)
			e.ByKind[d.Kind] = device.TotalJ
		}
	}
	slices.Sort(e.Scope)

	// A sum that lacks a device is not a smaller sum. Only GPUs can be absent.
	for _, a := range m.log.Absent {
		m.Warnings.Add(a.Code, "Energy is not known: %s.", a.Reason)
		e.TotalJ = figures.Null(a.Reason)
		e.IdleW = figures.Null(a.Reason)
		_, counted := e.ByKind[sensor.GPU]
		if counted {
			e.ByKind[sensor.GPU] = e.TotalJ
		}
	}

	e.Wall = m.measureWall()
	e.TotalKWh = e.TotalJ.Per(energy.JoulesPerKWh)
	e.MeanW = e.TotalJ
	e.AboveIdleJ = e.TotalJ
	e.UnattributedJ = e.TotalJ
	if e.TotalJ.Estimate != nil {
		e.MeanW = e.TotalJ.Per(m.plan.Window.Seconds())
		e.AboveIdleJ = AboveIdle(*e.TotalJ.Estimate, e.IdleW, m.plan.Window.Seconds())
	}
}

// AboveIdle is a total less what the devices would have drawn idle in that time.
func AboveIdle(total energy.Estimate, idleW figures.Figure, seconds float64) figures.Figure {
	if idleW.Estimate == nil {
		return idleW
	}
	above := total.Minus(idleW.Estimate.Times(seconds))
	if above.Value <= 0 {
		return figures.Null("the run drew no more than the idle baseline; either the devices counted did not do the work, or they were busy during the baseline")
	}
	above.Low = max(above.Low, 0)
	return figures.Known(above)
}
