package served

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/bench/load"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/estimate/source"
	"github.com/wattmark/wattmark/internal/job/drive"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/stats"
)

// This file loads the server at rising concurrencies, and adds each run to the profile.

// DefaultMaxConcurrency is where a sweep ends if the server is still gaining.
const DefaultMaxConcurrency = 256

// Sweep is the loads to record, once the single requests are in the target.
type Sweep struct {
	Target         record.Target
	MaxConcurrency int
	Progress       func(string)
}

// Sweep runs at a concurrency of 1, 4, 16 and so on, until the server gains little by more.
// Each run is stored as it ends, and the outcome is brought up to date. A run that fails ends the
// sweep with a warning, so the only error is that ctx ended.
func (r *Requests) Sweep(ctx context.Context, live *meter.Recorder, s Sweep, o *record.Outcome) error {
	const factor, leastGain = 4, 1.2
	s.Target.Reset = false
	var before float64
	for concurrency := 1; ; concurrency = min(factor*concurrency, s.MaxConcurrency) {
		s.Progress(fmt.Sprintf("Loading the server at a concurrency of %d", concurrency))
		run, err := r.runAt(ctx, live, concurrency, o.IdleW)
		if err == nil {
			err = r.keep(ctx, run, s.Target, o)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			o.Warnings.Add(runcode.LoadNotKept, "The sweep of loads ended at a concurrency of %d, which is not in the profile: %v.", concurrency, r.target.Names.Spell(err))
			return nil
		}
		tokensPerSecond := float64(*run.Result.Requests.OutputTokens) / (*run.Result.Window.Seconds - meter.RestAfterLoad.Seconds())
		if concurrency >= s.MaxConcurrency || tokensPerSecond < leastGain*before {
			return nil
		}
		before = tokensPerSecond
	}
}

// runAt streams, so that prefill can be told from decoding. Its window takes in the rest after the work.
func (r *Requests) runAt(ctx context.Context, live *meter.Recorder, concurrency int, idleW figures.Figure) (*result.Run, error) {
	const shortest, rounds, fewest, most = 3 * time.Second, 3, 8, 1000
	target := r.target
	target.Type = r.endpointType
	target.Streaming = true
	server, err := drive.Connect(target, nil)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	from := live.Mark()
	defer from.Release()

	least := max(rounds*concurrency, fewest)
	sending, enough := context.WithCancel(ctx)
	defer enough()
	first := r.sent + r.swept
	log := &requestLog{Recorder: live}
	outcome, err := drive.New(server, log, drive.Options{Names: target.Names}).Send(ctx, drive.Stretch{
		Phase: journal.Measured, Pattern: load.Concurrency(concurrency), Count: max(least, most), Until: sending,
		Source: sourceFunc(func(n int) workload.Item {
			if n >= least && live.Now()-from.At >= shortest {
				enough()
			}
			// Short prompts and long ones take turns, so that the power of each shows.
			return r.prompts.loadItem(first+n, n/(least/2)%2 == 1)
		}),
	})
	r.swept += outcome.OK + outcome.Failed
	if err != nil {
		return nil, err
	}
	if outcome.Failed > outcome.OK/20 {
		return nil, fmt.Errorf("%d of its %d requests failed, the last with: %w", outcome.Failed, outcome.OK+outcome.Failed, outcome.LastError)
	}
	if err := live.Sleep(ctx, meter.RestAfterLoad); err != nil {
		return nil, err
	}
	to := live.Now()
	if err := live.Settle(ctx, to); err != nil {
		return nil, err
	}
	log.records = append(log.records, journal.Record{Window: &journal.Window{From: from.At, To: &to}})
	devices := live.Devices()
	for _, d := range devices { // only their sum is used
		log.records = append(log.records, journal.Record{Idle: &journal.Idle{Device: d.ID, Watts: idleW.Estimate.Times(1 / float64(len(devices)))}})
	}
	return tally.Compute(runlog.Of(live.Records(from.At, log.records...)), "")
}

func (r *Requests) keep(ctx context.Context, run *result.Run, t record.Target, o *record.Outcome) error {
	const mostRows = 200
	p, _, warnings, err := source.FromRun(run, r.target.Model)
	if err != nil {
		return err
	}
	recording := &p.Recordings[0]
	if recording.Run == nil || run.Result.Requests.OutputTokens == nil {
		return errors.New("too many of its requests found the model cold, or had no counts of tokens")
	}
	recording.Rows = stats.Thin(recording.Rows, mostRows)
	saved := record.NewOutcome(t)
	saved.Warnings = warnings
	if err := saved.Save(ctx, t, p); err != nil {
		return err
	}
	o.Profile = saved.Profile
	return nil
}

type sourceFunc func(n int) workload.Item

func (f sourceFunc) Item(n int) workload.Item { return f(n) }

// A requestLog is a drive.Recorder that keeps one run's requests, on the meter's clock.
type requestLog struct {
	*meter.Recorder
	mu      sync.Mutex
	records []journal.Record
}

func (*requestLog) Record(journal.Record)            {}
func (*requestLog) Warn(notice.Code, string, ...any) {}

func (l *requestLog) Request(r journal.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records = append(l.records, journal.Record{Request: &r})
}
