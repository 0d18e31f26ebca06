// Package measure conducts one run of a command: baseline, the command, finish. It
// joins the parts and computes nothing.
package measure

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/meter/idle/afterwork"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/present"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor/fullcatalog"
)

// Options is what a run needs besides its settings.
type Options struct {
	Version string
	// Execute runs the command to its end.
	Execute func() (runner.Exit, error)
	// Transport reaches the exporters; nil is the network.
	Transport http.RoundTripper
	// Started, if set, is told the result folder, and how long the baseline will take.
	Started func(dir string, baseline time.Duration)
	// Advise, if set, is told how long to run, before the command starts, if a sensor is slow.
	Advise func(string)
	// Unread, if set, is told why the command's request log cannot be used. That may quote the log, and so is not stored.
	Unread func(error)
	// AwaitingDisk, if set, is told how long a disk that is failing will be waited for.
	AwaitingDisk func(time.Duration)

	// For one run of several: the name of its folder, an earlier run whose idle power
	// stands for its own, and the time before which the command must not start.
	Label     string
	IdleFrom  *result.Result
	NotBefore time.Time
}

// Check refuses settings that cannot run.
func Check(cfg spec.Measure) error {
	if err := cfg.Check(); err != nil {
		return notice.BadInput{Err: err}
	}
	if _, err := watchLogs(cfg); err != nil {
		return notice.BadInput{Err: err}
	}
	choice := meter.Choice{Measurement: cfg.Measurement, Catalog: fullcatalog.All()}
	if err := choice.Check(); err != nil {
		return notice.BadInput{Err: err}
	}
	return nil
}

// Run measures the command once, for all of its life or for the requests that it logs.
// Cancelling ctx before it has
// started interrupts the run. A run whose command failed still has a result. An
// error means that there is no result, or that the one returned could not be stored.
func Run(ctx context.Context, cfg spec.Measure, o Options) (*result.Result, error) {
	sensors, err := meter.OpenSensors(ctx, meter.Choice{Measurement: cfg.Measurement, Catalog: fullcatalog.All(), Transport: o.Transport})
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	stored := cfg.Redacted()
	// A journal that fails does not stop the command, whose work may matter more.
	header := journal.Header{
		Setup: journal.Setup{Wattmark: o.Version, Command: stored.Command, Name: stored.Name},
		Facts: journal.Facts{Names: cfg.Measurement.Names},
		Rates: cfg.Measurement.Rates,
	}
	m, err := folder.Start(header, sensors, folder.Options{Parent: cfg.ResultsDir, Label: cmp.Or(o.Label, stored.Name), Config: stored})
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	baseline, err := prepare(ctx, m, cfg, o)
	if err != nil {
		return m.Finish(journal.End{Status: journal.Interrupted})
	}

	logs, err := watchLogs(cfg)
	if err != nil {
		m.Discard()
		return nil, notice.BadInput{Err: err}
	}
	lived := beginLife(m.Recorder)
	window := journal.Window{From: lived.From}
	m.Record(journal.Record{Window: &window})
	exit, err := o.Execute()
	lived.end(m.Recorder)
	window.To = &lived.To
	if err != nil {
		m.Discard()
		return nil, err
	}
	m.Record(journal.Record{Window: &window})
	signalled := ctx.Err() != nil
	end := ending(exit, signalled)
	afterwork.Confirm(ctx, m.Recorder, baseline, *window.To)
	// Even after a Ctrl-C: the last joules are not known until the next updates.
	_ = m.Settle(context.WithoutCancel(ctx), *window.To) // only its context can fail it
	if cfg.Requests != "" {
		end = takeRequests(m, logs, lived, end, signalled, o)
	}
	m.AwaitDisk(ctx, o.AwaitingDisk)
	return m.Finish(end)
}

// takeRequests narrows the window to the requests that the command logged, and returns how the run then ends.
// If it cannot, the window stays the command's life.
func takeRequests(m *folder.Run, logs *logWatch, lived life, end journal.End, signalled bool, o Options) journal.End {
	// A benchmark that is stopped may exit well, yet it logs nothing of the requests that were in flight.
	if signalled {
		end.Status = journal.Interrupted
	}
	if end.Status != journal.Complete {
		m.Warn(runcode.RequestLogUnread, "The command did not run to a good end, so its request log may lack requests and is not read. The figures are of its whole life.")
		return end
	}
	// A slow sensor needs longer to show that the devices were quiet.
	now := m.Now()
	quiet := max(meter.RestAfterLoad, m.SettledAt(now)-now)
	m.Stop()
	log, err := logs.read(lived)
	if err != nil {
		if o.Unread != nil {
			o.Unread(err)
		}
		end.Status = journal.Failed
		end.Error = "the command's request log could not be used, so the figures are of its whole life"
		return end
	}
	log.Record(m.Recorder, log.WindowOf(log.Window(), quiet), quiet)
	return end
}

// prepare fails only if ctx ends.
func prepare(ctx context.Context, m *folder.Run, cfg spec.Measure, o Options) (idle.Look, error) {
	var policy idle.Policy
	if o.IdleFrom != nil {
		policy.Known = idle.Of(o.IdleFrom.Energy)
	} else if m.HasDevices() {
		policy.Length = time.Duration(cfg.Measurement.BaselineSeconds * float64(time.Second))
	}
	if o.Started != nil {
		o.Started(m.Dir(), policy.Length)
	}
	look, _, err := idle.Establish(ctx, m.Recorder, policy)
	if err != nil {
		return look, err
	}
	if err := m.Settle(ctx, 0); err != nil {
		return look, err
	}
	advice := present.LengthAdvice(m.Recorder)
	if advice != "" && o.Advise != nil {
		o.Advise(advice)
	}
	return look, m.Sleep(ctx, time.Until(o.NotBefore))
}

func ending(exit runner.Exit, signalled bool) journal.End {
	end := journal.End{Status: journal.Failed, ExitStatus: &exit.Status}
	switch {
	case exit.Status == 0:
		end.Status = journal.Complete
	case exit.Asked || signalled:
		end.Status = journal.Interrupted
	case exit.Signal != "":
		end.Error = fmt.Sprintf("the command was ended by a signal (%s)", exit.Signal)
	default:
		end.Error = fmt.Sprintf("the command exited with status %d", exit.Status)
	}
	return end
}
