package bridge

import (
	"context"
	"time"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/meter/idle"
)

func (s *session) idle(ctx context.Context, c *call) (any, error) {
	args, err := decode[struct {
		Seconds     float64 `json:"intervals"`
		Batches     int     `json:"batches"`
		Repetitions int     `json:"repetitions_per_batch"`
	}](c.Args)
	if err != nil {
		return nil, err
	}
	const fits = 1e9 // seconds that a Duration holds; the plan's own check is far tighter
	interval := time.Duration(min(max(args.Seconds, -fits), fits) * float64(time.Second))
	live, err := s.meter(ctx)
	if err != nil {
		return nil, err
	}
	s.recording.Lock()
	defer s.recording.Unlock()
	return record.Idle(ctx, live, s.profiles().Path(), idle.Survey{Interval: interval, Batches: args.Batches, Repetitions: args.Repetitions}, func(string) {})
}

func (s *session) record(ctx context.Context, c *call) (any, error) {
	args, err := decode[struct {
		Name        string `json:"name"`
		Batches     int    `json:"batches"`
		Repetitions int    `json:"repetitions_per_batch"`
		Reset       bool   `json:"reset"`
	}](c.Args)
	if err == nil {
		err = record.CheckBatches(args.Batches, args.Repetitions)
	}
	if err != nil {
		return nil, err
	}
	live, err := s.meter(ctx)
	if err != nil {
		return nil, err
	}
	s.recording.Lock()
	defer s.recording.Unlock()
	return record.Run(ctx, live, record.Plan{
		Target: record.Target{File: s.profiles().Path(), Name: args.Name, Reset: args.Reset}, Runs: args.Batches * args.Repetitions, Whole: true,
		Task: func(ctx context.Context, _ int) (estimate.Size, error) {
			size, err := c.turn(ctx)
			if err != nil {
				return estimate.Size{}, err
			}
			return decode[estimate.Size](size)
		},
	})
}
