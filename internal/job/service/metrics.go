package service

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/sensor"
)

// keptSeries is how long the series of a replica outlast it, so that their last values are scraped.
const keptSeries = time.Hour

// metrics is the counters that Prometheus is told.
type metrics struct {
	registry *prometheus.Registry
	labels   *Labels

	energy, unattributed                           *prometheus.CounterVec
	joules, seconds, requests, inTokens, outTokens *prometheus.CounterVec // by account
	metered, unmetered, unrecorded                 prometheus.Counter

	// booking keeps a scrape from seeing a part of the energy booked and not the rest.
	booking    sync.Mutex
	lastBooked map[string]time.Time // by replica
}

func newMetrics(mostLabels int, log func(string)) *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), labels: newLabels(mostLabels, log), lastBooked: map[string]time.Time{}}
	m.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{Namespace: "wattmark", Name: name, Help: help}, labels)
	}
	// A ServiceMonitor would overwrite a label that is called namespace.
	account := []string{"kind", "model", "tenant", "replica", "replica_namespace"}
	m.energy = counter("energy_joules_total", "All that the devices counted drew. It is the sum of the requests' and the unattributed energy.", "basis")
	m.unattributed = counter("unattributed_energy_joules_total", "What the devices drew and no request was charged.", "basis")
	m.joules = counter("usage_joules_total", "All that the devices drew, by whose it was. Its kind is work, idle, unused or shared.", append(account, "basis")...)
	m.seconds = counter("usage_seconds_total", "Each account's share of its devices' metered time.", account...)
	m.requests = counter("usage_requests_total", "Requests that have ended. Those whose energy cannot be told from others' have the kind untold.", account...)
	m.inTokens = counter("usage_input_tokens_total", "Input tokens, as far as the server counted them.", account...)
	m.outTokens = counter("usage_output_tokens_total", "Output tokens, as far as the server counted them.", account...)
	m.metered = counter("metered_seconds_total", "Time whose energy is known.").WithLabelValues()
	m.unmetered = counter("unmetered_seconds_total", "Time whose energy is not known, and is in no other metric.").WithLabelValues()
	m.unrecorded = counter("unrecorded_seconds_total", "Time that no result folder covers, as the disk failed.").WithLabelValues()
	return m
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		m.booking.Lock()
		defer m.booking.Unlock()
		return m.registry.Gather()
	}), promhttp.HandlerOpts{})
}

// expect shows the replicas' counters at 0, as Prometheus's increase misses a series' first value.
func (m *metrics) expect(replicas []journal.Replica) {
	var usage []result.Usage
	for _, r := range replicas {
		if r.Model != "" {
			usage = append(usage, result.Usage{Account: result.Account{Kind: result.Work, Model: r.Model, Namespace: r.Namespace, Replica: r.Name}})
		}
	}
	usage = m.labels.apply(usage)
	m.booking.Lock()
	defer m.booking.Unlock()
	m.add(usage, "")
}

// book counts a part, with its usage as it is labelled, and whatever else charge counts of it.
func (m *metrics) book(part *tally.Part, usage []result.Usage, seconds float64, charge func()) {
	m.booking.Lock()
	defer m.booking.Unlock()
	m.energy.WithLabelValues(string(part.Basis)).Add(part.Joules)
	m.unattributed.WithLabelValues(string(part.Basis)).Add(part.RestJ)
	m.metered.Add(seconds)
	m.add(usage, part.Basis)
	charge()
}

func (m *metrics) lose(usage []result.Usage, seconds float64) {
	m.booking.Lock()
	defer m.booking.Unlock()
	m.unmetered.Add(seconds)
	m.add(usage, "")
}

func (m *metrics) add(usage []result.Usage, basis sensor.Basis) {
	for _, row := range usage {
		m.lastBooked[row.Replica] = time.Now()
		account := []string{string(row.Kind), row.Model, row.Tenant, row.Replica, row.Namespace}
		if row.TotalJ.Estimate != nil {
			m.joules.WithLabelValues(append(account, string(basis))...).Add(max(0, row.TotalJ.Estimate.Value))
			m.seconds.WithLabelValues(account...).Add(row.Seconds)
		}
		if row.Kind == result.Work || row.Kind == result.Untold {
			m.requests.WithLabelValues(account...).Add(float64(row.Requests))
			m.inTokens.WithLabelValues(account...).Add(float64(max(0, row.InputTokens)))
			m.outTokens.WithLabelValues(account...).Add(float64(max(0, row.OutputTokens)))
		}
	}
	for replica, last := range m.lastBooked {
		if replica == "" || time.Since(last) < keptSeries {
			continue
		}
		delete(m.lastBooked, replica)
		for _, counters := range []*prometheus.CounterVec{m.joules, m.seconds, m.requests, m.inTokens, m.outTokens} {
			counters.DeletePartialMatch(prometheus.Labels{"replica": replica})
		}
	}
}
