package meter

import (
	"context"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
)

// NoEnergy is the error of sensors that were looked for and not found.
type NoEnergy struct{ Reason string }

func (n NoEnergy) Error() string { return "energy cannot be measured: " + n.Reason }

// RequireSensors is OpenSensors for a caller that has no use for null figures. Its errors are
// BadInput, and wrap NoEnergy where OpenSensors would have recorded a reason.
func RequireSensors(ctx context.Context, c Choice) (*Sensors, error) {
	if err := c.Check(); err != nil {
		return nil, notice.BadInput{Err: err}
	}
	sensors, err := OpenSensors(ctx, c)
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	if len(sensors.absent) > 0 {
		sensors.Close()
		return nil, notice.BadInput{Err: NoEnergy{sensors.absent[0].Reason}}
	}
	return sensors, nil
}

// NoSensors counts no device, and gives that reason for the null figures.
func NoSensors(reason string) *Sensors {
	return &Sensors{absent: []journal.Absent{{Code: notice.NoSensor, Reason: reason}}}
}

// Open starts a recorder that stores nothing, and returns once a window can begin. It fails as
// RequireSensors does. The caller must call Stop.
func Open(ctx context.Context, c Choice) (*Recorder, error) {
	sensors, err := RequireSensors(ctx, c)
	if err != nil {
		return nil, err
	}
	r, err := Start(journal.Header{Facts: journal.Facts{Names: c.Names}}, sensors, nil)
	if err != nil {
		return nil, err
	}
	if err := r.Settle(ctx, 0); err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}
