package draw

import (
	"slices"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// splitCard shares a MIG card's energy between its slices: what it would have drawn
// idle by their size, and the rest by size times activity. The parts add up,
// but for the share of any room that no listed slice takes: a container sees only its own.
func (m *measuring) splitCard(d sensor.Device, card figures.Device, r *scanned) []figures.Slice {
	if len(d.Slices) == 0 {
		return nil
	}
	parts := make([]figures.Slice, len(d.Slices))
	var size, work float64
	allSized, allActive := true, true
	for i, s := range d.Slices {
		parts[i] = figures.Slice{Slice: s, Basis: d.Basis.Weaker(sensor.Modelled), Method: "size", TotalJ: card.TotalJ}
		size += float64(s.Size)
		allSized = allSized && s.Size > 0
		a := r.activity[s.Instance].Summary()
		if a != nil {
			parts[i].Activity = &a.Avg
			work += float64(s.Size) * a.Avg
		} else {
			allActive = false
		}
	}
	size = max(size, float64(d.SliceCapacity))
	total := card.TotalJ.Estimate
	if total == nil {
		return parts
	}
	idleW := r.Trace.FloorW()
	idle := card.IdleW.Estimate
	if idle != nil {
		idleW = idle.Value
	}
	idleShare := min(1, idleW*m.plan.Window.Seconds()/total.Value)
	for i := range parts {
		p := &parts[i]
		share := float64(p.Size) / size
		switch {
		case !allSized:
			p.TotalJ = figures.Null("the sensor does not give the size of every slice")
		case allActive && work > 0:
			p.Method = "size-and-activity"
			p.TotalJ = card.TotalJ.Times(idleShare*share + (1-idleShare)*float64(p.Size)**p.Activity/work)
		default:
			p.TotalJ = card.TotalJ.Times(share)
		}
	}
	lead := "is split into MIG slices, and"
	if slices.ContainsFunc(d.Slices, func(s sensor.Slice) bool { return s.Chosen }) {
		lead = "holds the MIG slice that was chosen, but"
	}
	m.warnOf(d.Label(), notice.MIGCard, " %s has one power sensor: the totals are the whole card's, with every slice's work. "+
		"A slice's share is modelled, and its interval does not cover the model's error.", lead)
	return parts
}
