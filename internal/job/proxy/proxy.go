// Package proxy meters other people's requests. It stands before one inference server or gateway,
// passes all traffic on, and charges each request its share of what the sensors show. Traffic never
// waits for a sensor or the disk, and no prompt, reply or credential is kept.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/job/service"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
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
	// Dial connects to the upstream and the replicas; nil is the network.
	Dial dialer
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
	probe := newProbe()
	s, ledger := newService(o, probe.wake)
	if err := s.Begin(ctx); err != nil {
		return nil, err
	}
	forward := newForwarder(upstream, o, s, ledger, service.IsLocal(listener.Addr().String()))
	defer forward.close()
	placer := newPlacer(ctx, o, s, forward)
	placer.place(ctx)

	stopLearner := func() {}
	if ledger.learner != nil {
		stopLearner = service.InBackground(ctx, ledger.learner.run)
	}
	stopPlacer := service.InBackground(ctx, placer.run)
	stopProbe := service.InBackground(ctx, func(ctx context.Context) { probe.run(ctx, upstream, forward.kept.DialContext, s.SetUpstream) })
	o.Ready()
	err = s.Serve(ctx, listener, forward)
	stopProbe()
	stopPlacer()
	last := s.Stop()
	stopLearner() // which outlives the metering that feeds it
	return last, err
}

// newService joins a ledger, its metrics and its routes to a service.
func newService(o Options, watched func()) (*service.Service, *ledger) {
	l := newLedger()
	s := service.New(service.Options{
		Command: "proxy", Subject: "traffic to " + o.ShownUpstream(), URL: o.ShownUpstream(),
		Settings: o.Service, Choice: o.Choice, Version: o.Version, Token: o.Token, Config: o.Stored(o.Choice.Measurement),
		Log: o.Log, Progress: o.Progress, Traffic: l, Watched: watched,
		CheckDevices: func(devices []sensor.Device) error { return checkCards(o.Replicas, devices) },
	})
	l.metrics = newMetrics(s)
	if o.Record != "" {
		l.learner = &learner{Options: o, meter: s, unwritten: map[string]*newRequests{}, failures: map[string]string{}}
	}
	own := &routes{Options: o, ledger: l, service: s, profiles: estimate.NewReader(o.Profiles)}
	s.Route("requests/{id}", own.request)
	s.Route("estimate", own.estimate)
	return s, l
}

// check refuses at the start what would otherwise fail for weeks.
func check(ctx context.Context, o Options, listening string, upstream *url.URL) error {
	_, port, _ := net.SplitHostPort(listening)
	if upstream.Port() == port && o.Choice.RemoteHost == "" {
		return errors.New("--upstream is the proxy's own address, so each request would go round for ever; give --listen another port")
	}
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
