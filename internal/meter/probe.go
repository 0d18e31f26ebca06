package meter

import (
	"context"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/notice"
)

// Probe measures whatever the devices are doing for about d, stores nothing, and
// closes the sensors. Its result shows how they behave.
func Probe(ctx context.Context, sensors *Sensors, d time.Duration, names notice.Names) (*result.Result, error) {
	zero := time.Now()
	now := func() time.Duration { return time.Since(zero) }
	var memory journal.Memory
	memory.Append(journal.Record{Header: &journal.Header{Facts: journal.Facts{NoWork: true, Names: names}}})
	for _, r := range sensors.opening() {
		memory.Append(r)
	}
	s := startSampler(sensors, now, memory.Append)
	err := s.settle(ctx, 0)
	window := journal.Window{From: now()}
	if err == nil {
		err = Sleep(ctx, d)
	}
	window.To = new(now())
	if err == nil {
		err = s.settle(ctx, *window.To)
	}
	s.stop()
	if err != nil {
		return nil, err
	}
	memory.Append(journal.Record{Window: &window})
	memory.Append(journal.Record{End: &journal.End{Status: journal.Complete}})
	run, err := tally.Compute(memory.Log(), "")
	if err != nil {
		return nil, err
	}
	return &run.Result, nil
}
