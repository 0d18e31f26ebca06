package proxy

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/sensor"
)

// What a label is for a request that gave none, and for one past the cap.
const unnamed, overflow = "none", "other"

// labels is one model and tenant, and what they have used.
type labels struct {
	Model        string  `json:"model"`
	Tenant       string  `json:"tenant"`
	Requests     int     `json:"requests"`
	OutputTokens int     `json:"output_tokens"`
	TotalJ       float64 `json:"total_j"`
}

// metrics is what Prometheus is told. The ledger's lock guards its labels.
type metrics struct {
	registry *prometheus.Registry
	// booking keeps a scrape from seeing a part of the energy booked and not the rest.
	booking sync.Mutex

	energy, unattributed, requestEnergy *prometheus.CounterVec
	requests, inputTokens, outputTokens *prometheus.CounterVec
	duration, firstToken                *prometheus.HistogramVec
	unmetered, unrecorded               prometheus.Counter
	inFlight                            prometheus.Gauge

	// full is set once a request has been booked as other for want of room.
	full atomic.Bool

	most            int
	models, tenants map[string]bool
	pairs           map[[2]string]*labels
}

func newMetrics(mostValues int) *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), most: mostValues, models: map[string]bool{}, tenants: map[string]bool{}, pairs: map[[2]string]*labels{}}
	m.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(m.registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Namespace: "wattmark", Name: name, Help: help}, labels)
	}
	histogram := func(name, help string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: "wattmark", Name: name, Help: help, Buckets: []float64{0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 60, 150},
		}, []string{"model", "tenant"})
	}
	m.energy = counter("energy_joules_total", "All that the devices counted drew. It is the sum of the requests' and the unattributed energy.", "basis")
	m.unattributed = counter("unattributed_energy_joules_total", "What the devices drew with no request in flight.", "basis")
	m.requestEnergy = counter("request_energy_joules_total", "The requests' shares of the energy, idle power during them included.", "model", "tenant", "basis")
	m.requests = counter("requests_total", "Requests that have ended, by their outcome: ok, error or cancelled.", "model", "tenant", "outcome")
	m.inputTokens = counter("input_tokens_total", "Input tokens of successful requests, where the upstream counted them.", "model", "tenant")
	m.outputTokens = counter("output_tokens_total", "Output tokens of successful requests, by their source: usage, or chunks for streamed events.", "model", "tenant", "token_source")
	m.duration = histogram("request_duration_seconds", "How long successful requests took.")
	m.firstToken = histogram("time_to_first_token_seconds", "How long successful streams took to begin.")
	m.unmetered = counter("unmetered_seconds_total", "Time whose energy is not known, and is in no other metric.").WithLabelValues()
	m.unrecorded = counter("unrecorded_seconds_total", "Time that no result folder covers, as the disk failed.").WithLabelValues()
	m.inFlight = with.NewGauge(prometheus.GaugeOpts{Namespace: "wattmark", Name: "requests_in_flight", Help: "Requests that have not ended."})
	return m
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		m.booking.Lock()
		defer m.booking.Unlock()
		return m.registry.Gather()
	}), promhttp.HandlerOpts{})
}

// labelsOf admits the call's model and tenant while there is room. One that the upstream
// refused takes none, or anyone could use it all up.
func (m *metrics) labelsOf(c *call) *labels {
	const pairsPerValue = 10
	if c.labels != nil {
		return c.labels
	}
	_, turnedAway := errors.AsType[refused](c.reply.Err)
	admit := func(seen map[string]bool, value string) string {
		if value != "" && !seen[value] && (turnedAway || len(seen) >= m.most) {
			m.full.CompareAndSwap(false, !turnedAway)
			return overflow
		}
		if value != "" {
			seen[value] = true
		}
		return cmp.Or(value, unnamed)
	}
	key := [2]string{admit(m.models, c.model), admit(m.tenants, c.tenant)}
	if m.pairs[key] == nil && len(m.pairs) >= pairsPerValue*m.most {
		key = [2]string{overflow, overflow}
		m.full.Store(true)
	}
	if m.pairs[key] == nil {
		m.pairs[key] = &labels{Model: key[0], Tenant: key[1]}
	}
	c.labels = m.pairs[key]
	return c.labels
}

func (m *metrics) count(c *call) {
	l := m.labelsOf(c)
	r := c.reply
	outcome := "ok"
	if errors.Is(r.Err, errHungUp) {
		outcome = "cancelled"
	} else if r.Err != nil {
		outcome = "error"
	}
	l.Requests++
	m.requests.WithLabelValues(l.Model, l.Tenant, outcome).Inc()
	if r.Err != nil {
		return
	}
	m.duration.WithLabelValues(l.Model, l.Tenant).Observe(r.End.Sub(r.Sent).Seconds())
	if !r.FirstToken.IsZero() {
		m.firstToken.WithLabelValues(l.Model, l.Tenant).Observe(r.FirstToken.Sub(r.Sent).Seconds())
	}
	if r.InputTokens != nil {
		m.inputTokens.WithLabelValues(l.Model, l.Tenant).Add(float64(*r.InputTokens))
	}
	if r.OutputTokens != nil {
		m.outputTokens.WithLabelValues(l.Model, l.Tenant, r.TokenSource).Add(float64(*r.OutputTokens))
		l.OutputTokens += *r.OutputTokens
	}
}

func (m *metrics) bookPart(p *tally.Part) {
	m.energy.WithLabelValues(string(p.Basis)).Add(p.Joules)
	m.unattributed.WithLabelValues(string(p.Basis)).Add(p.RestJ)
}

func (m *metrics) bookShare(c *call, joules float64, basis sensor.Basis) {
	if joules > 0 {
		l := m.labelsOf(c)
		m.requestEnergy.WithLabelValues(l.Model, l.Tenant, string(basis)).Add(joules)
		l.TotalJ += joules
	}
}

func (m *metrics) lose(seconds float64) { m.unmetered.Add(max(seconds, 0)) }

// top is those that have used the most.
func (m *metrics) top(n int) []labels {
	all := []labels{}
	for _, l := range m.pairs {
		all = append(all, *l)
	}
	slices.SortFunc(all, func(a, b labels) int {
		return cmp.Or(cmp.Compare(b.TotalJ, a.TotalJ), cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Tenant, b.Tenant))
	})
	return all[:min(n, len(all))]
}
