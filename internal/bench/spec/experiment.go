// Package spec is the one table of settings, and the rules that make an experiment or a study of
// them, whether they came from a file or from flags.
package spec

import (
	"net/http"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/bench/media"
	"github.com/wattmark/wattmark/internal/bench/quality"
	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/secret/scrub"
)

// format names this version of config.json.
const format = "wattmark.config/1"

// The usual limits on one request, and on a silence within its stream.
const (
	RequestTimeout = 10 * time.Minute
	StallTimeout   = time.Minute
)

// ShortBaseline is how long idle power is measured where no engine is started.
const ShortBaseline = 3 * time.Second

// Experiment is the settings of one run.
type Experiment struct {
	Format      string            `json:"format"`
	Command     string            `json:"command"`
	Engine      string            `json:"engine"`
	Model       string            `json:"model"`
	Name        string            `json:"name,omitempty"`
	ServingMode string            `json:"serving_mode,omitempty"`
	Launch      Launch            `json:"launch,omitzero"`
	Endpoint    Endpoint          `json:"endpoint"`
	Workload    Workload          `json:"workload"`
	Traffic     Traffic           `json:"traffic"`
	Measurement meter.Measurement `json:"measurement"`
	ResultsDir  string            `json:"results_dir"`

	// Models is given only if there are several, and Model is then all their names.
	Models      []string           `json:"models,omitempty"`
	RandomModel bool               `json:"random_model,omitempty"`
	Goodput     map[string]float64 `json:"goodput,omitempty"`

	Warmup       Warmup           `json:"warmup,omitzero"`
	Baseline     Baseline         `json:"baseline,omitzero"`
	Method       journal.Method   `json:"method,omitzero"`
	SLO          *journal.SLO     `json:"slo,omitempty"`
	GPU          GPU              `json:"gpu,omitzero"`
	Limits       Limits           `json:"limits,omitzero"`
	DropReadings bool             `json:"drop_readings,omitempty"`
	Quality      quality.Settings `json:"quality,omitzero"`
	// Defaults has each flag that was not given and whose default is not AIPerf's, with the value used.
	Defaults map[string]string `json:"defaults,omitempty"`
	// Notes is what reading the settings had to assume, or found unwise.
	Notes notice.List `json:"-"`

	origin origin
}

// Complete adds what no setting gives: what the environment and the flags that every measuring
// command has say of the sensors and the rates.
func (e *Experiment) Complete(flagged meter.Measurement) {
	m := &e.Measurement
	m.DefaultMetricsURL = flagged.DefaultMetricsURL
	m.SysRoot = flagged.SysRoot
	m.CPUWatts = flagged.CPUWatts
	m.Rates = flagged.Rates
	m.Names = flagged.Names
	m.Names = e.Names()
}

// The serving modes.
const (
	Offline = "offline"
	Server  = "server"
)

// Launch is how the engine is started.
type Launch struct {
	Runner     string         `json:"runner,omitempty"` // "" until one is chosen
	Image      string         `json:"image,omitempty"`
	Inside     bool           `json:"inside_image,omitempty"`
	DockerGPUs string         `json:"docker_gpus,omitempty"`
	Params     map[string]any `json:"engine_params"`
	Sampling   map[string]any `json:"sampling_params"`
	Execution  map[string]any `json:"llem_execution,omitempty"`

	// OwnSampling leaves to the engine what Sampling does not set.
	OwnSampling      bool `json:"own_sampling,omitempty"`
	TrustRemoteCode  bool `json:"trust_remote_code"`
	LatencyProfiling bool `json:"latency_profiling"`
	SkipPreflight    bool `json:"skip_preflight,omitempty"`
	NoLock           bool `json:"no_lock,omitempty"`
	// ChangeGPUs allows an experiment's GPU. Only a flag gives it, and it is never stored.
	ChangeGPUs bool `json:"-"`
}

// GPU is what the engine's cards are set to for the run. A zero leaves that one alone.
type GPU struct {
	PowerLimitW float64 `json:"power_limit_w,omitempty"`
	ClockMHz    int     `json:"clock_mhz,omitempty"`
}

// Within says that wattmark is itself inside the engine's image, as in a pod.
func (l *Launch) Within(image string) {
	l.Runner = runner.OnHost
	l.Image = image
	l.Inside = true
}

// BatchSize is given for an engine that leaves the batching to its caller.
func (l Launch) BatchSize() (size int, given bool) {
	n, given := Number(l.Execution["batch_size"])
	return int(n), given
}

