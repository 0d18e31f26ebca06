package meter

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// StateInterval is the least time between two records of a device's slow telemetry.
const StateInterval = 500 * time.Millisecond

// monitor records a source's telemetry until ctx ends. It has a goroutine to itself,
// because some of its calls block for longer than a sensor's update.
func (s *sampler) monitor(ctx context.Context, m sensor.Monitor, f feed, first int) {
	interval := StateInterval
	if len(f.counted) > 4 { // it costs more than all of a full node's energy readings
		interval *= 2
	}
	// On a poll's tick, since waking up costs more than the work.
	poll := f.source.Interval()
	tick := time.NewTicker((interval + poll - 1).Truncate(poll))
	defer tick.Stop()
	defer func() {
		if g, ok := m.(sensor.Growing); ok && len(g.Latecomers()) > 0 {
			s.record(journal.Record{Note: &notice.Notice{Code: notice.DeviceLate, Message: "Cards came onto an exporter's page after the run began, and are not counted: " + notice.SomeOf(g.Latecomers()) + "."}})
		}
	}()
	var states []sensor.State
	var observed time.Duration
	for {
		if states == nil || s.mayBeNew(s.tracks[first:first+len(f.counted)], observed) {
			observed = s.now()
			states = m.Observe(ctx, f.counted)
			for _, state := range states {
				for p := range state.Processes {
					identify(&state.Processes[p])
				}
			}
		}
		at := s.now()
		for i, state := range states {
			if ctx.Err() == nil && !state.Empty() {
				s.record(journal.Record{State: &journal.State{Device: first + i, At: at, State: state}})
				s.mu.Lock()
				s.tracks[first+i].state = state
				s.mu.Unlock()
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

// mayBeNew is false if the readings of a slow source show that it has not refreshed since then.
func (s *sampler) mayBeNew(tracks []*track, since time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(tracks, func(t *track) bool {
		period, _ := t.slowPeriod(s.now())
		return period == 0 || t.pace.changed >= since || s.now()-since > period
	})
}

// identify adds what this host knows of a process, which from a container is nothing.
func identify(p *sensor.Process) {
	const deepest = 64
	for pid, depth := p.PID, 0; pid > 0 && depth < deepest && !p.Own; depth++ {
		process, err := procfs.NewProc(pid)
		if err != nil {
			return
		}
		stat, err := process.Stat()
		if err != nil {
			return
		}
		if depth == 0 {
			p.Name = stat.Comm
			p.Group = max(stat.PGRP, 1) // a group from outside a container shows as 0
		}
		pid = stat.PPID
		p.Own = stat.PPID == os.Getpid()
	}
}
