// Package result is what one run comes to: the shape of result.json.
// It computes no figure and opens no file. docs/result.schema.json describes the same shapes.
package result

import (
	"time"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/stats"
)

// Format names this version of result.json. Adding a key does not change it.
const Format = "wattmark.result/1"

// Result is result.json.
type Result struct {
	Format        string              `json:"format"`
	Dir           string              `json:"dir"`
	MethodVersion int                 `json:"method_version"`
	Status        journal.Status      `json:"status"`
	Error         string              `json:"error,omitempty"`
	EngineLog     string              `json:"engine_log,omitempty"`  // its end if the run failed, or else around the first request that did
	ExitStatus    *int                `json:"exit_status,omitempty"` // of a measured command
	Window        Window              `json:"window"`
	Energy        figures.Energy      `json:"energy"`
	Footprint     Footprint           `json:"footprint"`
	Requests      Requests            `json:"requests"`
	LatencyMS     Latency             `json:"latency_ms"`
	Goodput       *Goodput            `json:"goodput,omitempty"`
	Overload      *Overload           `json:"overload,omitempty"`
	ByModel       []ModelPart         `json:"by_model,omitempty"`
	ByReplica     []ReplicaPart       `json:"by_replica,omitempty"`
	Servers       []Server            `json:"servers,omitempty"`
	ServedModels  []ServedModel       `json:"served_models,omitempty"`
	Usage         []Usage             `json:"usage,omitempty"`
	Client        *Client             `json:"client,omitempty"`
	SLO           *SLO                `json:"slo"`
	Quality       *Quality            `json:"quality,omitempty"` // from scores.json, and never in result.json itself
	Compute       Compute             `json:"compute"`
	Telemetry     []figures.Telemetry `json:"telemetry"`
	Gaps          []Gap               `json:"gaps"`
	Warnings      notice.List         `json:"warnings"`
	Setup         Setup               `json:"setup"`
}

// Window is the measured time. Both fields are nil if the run never reached it, and
// Start is for a log that has no dates.
type Window struct {
	Start   *time.Time `json:"start"`
	Seconds *float64   `json:"seconds"`
	Method  string     `json:"method"`
}

// SLO says whether the requests kept to their limits. Met is nil if that is not known.
type SLO struct {
	Met        *bool    `json:"met"`
	Percentile float64  `json:"percentile"`
	TTFT       *Verdict `json:"ttft"`
	TPOT       *Verdict `json:"tpot"`
}

// Verdict is one limit's. ObservedMS is at the percentile, and nil if that is a failed request.
type Verdict struct {
	Met        *bool    `json:"met"`
	LimitMS    float64  `json:"limit_ms"`
	ObservedMS *float64 `json:"observed_ms"`
	Within     *float64 `json:"within"` // the share of the requests
}

// Compute is what the work asked of the hardware. What no sensor gave is nil.
type Compute struct {
	FLOPs      figures.Figure `json:"flops"`
	FLOPsBasis sensor.Basis   `json:"flops_basis"`
	// PeakMemoryGB is all that was in use on the cards; the engine's own is its tensors'.
	PeakMemoryGB       *float64 `json:"peak_memory_gb"`
	EnginePeakMemoryGB *float64 `json:"engine_peak_memory_gb"`
	Throttled          *bool    `json:"throttled"`
}

// Requests counts the measured requests. Tokens are those of the successful ones;
// a count that is not known for all of them is nil, and a warning says why.
type Requests struct {
	Sent   int `json:"sent"`
	OK     int `json:"ok"`
	Failed int `json:"failed"`
	CutOff int `json:"cut_off"` // of the failed: in flight when the run was stopped
	Cold   int `json:"cold"`    // waited for the model to load

	InputTokens       *int    `json:"input_tokens"`
	OutputTokens      *int    `json:"output_tokens"`
	CachedTokens      *int    `json:"cached_tokens"`
	AskedInputTokens  *int    `json:"asked_input_tokens"`
	AskedOutputTokens *int    `json:"asked_output_tokens"`
	TokenSource       *string `json:"token_source"`

	// These are the standard deviations of one request's tokens.
	InputTokensStd  *float64 `json:"input_tokens_std"`
	OutputTokensStd *float64 `json:"output_tokens_std"`

	// InWindow is OK, but for a request that straddles a window set by time counting
	// by its share. The tokens and rates count it so too.
	InWindow              float64  `json:"in_window"`
	PerSecond             *float64 `json:"per_second"`
	OutputTokensPerSecond *float64 `json:"output_tokens_per_second"`

	Errors []ErrorCount `json:"errors"` // the commonest first
}

// ErrorCount is one message and how many requests failed with it.
type ErrorCount struct {
	Message string `json:"message"`
	Count   int    `json:"count"`
}

// Latency is in milliseconds, over successful requests.
type Latency struct {
	Request *stats.Summary `json:"request"`
	TTFT    *stats.Summary `json:"ttft"`
	ITL     *stats.Summary `json:"itl"`
	SendLag *stats.Summary `json:"send_lag"` // over all; how late the client sent them
}

// Goodput is the successful requests that kept to all the limits. If they cannot be
// judged, the figures are nil and Reason says why.
type Goodput struct {
	Limits    map[string]float64 `json:"limits"`
	Share     *float64           `json:"share"`
	PerSecond *float64           `json:"per_second"`
	Reason    string             `json:"reason,omitempty"`
}

// Overload is the rates of a server that fell behind the requests.
type Overload struct {
	OfferedPerSecond float64 `json:"offered_per_second"`
	ServedPerSecond  float64 `json:"served_per_second"`
}

// ModelPart is one model's requests, in a run of several.
type ModelPart struct {
	Model string `json:"model"`
	Part
}

// ReplicaPart is the requests that went to one server, in a run on several.
type ReplicaPart struct {
	Replica string `json:"replica"`
	Part
}

// Part is some of a run's requests.
type Part struct {
	Sent         int     `json:"sent"`
	OK           int     `json:"ok"`
	Failed       int     `json:"failed"`
	InputTokens  *int    `json:"input_tokens"`
	OutputTokens *int    `json:"output_tokens"`
	LatencyMS    Latency `json:"latency_ms"`
}

// Client is what wattmark spent while it sent the load. What the system does not tell is nil.
type Client struct {
	Cores int `json:"cores"` // that it may use
	// CPUCores is how many it kept busy, and WaitingCores how many more it was waiting for.
	CPUCores     *float64 `json:"cpu_cores"`
	WaitingCores *float64 `json:"waiting_cores"`
	// BetweenShare is the part of a closed loop's time that went into making requests.
	BetweenShare *float64 `json:"between_share"`
}

// Gap is a stretch of the window in which something failed.
type Gap struct {
	Of      string  `json:"of"` // sensor, server, disk or client
	Device  string  `json:"device,omitempty"`
	StartS  float64 `json:"start_s"`
	Seconds float64 `json:"seconds"`
	Reason  string  `json:"reason"`
}

// Setup is what the figures are true of.
type Setup struct {
	journal.Setup
	Hardware []Hardware `json:"hardware"`
}

// Hardware describes one counted device.
type Hardware struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Driver      *string  `json:"driver"`
	PowerLimitW *float64 `json:"power_limit_w"`
}
