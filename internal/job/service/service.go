// Package service is what the commands that meter for weeks share: the sensors, which it opens again
// if they fail, the periods, the live figures, and the routes under /wattmark/ that show them.
package service

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/periods"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Options is a service's settings, which the caller has checked.
type Options struct {
	Command string // which names its folders
	// Subject is what is metered, in a result's words, and URL its address if it has one.
	Subject, URL string
	Settings     spec.Service
	Choice       meter.Choice
	Version      string
	// Token guards the routes. It may be empty only on loopback.
	Token  string
	Config any // stored as config.json; it must hold no secret
	// Log is told of trouble, and Progress of the rest, from any goroutine.
	Log, Progress func(string)

	// Traffic is nil for a command that sees no requests.
	Traffic Traffic
	// CheckDevices, if set, may refuse those that are found at the start.
	CheckDevices func([]sensor.Device) error
	// Watched, if set, is called when someone reads the live figures. It must not wait.
	Watched func()
}

// A Service meters until it is stopped.
type Service struct {
	options  Options
	replicas *replicas
	board    *board
	metrics  *metrics
	routes   *http.ServeMux

	archive      *periods.Archive
	stopMetering func()
}

// New makes a service that does not meter yet.
func New(o Options) *Service {
	if o.Traffic == nil {
		o.Traffic = noTraffic{}
	}
	if o.Watched == nil {
		o.Watched = func() {}
	}
	s := &Service{options: o, replicas: &replicas{}, metrics: newMetrics(o.Settings.MaxLabels, o.Log)}
	s.board = newBoard(o.Command, cmp.Or(o.URL, o.Subject))
	s.metrics.registry.MustRegister(s.board)
	s.routes = s.newRoutes()
	return s
}

// Start is New and Begin.
func Start(ctx context.Context, o Options) (*Service, error) {
	s := New(o)
	return s, s.Begin(ctx)
}

// Begin opens the sensors, takes the first baseline, and begins the periods. Unless it fails, the
// caller must call Stop.
func (s *Service) Begin(ctx context.Context) error {
	o := s.options
	if err := check(o); err != nil {
		return notice.BadInput{Err: err}
	}
	s.archive = periods.Open(periods.Options{
		Parent: o.Settings.ResultsDir,
		Header: journal.Header{
			Setup: journal.Setup{Wattmark: o.Version, Command: o.Command, URL: o.URL, Name: o.Subject},
			Facts: journal.Facts{Names: o.Choice.Names},
			Rates: o.Choice.Rates,
		},
		Config:       o.Config,
		Roll:         o.Settings.Roll,
		Keep:         o.Settings.Keep,
		Log:          o.Log,
		Progress:     o.Progress,
		OnDisk:       s.board.setDisk,
		OnUnrecorded: func(d time.Duration) { s.metrics.unrecorded.Add(d.Seconds()) },
	})
	m := &metering{Options: o, replicas: s.replicas, board: s.board, metrics: s.metrics, archive: s.archive}
	if err := m.start(ctx); err != nil {
		s.archive.Close()
		return err
	}
	s.stopMetering = InBackground(ctx, m.run)
	return nil
}

// check refuses at the start what would otherwise fail for weeks.
func check(o Options) error {
	if !IsLocal(o.Settings.Listen) && o.Token == "" {
		return fmt.Errorf("--listen %s is beyond loopback, where wattmark's own routes need a token; put one in WATTMARK_PROXY_TOKEN", o.Settings.Listen)
	}
	if err := o.Choice.Check(); err != nil {
		return err
	}
	dir, err := store.MakeDir(o.Settings.ResultsDir, "trial", time.Now())
	if err != nil {
		return err
	}
	_ = os.Remove(dir) // it is empty, and harmless if it stays
	return nil
}

// Stop waits for the sensors and the disk. It returns the last period's result, or nil if that
// could not be written.
func (s *Service) Stop() *result.Result {
	s.stopMetering()
	last, finished := s.archive.Close()
	if finished > 1 {
		s.options.Progress(fmt.Sprintf("This is only the last of %d periods. Each has a folder in %s", finished, s.options.Settings.ResultsDir))
	}
	return last
}

// Devices lists those that count. They change if the sensors are opened again.
func (s *Service) Devices() []sensor.Device { return s.board.devices() }

// States is the latest telemetry of the devices that have any, by their IDs.
func (s *Service) States() map[string]sensor.State {
	r := s.replicas.present()
	devices := r.Devices()
	latest := map[string]sensor.State{}
	_ = r.Log(r.Now()).States.Each(func(state journal.State) error { // they are in memory
		if state.Device < len(devices) {
			latest[devices[state.Device].ID] = state.State
		}
		return nil
	})
	return latest
}

// IdlePower is the devices', or nil while it is not known.
func (s *Service) IdlePower() idle.Power { return s.board.idlePower() }

// IsPrompt reports whether energy is being booked within seconds.
func (s *Service) IsPrompt() bool { return s.board.isPrompt() }

// Place takes all the replicas that there are now, and records how they have changed.
func (s *Service) Place(present []journal.Replica) {
	s.replicas.place(present)
	s.metrics.expect(present)
}

// Count records what a replica's counters gained between two moments.
func (s *Service) Count(served journal.Served, from, to time.Time) {
	s.replicas.count(served, from, to)
}

// SetUpstream is told why what is metered does not answer, and "" when it does.
func (s *Service) SetUpstream(failure string) { s.board.setUpstream(failure) }

// Registry takes a command's own metrics.
func (s *Service) Registry() *prometheus.Registry { return s.metrics.registry }

// Labels keeps the models and tenants of a command's own metrics to those of the service's.
func (s *Service) Labels() *Labels { return s.metrics.labels }

// InBackground runs work until stop is called, whatever becomes of ctx.
func InBackground(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
