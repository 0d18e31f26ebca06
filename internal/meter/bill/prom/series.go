package prom

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/prometheus/common/model"
)

// A point is a real sample from a step.
type point struct {
	step  int
	value float64
}

// A series has its points in order: the last of each step, and before it the highest, if that is
// higher. A counter's highest is then its last before a restart.
type series struct {
	labels map[string]string // without the metric's name
	key    string            // the same, as text
	points []point
}

type seriesSet map[string]*series

func (set seriesSet) add(g grid, matrix model.Matrix) {
	for _, stream := range matrix {
		delete(stream.Metric, model.MetricNameLabel)
		key := stream.Metric.String()
		s := set[key]
		if s == nil {
			s = &series{key: key, labels: map[string]string{}}
			for name, value := range stream.Metric {
				s.labels[string(name)] = string(value)
			}
			set[key] = s
		}
		for _, sample := range stream.Values {
			p := point{g.stepAt(sample.Timestamp.Time()), float64(sample.Value)}
			// DCGM marks a missing integer with a value near 2^63.
			if p.step >= 0 && p.step < g.steps && p.value >= 0 && p.value < math.MaxInt64/2 {
				s.points = append(s.points, p)
			}
		}
	}
}

// counters reads several metrics at once, each by a pattern of names. Each one's series are in the
// order in which they began.
func (c *Client) counters(ctx context.Context, g grid, names ...string) ([][]*series, error) {
	found := make([][]*series, len(names))
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var reading sync.WaitGroup
	for i, name := range names {
		reading.Go(func() {
			var err error
			found[i], err = c.counter(ctx, g, name)
			if err != nil {
				stop(err)
			}
		})
	}
	reading.Wait()
	return found, context.Cause(ctx)
}

func (c *Client) counter(ctx context.Context, g grid, names string) ([]*series, error) {
	window := fmt.Sprintf("%s[%s]", c.selector(names), model.Duration(g.step))
	lasts, err := c.fetch(ctx, g, "last_over_time("+window+")")
	if err != nil || len(lasts) == 0 {
		return nil, err
	}
	peaks, err := c.fetch(ctx, g, "max_over_time("+window+") > last_over_time("+window+")")
	if err != nil {
		return nil, err
	}
	for key, s := range peaks {
		last := lasts[key]
		if last != nil {
			last.points = slices.Concat(s.points, last.points)
			slices.SortStableFunc(last.points, func(a, b point) int { return cmp.Compare(a.step, b.step) })
		}
	}
	maps.DeleteFunc(lasts, func(_ string, s *series) bool { return len(s.points) == 0 })
	return slices.SortedFunc(maps.Values(lasts), func(a, b *series) int {
		return cmp.Or(cmp.Compare(a.first(), b.first()), cmp.Compare(a.key, b.key))
	}), nil
}

func (s *series) first() int { return s.points[0].step }

func (s *series) last() int { return s.points[len(s.points)-1].step }

// label gives one as the target had it. Prometheus renames those that clash with its own.
func (s *series) label(name string) string {
	return cmp.Or(s.labels["exported_"+name], s.labels[name])
}

// target is the series' labels but for the metric's own, and so tells one scrape from another.
func (s *series) target(own ...string) string {
	rest := model.LabelSet{}
	for name, value := range s.labels {
		rest[model.LabelName(name)] = model.LabelValue(value)
	}
	for _, name := range own {
		_, renamed := s.labels["exported_"+name]
		if renamed {
			name = "exported_" + name
		}
		delete(rest, model.LabelName(name))
	}
	return rest.String()
}

// A rise is what a counter gained in the steps after from, up to and including to.
type rise struct {
	from, to int
	amount   float64
}

// rises leaves out the series' first value. restarted, which may be nil, knows of restarts between
// two steps that left no drop.
func (s *series) rises(restarted func(from, to int) bool) (all []rise) {
	for i := 1; i < len(s.points); i++ {
		before, p := s.points[i-1], s.points[i]
		if p.value < before.value || restarted != nil && restarted(before.step, p.step) {
			all = append(all, rise{p.step - 1, p.step, p.value})
			continue
		}
		all = append(all, rise{min(before.step, p.step-1), p.step, p.value - before.value})
	}
	return all
}

// spread adds a rise evenly to its steps.
func (r rise) spread(add func(step int, amount float64)) {
	for step := max(0, r.from+1); step <= r.to; step++ {
		add(step, r.amount/float64(r.to-r.from))
	}
}
