// Package importer makes a result of logs that another program kept. It puts their
// rows in a journal, as a live run does its readings and requests, and computes nothing.
package importer

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/requestlog"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/table"
)

// sensorName is that of every imported device in a result.
const sensorName = "import"

// A failure is an error that is not in what the user gave.
type failure struct{ error }

// Run imports the logs. If they are at fault the error is a notice.BadInput, and then,
// as when ctx ends, nothing is left behind.
func Run(ctx context.Context, cfg spec.Import, version string) (*result.Result, error) {
	run, err := fill(ctx, cfg, version)
	_, ours := errors.AsType[failure](err)
	switch {
	case ours:
		return nil, err
	case err != nil:
		return nil, notice.BadInput{Err: err}
	}
	return run.Finish(journal.End{Status: journal.Complete})
}

// fill puts the logs in a new folder's journal. Their memory is free by the time it is tallied.
func fill(ctx context.Context, cfg spec.Import, version string) (*folder.Run, error) {
	logs, err := openLogs(cfg)
	if err != nil {
		return nil, err
	}
	defer logs.power.Close()
	name := filepath.Base(cfg.Power)
	options := folder.Options{Parent: cfg.ResultsDir, Label: strings.TrimSuffix(name, filepath.Ext(name)), Config: cfg.Redacted()}
	run, err := folder.Start(logs.header(name, version), nil, options)
	if err != nil {
		return nil, err
	}
	if err := logs.copyTo(ctx, run); err != nil {
		run.Discard()
		return nil, err
	}
	return run, nil
}

// logs is what is imported. The power log is open, and the requests, if there are any, are read.
type logs struct {
	cfg      spec.Import
	locale   table.Locale
	power    *powerLog
	requests *requestlog.Log
}

func openLogs(cfg spec.Import) (l *logs, err error) {
	if err := cfg.Check(); err != nil {
		return nil, err
	}
	l = &logs{cfg: cfg}
	l.locale, err = localeOf(cfg)
	if err != nil {
		return nil, err
	}
	file, err := table.Open(cfg.Power)
	if err != nil {
		return nil, err
	}
	l.power, err = readLayout(file, cfg, l.locale)
	if err == nil && cfg.Requests != "" {
		l.requests, err = readRequests(cfg, l.locale)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return l, nil
}

func readRequests(cfg spec.Import, locale table.Locale) (*requestlog.Log, error) {
	named, err := requestlog.ParseColumns(cfg.RequestColumns)
	if err != nil {
		return nil, err
	}
	return requestlog.Read(cfg.Requests, named, locale)
}

func (l *logs) header(name, version string) journal.Header {
	return journal.Header{
		Started: time.Unix(0, int64(l.power.origin)).UTC(), Undated: !l.power.clock.Dated, Rates: l.cfg.Measurement.Rates,
		Setup: journal.Setup{Wattmark: version, Command: "import", Name: name},
		Facts: journal.Facts{Names: l.cfg.Measurement.Names},
	}
}

func (l *logs) copyTo(ctx context.Context, run *folder.Run) error {
	readings := copier{log: l.power, run: run, wanted: l.cfg.Measurement.GPUs}
	span, err := readings.copyAll(ctx)
	if err != nil {
		return err
	}
	window, err := l.window(span)
	if err != nil {
		return err
	}
	baseline := seconds(l.cfg.Measurement.BaselineSeconds)
	if baseline > span.To-span.From {
		return notice.Errorf("%s is longer than %s, which spans %.1f s", setting.Baseline, l.cfg.Power, (span.To - span.From).Seconds()).Fix("give the time for which it begins idle")
	}
	if baseline > 0 {
		run.Record(journal.Record{Baseline: &journal.Span{From: span.From, To: span.From + baseline}})
	}
	if l.requests == nil {
		run.Record(journal.Record{Window: &journal.Window{From: window.From, To: &window.To}})
	} else {
		l.requests.Record(run.Recorder, journal.Window{From: window.From, To: &window.To, Cut: l.requests.Tool != ""}, meter.RestAfterLoad)
	}
	for _, n := range l.power.notes {
		run.Warn(n.Code, "%s", n.Message)
	}
	return nil
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func localeOf(cfg spec.Import) (l table.Locale, err error) {
	l = table.Locale{Decimal: map[string]table.Mark{"point": '.', "comma": ','}[cfg.Decimal], DateOrder: cfg.DateOrder, Zone: time.Local}
	if cfg.Timezone != "" {
		l.Zone, err = table.ParseZone(cfg.Timezone)
	}
	return l, err
}

// chooseWindow puts the ends that the user gave in place of those of the usual window.
func chooseWindow(cfg spec.Import, log *powerLog, span, window journal.Span) (journal.Span, error) {
	if cfg.From != nil {
		window.From = span.From + seconds(*cfg.From)
	}
	if cfg.To != nil {
		window.To = span.From + seconds(*cfg.To)
	}
	length := (span.To - span.From).Seconds()
	// An end that rounds the log's length up is taken to mean its end.
	if window.From >= min(window.To, span.To) || cfg.To != nil && window.To > span.To+time.Second {
		return window, notice.Errorf("%s and %s leave a window from %.1f to %.1f s, but %s spans %.1f s from its first reading",
			setting.From, setting.To, (window.From - span.From).Seconds(), (window.To - span.From).Seconds(), log.Path, length).Fix("choose a part of that")
	}
	if window.From < span.From || window.To > span.To {
		window.From = max(window.From, span.From)
		window.To = min(window.To, span.To)
		log.notes.Add(runcode.WindowClipped, "The power log does not reach as far as the window would, so that runs only from %.2f to %.2f s after its first reading.",
			(window.From - span.From).Seconds(), (window.To - span.From).Seconds())
	}
	return window, nil
}
