package proxy

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/wattmark/wattmark/internal/job/service"
	"github.com/wattmark/wattmark/internal/sensor"
)

// metrics is what Prometheus is told of single requests.
type metrics struct {
	labels *service.Labels

	requestEnergy, requests   *prometheus.CounterVec
	inputTokens, outputTokens *prometheus.CounterVec
	duration, firstToken      *prometheus.HistogramVec
	inFlight                  prometheus.Gauge
}

func newMetrics(s *service.Service) *metrics {
	m := &metrics{labels: s.Labels()}
	with := promauto.With(s.Registry())
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Namespace: "wattmark", Name: name, Help: help}, labels)
	}
	histogram := func(name, help string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: "wattmark", Name: name, Help: help, Buckets: []float64{0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 60, 150},
		}, []string{"model", "tenant"})
	}
	m.requestEnergy = counter("request_energy_joules_total", "The requests' shares of the energy, idle power during them included.", "model", "tenant", "basis")
	m.requests = counter("requests_total", "Requests that have ended, by their outcome: ok, error or cancelled.", "model", "tenant", "outcome")
	m.inputTokens = counter("input_tokens_total", "Input tokens of successful requests, where the upstream counted them.", "model", "tenant")
	m.outputTokens = counter("output_tokens_total", "Output tokens of successful requests, by their source: usage, or chunks for streamed events.", "model", "tenant", "token_source")
	m.duration = histogram("request_duration_seconds", "How long successful requests took.")
	m.firstToken = histogram("time_to_first_token_seconds", "How long successful streams took to begin.")
	m.inFlight = with.NewGauge(prometheus.GaugeOpts{Namespace: "wattmark", Name: "requests_in_flight", Help: "Requests that have not ended."})
	return m
}

// labelsOf gives a call the same labels each time. The ledger's lock must be held.
func (m *metrics) labelsOf(c *call) (model, tenant string) {
	if c.modelLabel == "" {
		_, turnedAway := errors.AsType[refused](c.reply.Err)
		c.modelLabel, c.tenantLabel = m.labels.Of(c.model, c.tenant, turnedAway)
	}
	return c.modelLabel, c.tenantLabel
}

func (m *metrics) count(c *call) {
	model, tenant := m.labelsOf(c)
	r := c.reply
	outcome := "ok"
	if errors.Is(r.Err, errHungUp) {
		outcome = "cancelled"
	} else if r.Err != nil {
		outcome = "error"
	}
	m.requests.WithLabelValues(model, tenant, outcome).Inc()
	if r.Err != nil {
		return
	}
	m.duration.WithLabelValues(model, tenant).Observe(r.End.Sub(r.Sent).Seconds())
	if !r.FirstToken.IsZero() {
		m.firstToken.WithLabelValues(model, tenant).Observe(r.FirstToken.Sub(r.Sent).Seconds())
	}
	if r.InputTokens != nil {
		m.inputTokens.WithLabelValues(model, tenant).Add(float64(*r.InputTokens))
	}
	if r.OutputTokens != nil {
		m.outputTokens.WithLabelValues(model, tenant, r.TokenSource).Add(float64(*r.OutputTokens))
	}
}

func (m *metrics) bookShare(c *call, joules float64, basis sensor.Basis) {
	if joules > 0 {
		model, tenant := m.labelsOf(c)
		m.requestEnergy.WithLabelValues(model, tenant, string(basis)).Add(joules)
	}
}
