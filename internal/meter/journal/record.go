// Package journal is the append-only log of a run: what the sensors read and what
// the requests did, written as it happens. Every figure is computed from it
// afterwards, so it holds observations and no conclusions.
//
// All times are on the run's monotonic clock, which was zero at Header.Started.
// The JSON names are the stored format; docs/results.md describes it.
package journal

import (
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Record is one entry. Exactly one field is set.
type Record struct {
	Header   *Header        `json:"header,omitempty"`
	Device   *sensor.Device `json:"device,omitempty"`
	Absent   *Absent        `json:"absent,omitempty"`
	Reading  *Reading       `json:"reading,omitempty"`
	State    *State         `json:"state,omitempty"`
	Fault    *Fault         `json:"fault,omitempty"`
	Outage   *Outage        `json:"outage,omitempty"`
	Pause    *Span          `json:"pause,omitempty"` // wattmark was not running
	Baseline *Span          `json:"baseline,omitempty"`
	Idle     *Idle          `json:"idle,omitempty"`
	Window   *Window        `json:"window,omitempty"`
	Request  *Request       `json:"request,omitempty"`
	Replica  *Replica       `json:"replica,omitempty"`
	Served   *Served        `json:"served,omitempty"`
	Client   *Client        `json:"client,omitempty"`
	Note     *notice.Notice `json:"note,omitempty"`
	End      *End           `json:"end,omitempty"`
}

// Header opens a journal.
type Header struct {
	Started time.Time `json:"started"`
	// Undated says that Started is arbitrary, as for a log that only counts seconds.
	Undated bool   `json:"undated,omitempty"`
	Setup   Setup  `json:"setup"`
	Facts   Facts  `json:"facts"`
	Rates   Rates  `json:"rates,omitzero"`
	Method  Method `json:"method,omitzero"`
	SLO     *SLO   `json:"slo,omitempty"`
	// Goodput has GenAI-Perf's limits on a good request, by its names of metrics.
	Goodput map[string]float64 `json:"goodput,omitempty"`
	// Images is how many a request has, where a limit is on each.
	Images int `json:"images,omitempty"`
	// DropReadings says that the result's tables are to keep none of the sensors' rows.
	DropReadings bool `json:"drop_readings,omitempty"`
}

// The methods.
const (
	Total       = "total"
	Windowed    = "windowed"
	SteadyState = "steady_state"
)

// Method says which part of the measured time the figures cover. The zero value is all.
type Method struct {
	Kind string `json:"kind"`
	// The part begins FromSeconds and DiscardShare of the whole into it, or with Detect
	// where power levels off.
	FromSeconds  float64 `json:"from_seconds,omitempty"`
	ToSeconds    float64 `json:"to_seconds,omitempty"`
	DiscardShare float64 `json:"discard_share,omitempty"`
	Detect       bool    `json:"detect,omitempty"`
}

// SLO is the limits that a share of the requests must keep to. Either may be nil.
type SLO struct {
	TTFTMS     *float64 `json:"ttft_ms"`
	TPOTMS     *float64 `json:"tpot_ms"`
	Percentile float64  `json:"percentile"`
}

// Rates is the user's own figures for electricity, each nil if not given.
type Rates struct {
	PricePerKWh *float64 `json:"price_per_kwh"`
	CO2GPerKWh  *float64 `json:"co2_g_per_kwh"`
	PUE         *float64 `json:"pue"`
}

// Setup is what a run was made with, apart from its devices.
type Setup struct {
	Wattmark     string `json:"wattmark"`
	Command      string `json:"command"`
	Host         string `json:"host"`
	Platform     string `json:"platform"`
	Engine       string `json:"engine,omitempty"`
	Model        string `json:"model,omitempty"`
	URL          string `json:"url,omitempty"`
	EndpointType string `json:"endpoint_type,omitempty"`
	// NoOutput says that the API generates no text, as that of embeddings.
	NoOutput bool `json:"no_output,omitempty"`
	// Name is what was measured, where that is no model: a program, or a log's file.
	Name string `json:"name,omitempty"`

	EngineVersion string `json:"engine_version,omitempty"`
	ServingMode   string `json:"serving_mode,omitempty"`
	// Interface is batch, for an engine's own batch API, or http.
	Interface   string `json:"interface,omitempty"`
	Runner      string `json:"runner,omitempty"`
	Image       string `json:"image,omitempty"`
	ImageDigest string `json:"image_digest,omitempty"`
	Dataset     string `json:"dataset,omitempty"`
	// Answers is a digest of the dataset's answers, if it has any and replies were kept.
	Answers string `json:"answers,omitempty"`
	// Prompts says how they were kept out of the server's cache. PromptSalt chose their first words.
	Prompts    string `json:"prompts,omitempty"`
	PromptSalt *int64 `json:"prompt_salt,omitempty"`
	// Sampling has the temperature, top_p, top_k (0 is off), min_p and repetition_penalty that were set.
	Sampling map[string]float64 `json:"sampling,omitempty"`
	// Weights tells models of one name apart: files:DIGEST, ollama:DIGEST, or served:NAME as a
	// server gives it. ModelCommit is that of a model from the hub.
	Weights     string `json:"weights,omitempty"`
	ModelCommit string `json:"model_commit,omitempty"`
	// ExtraWeights has the digests of the local weights that the engine's parameters name, by path.
	ExtraWeights map[string]string `json:"extra_weights,omitempty"`
	// RepliedModels is End's, as a header is written before any reply.
	RepliedModels map[string]string `json:"replied_models,omitempty"`
	// Defaults has each flag that was not given and whose default is not AIPerf's, with the value used.
	Defaults map[string]string `json:"defaults,omitempty"`
	// LockedClockMHz is given if wattmark locked the cards' clock for the run.
	LockedClockMHz int `json:"locked_clock_mhz,omitempty"`
	// Software has the versions of this host's kernel, and of a started engine's python and torch.
	Software map[string]string `json:"software,omitempty"`
	// EngineReused counts the earlier runs that the engine had served since it was loaded.
	EngineReused int `json:"engine_reused,omitempty"`
	// RerunOf names the folder that this run repeats.
	RerunOf string `json:"rerun_of,omitempty"`
	// ActiveParameters is the model's weights that each token passes through.
	ActiveParameters int64 `json:"active_parameters,omitempty"`
}

// WeightsDiffer compares two values of Setup.Weights. Those of different kinds say nothing of each other.
func WeightsDiffer(a, b string) bool {
	kind, _, _ := strings.Cut(a, ":")
	return a != "" && a != b && strings.HasPrefix(b, kind+":")
}

// The values of Setup.Prompts.
const (
	// Distinct prompts begin differently by themselves, but for the sharing that was asked for.
	Distinct = "distinct"
	// Tagged prompts are the user's, each behind a line of its own.
	Tagged = "tagged"
	// Repeated prompts were allowed to come again, as the user asked.
	Repeated = "repeated"
)

// Absent says that energy which should have been counted is not, and why.
type Absent struct {
	Code   notice.Code `json:"code"`
	Reason string      `json:"reason"`
}

// Reading is a poll that showed a change, or a periodic proof that none came.
type Reading struct {
	Device int           `json:"device"` // by the order of the Device records
	Since  time.Duration `json:"since"`  // when the last successful poll before it began
	At     time.Duration `json:"at"`     // when it ended
	Joules *float64      `json:"j,omitempty"`
	Watts  *float64      `json:"w,omitempty"`
}

// State is one poll of a device's slow telemetry.
type State struct {
	Device int           `json:"device"`
	At     time.Duration `json:"at"`
	sensor.State
}

// Idle is a device's idle power as an earlier run measured it, in place of a baseline.
type Idle struct {
	Device string          `json:"device"` // its ID
	Watts  energy.Estimate `json:"watts"`
}

// Window is the measured time, where the requests do not set it. It is written when
// it opens, and again with To when it closes.
type Window struct {
	From time.Duration  `json:"from"`
	To   *time.Duration `json:"to,omitempty"`
	// Cut says that the work goes on beside it.
	Cut bool `json:"cut,omitempty"`
}

// Fault is the first of a series of failed polls.
type Fault struct {
	Device  int           `json:"device"`
	At      time.Duration `json:"at"`
	Message string        `json:"message"`
}

// Outage is a time in which the journal could not be written, and waited in memory.
type Outage struct {
	Began   time.Time     `json:"began"`
	Lasted  time.Duration `json:"lasted"`
	Message string        `json:"message"`
}

// Span is a stretch of the clock.
type Span struct {
	From time.Duration `json:"from"`
	To   time.Duration `json:"to"`
}

// Client is what wattmark itself spent while it sent the measured requests.
type Client struct {
	Lasted time.Duration `json:"lasted"`
	Cores  int           `json:"cores"` // that it may use
	// CPU is its time on them, and Waited its time ready for one. A system may tell neither.
	CPU    *time.Duration `json:"cpu"`
	Waited *time.Duration `json:"waited"`
	// Slots is a closed loop's concurrency, and Between their summed time making requests.
	Slots   int           `json:"slots,omitempty"`
	Between time.Duration `json:"between,omitempty"`
}

// Status is how a run ended.
type Status string

// The statuses.
const (
	Complete    Status = "complete"
	Interrupted Status = "interrupted"
	Failed      Status = "failed"
)

// End closes a journal. One without it belongs to a live or a killed run.
type End struct {
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	// ExitStatus is that of the command that was measured, as a shell gives it.
	ExitStatus *int `json:"exit_status,omitempty"`
	// Log is the end of a failed engine's log, and PeakBytes an engine's own count of its memory.
	Log       string `json:"log,omitempty"`
	PeakBytes int64  `json:"peak_bytes,omitempty"`
	// RepliedModels has, for each model that was asked for, those that the measured replies named.
	RepliedModels map[string]string `json:"replied_models,omitempty"`
}
