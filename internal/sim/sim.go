// Package sim is a test instrument: an inference server with continuous batching,
// and the GPU under it, whose true energy is known. It imports nothing of the
// product, and the product reaches it only through the real protocols.
package sim

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Options sets up a simulator.
type Options struct {
	Model  string // the name it lists; it answers to any
	APIKey string // if set, the inference routes require it
	Seed   uint64
	// Index is the card's number. Pod and Namespace, if set, label it as under Kubernetes.
	Index          uint
	Pod, Namespace string

	Sensor Sensor
	Habits Habits
	// Refresh is how often its exporter reads the card.
	Refresh time.Duration
	Faults  Faults
}

// DefaultOptions is an H100 behind an exporter at the advised refresh.
func DefaultOptions() Options {
	return Options{Model: "sim", Sensor: DefaultSensor(), Refresh: 33 * time.Millisecond}
}

// Simulator is one server on one card.
type Simulator struct {
	Card    *Card
	Batcher *Batcher

	options Options
	faults  atomic.Pointer[schedule]
	stop    context.CancelFunc
	running sync.WaitGroup
	metrics engineMetrics

	mu     sync.Mutex
	truth  Truth
	cached map[uint64]bool // hashes of the prompts seen
}

// Truth is what really happened, to hold a measurement against.
type Truth struct {
	Basis string `json:"basis"`
	// EnergyJ is over the window asked for; the rest is since the start.
	EnergyJ      float64 `json:"energy_j"`
	IdleW        float64 `json:"idle_w"`
	Requests     int     `json:"requests"` // received
	InputTokens  int     `json:"input_tokens"`
	OutputTokens int     `json:"output_tokens"`
	// TTFTMS runs from taking a request to writing its first token, for the latest
	// streamed requests.
	TTFTMS []float64 `json:"ttft_ms"`
	// Charges is the true energy of each of the latest requests that finished.
	Charges []Billed `json:"charges"`
}

// Billed is a request and its true energy.
type Billed struct {
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
	Charge
}

// Start sets a simulator going. Close stops it.
func Start(o Options) *Simulator {
	ctx, stop := context.WithCancel(context.Background())
	card := NewCard(o.Sensor, o.Seed)
	card.SetHabits(o.Habits)
	s := &Simulator{Card: card, Batcher: newBatcher(card), options: o, stop: stop, cached: map[uint64]bool{}}
	s.SetFaults(o.Faults)
	s.running.Go(func() { s.Batcher.run(ctx) })
	return s
}

// Close stops the simulator. Close its HTTP server first.
func (s *Simulator) Close() {
	s.stop()
	s.running.Wait()
}

// SetFaults replaces the faults. Their delays and counts start now.
func (s *Simulator) SetFaults(f Faults) { s.faults.Store(&schedule{faults: f, set: time.Now()}) }

// Truth reports the card's true energy between two times, and the server's counts.
func (s *Simulator) Truth(from, to time.Time) Truth {
	s.mu.Lock()
	defer s.mu.Unlock()
	truth := s.truth
	truth.Basis = "simulated"
	truth.IdleW = s.Card.IdleW()
	truth.EnergyJ = s.Card.Energy(from, to)
	truth.TTFTMS = append([]float64{}, truth.TTFTMS...)
	truth.Charges = append([]Billed{}, truth.Charges...)
	return truth
}

// Handler serves the inference APIs, the exporter and the simulator's own routes.
func (s *Simulator) Handler() http.Handler {
	mux := http.NewServeMux()
	for route, w := range map[string]wire{
		"POST /v1/chat/completions": openAI{chat: true},
		"POST /v1/completions":      openAI{},
		"POST /v1/responses":        responses{},
		"POST /v1/messages":         anthropic{},
		"POST /api/chat":            ollama{chat: true},
		"POST /api/generate":        ollama{},
	} {
		mux.Handle(route, s.guarded(func(out http.ResponseWriter, r *http.Request) { s.generate(out, r, w) }))
	}
	mux.Handle("POST /tokenize", s.guarded(s.tokenize))
	mux.Handle("GET /v1/models", s.guarded(func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"object": "list", "data": []object{{"id": s.options.Model, "object": "model"}}})
	}))
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, object{"status": "ok"}) })
	mux.HandleFunc("GET /metrics", s.export)
	mux.HandleFunc("GET /sim/truth", s.serveTruth)
	mux.HandleFunc("PUT /sim/faults", s.putFaults)
	return mux
}

func (s *Simulator) guarded(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		given := r.Header.Get("Authorization")
		if s.options.APIKey != "" && given != "Bearer "+s.options.APIKey {
			// Some real servers echo the key, and a client must not store that.
			writeJSON(w, http.StatusUnauthorized, openAI{}.failure("invalid API key: "+strings.TrimPrefix(given, "Bearer ")))
			return
		}
		next(w, r)
	}
}

func (s *Simulator) serveTruth(w http.ResponseWriter, r *http.Request) {
	from, to := s.Card.epoch, time.Now()
	query := r.URL.Query()
	if len(query) > 0 {
		start, startErr := time.Parse(time.RFC3339Nano, query.Get("start"))
		length, lengthErr := time.ParseDuration(query.Get("seconds") + "s")
		if startErr != nil || lengthErr != nil || length < 0 {
			http.Error(w, "give start (RFC 3339) and seconds, as in a result's window", http.StatusBadRequest)
			return
		}
		from, to = start, start.Add(length)
	}
	writeJSON(w, http.StatusOK, s.Truth(from, to))
}

func (s *Simulator) putFaults(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 4<<10))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	faults, err := ParseFaults(strings.Fields(string(body)))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.SetFaults(faults)
	w.WriteHeader(http.StatusNoContent)
}

type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // a client that has gone needs no answer
}