// Warmup is what comes between Traffic.WarmupRequests and the measurement.
type Warmup struct {
	Converge *Convergence `json:"convergence,omitempty"`
	// Seconds is how long the traffic itself is sent, or with UntilSteady the longest.
	Seconds     float64 `json:"seconds,omitempty"`
	UntilSteady bool    `json:"until_steady,omitempty"`
	RestSeconds float64 `json:"rest_seconds"`
	// RestUntilSteady says that the rest is only a default, and may end once the cards are steady.
	RestUntilSteady bool `json:"-"`
	// Deadline ends Traffic.WarmupRequests, or without those is how long to send.
	Deadline Deadline `json:"deadline,omitzero"`
	// Pace, if set, is in place of the measured traffic's.
	Pace *Traffic `json:"pace,omitempty"`
}

// A Deadline ends the sending after Seconds, and cuts off what is in flight GraceSeconds later.
// The zero value is none.
type Deadline struct {
	Seconds      float64 `json:"seconds"`
	GraceSeconds float64 `json:"grace_seconds"`
}

// Convergence sends from Least to Most prompts singly, until the latency of the last
// Over has a coefficient of variation under Threshold.
type Convergence struct {
	Threshold float64 `json:"cv_threshold"`
	Over      int     `json:"window_size"`
	Least     int     `json:"min_prompts"`
	Most      int     `json:"max_prompts"`
}

// Baseline says when an earlier run's idle power may stand in. The zero value is never.
type Baseline struct {
	Strategy    string  `json:"strategy"`
	KeepSeconds float64 `json:"cache_ttl_seconds"`
	CheckEvery  int     `json:"validation_interval"`
	Drift       float64 `json:"drift_threshold"`
}

// Limits is how long a run may take. 0 sets none.
type Limits struct {
	ExperimentSeconds float64 `json:"experiment_timeout_seconds"`
	SilenceSeconds    float64 `json:"silence_timeout_seconds"`
	WallSeconds       float64 `json:"wall_clock_timeout_seconds"`
}

// Endpoint is the server, and how to speak to it.
type Endpoint struct {
	URL                   string         `json:"url"`
	URLs                  []string       `json:"urls,omitempty"` // given only if there are several, of which URL is the first
	Type                  string         `json:"type"`
	Path                  string         `json:"path,omitempty"`
	Backend               string         `json:"backend,omitempty"`
	Streaming             bool           `json:"streaming"`
	Headers               http.Header    `json:"headers,omitempty"`
	ExtraInputs           map[string]any `json:"extra_inputs,omitempty"`
	RequestTimeoutSeconds float64        `json:"request_timeout_seconds"`
	StallTimeoutSeconds   float64        `json:"stall_timeout_seconds"`
	// MetricsURLs is the engines' own metrics, in place of those at URL. With NoMetrics none are read.
	MetricsURLs []string `json:"metrics_urls,omitempty"`
	NoMetrics   bool     `json:"no_metrics,omitempty"`
}

// LengthInput is the extra input that sets the length of every reply, or "".
func (e Endpoint) LengthInput() string { return lengthField(e.ExtraInputs) }

func lengthField(fields map[string]any) string {
	for _, name := range []string{"max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "num_predict", "n_predict"} {
		value, set := fields[name]
		// A null for the newer of OpenAI's two names only has the length sent under the older.
		if set && (value != nil || name != "max_completion_tokens") {
			return name
		}
	}
	return ""
}

// Workload is what is sent. InputFile is a file or, with an Order, any dataset. Without
// one, prompts are synthetic.
type Workload struct {
	InputFile      string          `json:"input_file,omitempty"`
	Order          string          `json:"order,omitempty"`
	MaxInputTokens int             `json:"max_input_tokens,omitempty"`
	InputTokens    workload.Length `json:"input_tokens,omitzero"`
	OutputTokens   workload.Length `json:"output_tokens,omitzero"`
	ExactOutput    bool            `json:"exact_output"`
	// LengthMix is in place of those lengths, which are then its longest.
	LengthMix workload.LengthMix `json:"length_mix,omitempty"`
	TracePart workload.TracePart `json:"trace_part,omitzero"`
	// Prompts is how many distinct prompts to cycle through; 0 sets no limit.
	Prompts int   `json:"prompts,omitempty"`
	Seed    int64 `json:"random_seed"`

	// RepeatPrompts sends prompts exactly as they are, whatever a cache has seen of them.
	RepeatPrompts bool `json:"repeat_prompts,omitempty"`
	// Salt is the user's choice of how prompts begin. Without one, each run chooses.
	Salt *int64 `json:"prompt_salt,omitempty"`

	// FreshSeed says that the user chose none, so that each run may draw its own.
	FreshSeed bool `json:"-"`
	// InputGiven and OutputGiven say that those lengths are the user's, and not the defaults.
	InputGiven  bool `json:"-"`
	OutputGiven bool `json:"-"`
	// ExactAsked is ExactOutput as it was given, even to an engine that cannot keep to it.
	ExactAsked bool `json:"-"`
	// Trace says that InputFile is recorded requests.
	Trace             bool            `json:"trace,omitempty"`
	Tokenizer         string          `json:"tokenizer,omitempty"`
	TokenizerRevision string          `json:"tokenizer_revision,omitempty"`
	Layout            workload.Layout `json:"layout,omitzero"`
	// The batches are the texts, images and clips in a request; 0 is as 1.
	Batch        int           `json:"batch_size,omitempty"`
	ImageBatch   int           `json:"image_batch_size,omitempty"`
	AudioBatch   int           `json:"audio_batch_size,omitempty"`
	Prefixes     int           `json:"prefixes,omitempty"`
	PrefixTokens int           `json:"prefix_tokens,omitempty"`
	Images       *media.Images `json:"images,omitempty"`
	Audio        *media.Audio  `json:"audio,omitempty"`
	Sessions     *Sessions     `json:"sessions,omitempty"`
}

