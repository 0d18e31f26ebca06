// Package proxy meters other people's requests. It stands before one inference server, passes
// all traffic on, and charges each request its share of what the sensors show. Traffic never
// waits for a sensor or the disk, and no prompt, reply or credential is kept.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/periods"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
)

// Options is a proxy's settings, which the caller has checked.
type Options struct {
	spec.Proxy
	Choice  meter.Choice
	Version string
	// Token guards the proxy's own routes. It may be empty only on loopback.
	Token string
	// Ready is called when traffic begins to flow. Log is told of trouble, and Progress of the
	// rest, from any goroutine.
	Ready         func()
	Log, Progress func(string)
	// Dial connects to the upstream; nil is the network.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Run serves on the listener until ctx ends, lets the requests in flight finish, and returns the
// last period's result, or nil if that could not be written.
func Run(ctx context.Context, listener net.Listener, o Options) (*result.Result, error) {
	defer listener.Close()
	upstream, err := url.Parse(o.Upstream)
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	if err := check(ctx, o, listener.Addr().String(), upstream); err != nil {
		return nil, notice.BadInput{Err: err}
	}

	metrics := newMetrics(o.MaxLabels)
	ledger := newLedger(metrics)
	board := &board{status: status{Upstream: o.ShownUpstream()}}
	metrics.registry.MustRegister(board)
	archive := openArchive(o, board, metrics)
	m := &metering{Options: o, ledger: ledger, board: board, archive: archive}
	m.idle.Length = cmp.Or(o.Baseline, idle.UsualLength)
	if o.Record != "" {
		m.learner = &learner{Options: o, unwritten: map[string]*newRequests{}, failures: map[string]string{}}
	}
	if err := m.start(ctx); err != nil {
		archive.Close()
		return nil, err
	}

	// Each outlives the one that feeds it.
	stopLearner := func() {}
	if m.learner != nil {
		stopLearner = inBackground(ctx, m.learner.run)
	}
	stopMetering := inBackground(ctx, m.run)

	forward := newForwarder(upstream, o, ledger, isLocal(listener.Addr().String()))
	defer forward.close()
	own := (&routes{Options: o, ledger: ledger, board: board, profiles: estimate.NewReader(o.Profiles)}).handler()
	o.Ready()
	err = serve(ctx, listener, o, ledger, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path+"/", ownPrefix) {
			own.ServeHTTP(w, r)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	stopMetering()
	stopLearner()
	last, finished := archive.Close()
	if finished > 1 {
		o.Progress(fmt.Sprintf("This is only the last of %d periods. Each has a folder in %s", finished, o.ResultsDir))
	}
	return last, err
}

func openArchive(o Options, b *board, m *metrics) *periods.Archive {
	setup := journal.Setup{Wattmark: o.Version, Command: "proxy", URL: o.ShownUpstream(), Name: "traffic to " + o.ShownUpstream()}
	return periods.Open(periods.Options{
		Parent:       o.ResultsDir,
		Header:       journal.Header{Setup: setup, Facts: journal.Facts{Names: o.Choice.Names}, Rates: o.Choice.Rates},
		Config:       o.Stored(o.Choice.Measurement),
		Roll:         o.Roll,
		Keep:         o.Keep,
		Log:          o.Log,
		Progress:     o.Progress,
		OnDisk:       b.setDisk,
		OnUnrecorded: func(d time.Duration) { m.unrecorded.Add(d.Seconds()) },
	})
}

// check refuses at the start what would otherwise fail for weeks.
func check(ctx context.Context, o Options, listening string, upstream *url.URL) error {
	if !isLocal(listening) && o.Token == "" {
		return fmt.Errorf("--listen %s is beyond loopback, where the proxy's own routes need a token; put one in WATTMARK_PROXY_TOKEN", o.Listen)
	}
	_, port, _ := net.SplitHostPort(listening)
	if upstream.Port() == port && o.Choice.RemoteHost == "" {
		return errors.New("--upstream is the proxy's own address, so each request would go round for ever; give --listen another port")
	}
	if err := o.Choice.Check(); err != nil {
		return err
	}
	dir, err := store.MakeDir(o.ResultsDir, "trial", time.Now())
	if err != nil {
		return err
	}
	_ = os.Remove(dir) // it is empty, and harmless if it stays
	if o.Record == "" {
		return nil
	}
	book, err := estimate.Writable(ctx, o.Profiles)
	if err != nil {
		return err
	}
	p := book.Profiles[o.Record]
	if p != nil && p.Setup.Method != estimate.Live {
		return fmt.Errorf("%s has a profile %q that is not of live traffic, and the proxy would replace its rows; give --record another name", o.Profiles, o.Record)
	}
	return estimate.CheckName(o.Record)
}

// inBackground runs work until stop is called, whatever becomes of ctx.
func inBackground(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

func serve(ctx context.Context, listener net.Listener, o Options, l *ledger, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, IdleTimeout: 5 * time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	failed := make(chan error, 1)
	var serving sync.WaitGroup
	defer serving.Wait()
	serving.Go(func() { failed <- server.Serve(listener) })
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	if _, quiet := l.quiet(); !quiet {
		o.Progress(fmt.Sprintf("Waiting up to %s for the requests in flight", o.Drain))
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), o.Drain)
	defer cancel()
	if errors.Is(server.Shutdown(draining), context.DeadlineExceeded) {
		l.cutOff()
		server.Close()
		for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if _, quiet := l.quiet(); quiet { // Close does not wait for their handlers
				break
			}
		}
	}
	return err
}
