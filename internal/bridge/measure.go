package bridge

import (
	"context"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

func (s *session) hardware(ctx context.Context) (any, error) {
	live, err := s.meter(ctx)
	if err != nil {
		return nil, err
	}
	return map[string]string{"hardware": estimate.SetupOf(live.Devices()).Hardware()}, nil
}

func (s *session) total(ctx context.Context) (any, error) {
	live, err := s.meter(ctx)
	if err != nil {
		return nil, err
	}
	var warnings notice.List
	for _, note := range live.Notes() {
		warnings = append(warnings, note)
	}
	joules, err := s.sum.Joules()
	return struct {
		TotalJ   result.Figure `json:"total_j"`
		Basis    sensor.Basis  `json:"basis"`
		Warnings notice.List   `json:"warnings"`
	}{joules, estimate.SetupOf(live.Devices()).Basis, warnings}, err
}

func (s *session) window(ctx context.Context, c *call) (any, error) {
	live, err := s.meter(ctx)
	if err != nil {
		return nil, err
	}
	from := live.Mark()
	defer from.Release()
	if _, err := c.turn(ctx); err != nil {
		return nil, err
	}
	to := live.Now()
	drawn, err := record.Window(live, s.profiles(), from.At, to)
	return struct {
		record.Drawn
		Seconds float64      `json:"seconds"`
		Basis   sensor.Basis `json:"basis"`
	}{drawn, (to - from.At).Seconds(), estimate.SetupOf(live.Devices()).Basis}, err
}