// MaxSalt is the highest Workload.Salt.
const MaxSalt = 1<<31 - 1

// Sessions is conversations: made up, or with a Count of 0 those of a trace. The
// concurrency is then theirs.
type Sessions struct {
	Count      int             `json:"count"`
	Turns      workload.Length `json:"turns"`
	DelayMS    workload.Length `json:"delay_ms"`
	DelayRatio float64         `json:"delay_ratio"`
}

// Traffic is how much is sent, and when: at a Rate if there is one, else at a
// fixed Concurrency.
type Traffic struct {
	Concurrency    int     `json:"concurrency,omitempty"`
	Rate           float64 `json:"rate,omitempty"`
	Requests       int     `json:"requests"`
	WarmupRequests int     `json:"warmup_requests"`
	// Burstiness is the coefficient of variation of a rate's gaps; 0 spaces them evenly.
	Burstiness float64 `json:"burstiness,omitempty"`
	Seed       int64   `json:"seed,omitempty"`
	Cap        int     `json:"concurrency_cap,omitempty"`
	// After RampSeconds come the Requests, or else WindowSeconds of them.
	RampSeconds   float64 `json:"ramp_seconds,omitempty"`
	WindowSeconds float64 `json:"window_seconds,omitempty"`
	// With a Deadline, the window is that of all the requests that were sent before it.
	Deadline Deadline `json:"deadline,omitzero"`
	// With a Speed, requests go at a trace's own times, that much faster.
	Speed float64 `json:"speed,omitempty"`
	// With an IntervalSeconds, traffic flows until three intervals in a row agree to
	// within StablePercent, and those are the window.
	IntervalSeconds float64 `json:"interval_seconds,omitempty"`
	StablePercent   float64 `json:"stable_percent,omitempty"`
}

// Redacted is the experiment as config.json holds it. Any header may carry a
// credential, so only their names are kept.
func (e Experiment) Redacted() Experiment {
	e.Format = format
	e.origin = origin{}
	e.Endpoint.URL = secret.URL(e.Endpoint.URL)
	e.Endpoint.URLs = slices.Clone(e.Endpoint.URLs)
	for i, address := range e.Endpoint.URLs {
		e.Endpoint.URLs[i] = secret.URL(address)
	}
	e.Endpoint.Path = secret.URL(e.Endpoint.Path)
	e.Endpoint.MetricsURLs = meter.Measurement{MetricsURLs: e.Endpoint.MetricsURLs}.Redacted().MetricsURLs
	e.Models = slices.Clone(e.Models)
	texts := []*string{&e.Model, &e.Name, &e.Launch.Image, &e.Workload.InputFile, &e.Workload.Tokenizer}
	for i := range e.Models {
		texts = append(texts, &e.Models[i])
	}
	for _, text := range texts {
		*text = secret.Text(*text)
	}
	e.Endpoint.ExtraInputs = scrub.WithoutPrompts(scrub.Fields(e.Endpoint.ExtraInputs))
	e.Launch.Params = scrub.Fields(e.Launch.Params)
	e.Launch.Sampling = scrub.WithoutPrompts(scrub.Fields(e.Launch.Sampling))
	headers := http.Header{}
	for name := range e.Endpoint.Headers {
		headers.Set(name, secret.Mask)
	}
	e.Endpoint.Headers = headers
	e.Measurement = e.Measurement.Redacted()
	return e
}
