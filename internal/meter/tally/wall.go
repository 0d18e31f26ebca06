package tally

import (
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
)

// This file holds a wall meter against the devices inside it, and divides its energy.

const (
	// calibration is how far the counted devices and a wall meter may together be off.
	calibration = 1.1
	// visibleShare is the part of its power by which any wall meter would be seen to move.
	visibleShare = 0.05
)

// splitWall takes cut-off requests to have had the same share of the wall's energy as of the total.
func (t *tally) splitWall(cutOff result.Charge) error {
	wall, total := t.res.Energy.Wall, t.res.Energy.TotalJ.Estimate
	fault, err := t.wallFault()
	if err != nil {
		return err
	}
	if fault != "" {
		wall.TotalJ = figures.Null(fault)
		t.res.Warnings.Add(notice.WallMeter, "The wall's energy is not known: %s.", fault)
	}
	wall.MeanW = wall.TotalJ
	cutOffJ := 0.0
	if wall.TotalJ.Estimate != nil {
		wall.MeanW = wall.TotalJ.Per(t.window.Seconds())
		if total != nil && total.Value > 0 {
			cutOffJ = wall.TotalJ.Estimate.Value * cutOff.TotalJ / total.Value
		}
	}
	wall.JPerRequest, wall.JPerOutputToken, _ = t.ratios(wall.TotalJ, cutOffJ)
	return nil
}

// wallFault says why the wall's figure cannot be that of the counted devices' machines, or is "".
func (t *tally) wallFault() (string, error) {
	e := t.res.Energy
	wall, total, aboveIdle := e.Wall.TotalJ.Estimate, e.TotalJ.Estimate, e.AboveIdleJ.Estimate
	switch {
	case wall == nil || total == nil:
		return "", nil
	case wall.High*calibration < total.Low:
		return "its meters read less than the devices counted, so they do not cover them; give a meter for each machine and power supply", nil
	case aboveIdle == nil || aboveIdle.Low < visibleShare*wall.Value:
		return "", nil
	}
	moved, err := t.wallMoved()
	if err != nil || moved {
		return "", err
	}
	return "its reading never moved, though the devices counted rose above idle; measure for longer than its meter takes to refresh", nil
}

func (t *tally) wallMoved() (moved bool, err error) {
	firstWatts := map[int]float64{}
	err = t.log.Readings.Each(func(r journal.Reading) error {
		switch {
		case r.Device < len(t.res.Energy.Devices):
		case r.Watts == nil: // a counter that stands still gives no figure anyway
			moved = true
		default:
			if _, seen := firstWatts[r.Device]; !seen {
				firstWatts[r.Device] = *r.Watts
			}
			moved = moved || *r.Watts != firstWatts[r.Device]
		}
		return nil
	})
	return moved, err
}
