package journal

// A Counter is something that a server counts from its start.
type Counter string

// The counters.
const (
	RequestCount    Counter = "requests"
	InputCount      Counter = "input_tokens"
	OutputCount     Counter = "output_tokens"
	CachedCount     Counter = "cached_tokens"
	PreemptionCount Counter = "preemptions"
)

// A Gauge is something that a server shows of its present state.
type Gauge string

// The gauges: the requests in its batch and in its queue, and the share of its key-value cache.
const (
	Running   Gauge = "running"
	Waiting   Gauge = "waiting"
	CacheUsed Gauge = "cache_used"
)

// Page is what a server's own metrics showed of one model. What they lack is not in the maps.
type Page struct {
	Engine string `json:"engine"`
	Model  string `json:"model,omitempty"`
	// Process differs after a restart, if the server gives any mark of its start.
	Process  string            `json:"process,omitempty"`
	Counters map[Counter]int   `json:"counters"`
	Gauges   map[Gauge]float64 `json:"gauges"`
	// CountsAtEnd says that output tokens are counted when a request ends, and not at each step.
	CountsAtEnd bool `json:"counts_at_end,omitempty"`
	// GaugesLag says that the gauges may show work that is over.
	GaugesLag bool `json:"gauges_lag,omitempty"`
}
