package experiment

import (
	"context"
	"errors"
	"net"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/bench/enginepage"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/metricspage"
)

// This file records the server's own metrics while the measured requests are sent.

// Triton's usual ports.
const tritonHTTP, tritonGRPC, tritonMetrics = "8000", "8001", "8002"

// pageSources lists the places where the server's metrics may be.
func (r *run) pageSources() []enginepage.Source {
	own := enginepage.Source{URL: r.server.MetricsURL(), Model: r.Config.Model, Header: r.Config.Endpoint.Headers}
	server, _ := url.Parse(own.URL) // the client has parsed it
	own.Replica = server.Host
	if !r.server.IsTriton() {
		return []enginepage.Source{own}
	}
	var sources []enginepage.Source
	for _, address := range r.Config.Measurement.MetricsURLs {
		given, err := url.Parse(address)
		if err == nil && given.Hostname() == server.Hostname() {
			sources = append(sources, enginepage.Source{Replica: own.Replica, URL: address})
		}
	}
	if slices.Contains([]string{tritonHTTP, tritonGRPC}, server.Port()) {
		usual := "http://" + net.JoinHostPort(server.Hostname(), tritonMetrics) + "/metrics"
		sources = append(sources, enginepage.Source{Replica: own.Replica, URL: usual})
	}
	return append(sources, own)
}

// findServerPage keeps the first page that is an engine's, and that of one server.
func (r *run) findServerPage(ctx context.Context) error {
	if r.Batched() {
		return nil
	}
	transport := r.Host.Transport
	if transport == nil {
		network := protocol.NewTransport()
		r.undo = append(r.undo, network.CloseIdleConnections)
		transport = network
	}
	for _, source := range r.pageSources() {
		source.Transport = transport
		follower := enginepage.Follow(source, enginepage.History{CountFrom: time.Now()})
		if r.answers(ctx, follower) {
			r.serverPage = follower
			break
		}
	}
	return nil
}

// answers makes the first read. A known engine that is slow to give its page is asked again, as
// SGLang starts a process to write it.
func (r *run) answers(ctx context.Context, follower *enginepage.Follower) bool {
	const tries = 10
	isKnownEngine := r.StartsEngine() || r.setup.EngineVersion != ""
	for range tries {
		began := time.Now()
		_, err := follower.Read(ctx)
		wasSlow := time.Since(began) >= metricspage.Timeout
		if err == nil || !wasSlow || !isKnownEngine {
			return err == nil
		}
	}
	return false
}

// followServer records what the server counts from now until stop is called, which reads it once more.
func (r *run) followServer(ctx context.Context) (stop func()) {
	if r.serverPage == nil {
		return func() {}
	}
	_, err := r.serverPage.Read(ctx) // all that came before
	if err != nil {
		return func() {}
	}
	reading, cancel := context.WithCancel(ctx)
	var reader sync.WaitGroup
	reader.Go(func() {
		for meter.Sleep(reading, enginepage.Interval) == nil {
			r.recordServed(reading)
		}
	})
	return func() {
		cancel()
		reader.Wait()
		r.recordServed(ctx)
	}
}

// recordServed passes over a read that fails, as the next one has its counts.
func (r *run) recordServed(ctx context.Context) {
	gains, err := r.serverPage.Read(ctx)
	if errors.Is(err, enginepage.ErrSeveralServers) {
		now := r.meter.Now()
		r.meter.Record(journal.Record{Served: &journal.Served{Span: journal.Span{From: now, To: now}}})
	}
	for _, gain := range gains {
		gain.Span = journal.Span{From: r.meter.At(gain.Began), To: r.meter.At(gain.Ended)}
		r.meter.Record(journal.Record{Served: &gain.Served})
	}
}
