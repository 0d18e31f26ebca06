package experiment

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/bench/enginepage"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/job/drive"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/metricspage"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/secret"
)

// This file records the server's own metrics while the measured requests are sent.

// Triton's usual ports.
const tritonHTTP, tritonGRPC, tritonMetrics = "8000", "8001", "8002"

// pageSources lists the places where a server's metrics may be.
func (r *run) pageSources(replica drive.Replica) []enginepage.Source {
	own := enginepage.Source{URL: replica.MetricsURL(), Model: r.Config.Model, Header: r.Config.Endpoint.Headers}
	server, _ := url.Parse(own.URL) // the client has parsed it
	own.Replica = cmp.Or(replica.Name, server.Host)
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

// findServerPage keeps the pages that the user named, or else for each server the first page that is
// an engine's, and its own alone. Never both, as a router's page counts its workers' tokens again.
func (r *run) findServerPage(ctx context.Context) error {
	if r.Batched() || r.Config.Endpoint.NoMetrics {
		return nil
	}
	transport := r.Host.Transport
	if transport == nil {
		network := protocol.NewTransport()
		r.undo = append(r.undo, network.CloseIdleConnections)
		transport = network
	}
	follow := func(source enginepage.Source) (answered bool) {
		source.Transport = transport
		follower := enginepage.Follow(source, enginepage.History{CountFrom: time.Now()})
		answered = r.answers(ctx, follower)
		if answered {
			r.serverPages = append(r.serverPages, follower)
		}
		return answered
	}
	for _, source := range r.namedPages() {
		if !follow(source) {
			r.meter.Warn(runcode.ServerMetricsUnread, "No engine's metrics could be read at %s.", secret.URL(source.URL))
		}
	}
	if r.serverPages != nil {
		return nil
	}
	taken := map[string]bool{} // a page that several might have would be counted for each
	for _, replica := range r.server.Replicas() {
		for _, source := range r.pageSources(replica) {
			if !taken[source.URL] && follow(source) {
				taken[source.URL] = true
				break
			}
		}
	}
	return nil
}

// namedPages is those that the user gave. Only the server itself gets the requests' headers.
func (r *run) namedPages() (sources []enginepage.Source) {
	server, _ := url.Parse(r.server.MetricsURL()) // the client has parsed it
	for _, address := range r.Config.Endpoint.MetricsURLs {
		page, _ := url.Parse(address) // as the settings' rules have this
		source := enginepage.Source{Replica: page.Host + strings.TrimSuffix(page.Path, "/metrics"), URL: address, Model: r.Config.Model}
		if page.Scheme == server.Scheme && page.Host == server.Host {
			source.Header = r.Config.Endpoint.Headers
		}
		sources = append(sources, source)
	}
	return sources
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

// followServer records what the servers count from now until stop is called, which reads each once more.
func (r *run) followServer(ctx context.Context) (stop func()) {
	reading, cancel := context.WithCancel(ctx)
	var readers sync.WaitGroup
	for _, page := range r.serverPages {
		_, err := page.Read(ctx) // all that came before
		if err != nil {
			continue
		}
		readers.Go(func() {
			for meter.Sleep(reading, enginepage.Interval) == nil {
				r.recordServed(reading, page)
			}
			r.recordServed(ctx, page)
		})
	}
	return func() {
		cancel()
		readers.Wait()
	}
}

// recordServed passes over a read that fails, as the next one has its counts.
func (r *run) recordServed(ctx context.Context, page *enginepage.Follower) {
	gains, err := page.Read(ctx)
	if errors.Is(err, enginepage.ErrSeveralServers) {
		now := r.meter.Now()
		r.meter.Record(journal.Record{Served: &journal.Served{Span: journal.Span{From: now, To: now}}})
	}
	for _, gain := range gains {
		gain.Span = journal.Span{From: r.meter.At(gain.Began), To: r.meter.At(gain.Ended)}
		r.meter.Record(journal.Record{Served: &gain.Served})
	}
}
