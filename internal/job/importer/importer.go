// Package importer makes a result of logs that another program kept. It puts their
// rows in a journal, as a live run does its readings and requests, and computes nothing.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/table"
)

// sensorName is that of every imported device in a result.
const sensorName = "import"

// A failure is an error that is not in what the user gave.
type failure struct{ error }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// Run imports the logs. If they are at fault the error is a notice.BadInput, and then,
// as when ctx ends, nothing is left behind.
func Run(ctx context.Context, cfg spec.Import, version string) (*result.Result, error) {
	m, err := record(ctx, cfg, version)
	if err == nil {
		return m.Finish(journal.End{Status: journal.Complete})
	}
	if m != nil {
		m.Discard()
	}
	if _, ours := errors.AsType[failure](err); ours {
		return nil, err
	}
	return nil, notice.BadInput{Err: err}
}

func record(ctx context.Context, cfg spec.Import, version string) (m *folder.Run, err error) {
	locale, err := localeOf(cfg)
	if err = cmp.Or(cfg.Check(), err); err != nil {
		return nil, err
	}
	s, err := table.Open(cfg.Power)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	log, err := readLayout(s, cfg, locale)
	if err != nil {
		return nil, err
	}
	var requests *requestLog
	if cfg.Requests != "" {
		file, err := table.Open(cfg.Requests)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		requests, err = readRequests(file, locale)
		if err != nil {
			return nil, err
		}
	}

	name := filepath.Base(cfg.Power)
	header := journal.Header{
		Started: time.Unix(0, int64(log.origin)).UTC(), Undated: !log.clock.Dated, Rates: cfg.Measurement.Rates,
		Setup: journal.Setup{Wattmark: version, Command: "import", Name: name},
		Facts: journal.Facts{Names: cfg.Measurement.Names},
	}
	if requests != nil {
		header.Setup.Model = requests.model()
	}
	m, err = folder.Start(header, nil, folder.Options{Parent: cfg.ResultsDir, Label: strings.TrimSuffix(name, filepath.Ext(name)), Config: cfg.Redacted()})
	if err != nil {
		return nil, err
	}
	span, err := (&recorder{log: log, meter: m, wanted: cfg.Measurement.GPUs}).record(ctx)
	if err != nil {
		return m, err
	}
	window := span
	if requests != nil {
		window, err = requests.align(log, span, locale.Zone)
		if err != nil {
			return m, err
		}
	}
	window, err = chooseWindow(cfg, log, span, window)
	if err != nil {
		return m, err
	}
	if d := seconds(cfg.Measurement.BaselineSeconds); d > 0 {
		if d > span.To-span.From {
			return m, fmt.Errorf("--baseline is longer than %s, which spans %.1f s; give the time for which it begins idle", cfg.Power, (span.To - span.From).Seconds())
		}
		m.Record(journal.Record{Baseline: &journal.Span{From: span.From, To: span.From + d}})
	}
	m.Record(journal.Record{Window: &journal.Window{From: window.From, To: &window.To}})
	if requests != nil {
		requests.record(m)
	}
	for _, n := range log.notes {
		m.Warn(n.Code, "%s", n.Message)
	}
	return m, nil
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func localeOf(cfg spec.Import) (l table.Locale, err error) {
	l = table.Locale{Decimal: map[string]table.Mark{"point": '.', "comma": ','}[cfg.Decimal], DateOrder: cfg.DateOrder, Zone: time.Local}
	if offset, err := time.Parse("-07:00", cfg.Timezone); err == nil {
		_, east := offset.Zone()
		l.Zone = time.FixedZone(cfg.Timezone, east)
	} else if cfg.Timezone != "" {
		l.Zone, err = time.LoadLocation(cfg.Timezone)
		if err != nil {
			return l, fmt.Errorf("--timezone %q is unknown; write it like Europe/Berlin, UTC or +02:00", cfg.Timezone)
		}
	}
	return l, nil
}

// chooseWindow puts --from and --to in place of the ends of the usual window.
func chooseWindow(cfg spec.Import, log *powerLog, span, window journal.Span) (journal.Span, error) {
	if cfg.From != nil {
		window.From = span.From + seconds(*cfg.From)
	}
	if cfg.To != nil {
		window.To = span.From + seconds(*cfg.To)
	}
	length := (span.To - span.From).Seconds()
	// A --to that rounds the log's length up is taken to mean its end.
	if window.From >= min(window.To, span.To) || cfg.To != nil && window.To > span.To+time.Second {
		return window, fmt.Errorf("--from and --to leave a window from %.1f to %.1f s, but %s spans %.1f s from its first reading; choose a part of that",
			(window.From - span.From).Seconds(), (window.To - span.From).Seconds(), log.Path, length)
	}
	if window.From < span.From || window.To > span.To {
		window.From = max(window.From, span.From)
		window.To = min(window.To, span.To)
		log.notes.Add(notice.WindowClipped, "The power log does not reach as far as the window would, so that runs only from %.2f to %.2f s after its first reading.",
			(window.From - span.From).Seconds(), (window.To - span.From).Seconds())
	}
	return window, nil
}
