package spec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/wattmark/wattmark/internal/bench/workload"
)

// The limits on a run. They are far past any real use, and stop a slip of the
// keyboard from exhausting memory.
const (
	maxTokens      = 10_000_000
	maxConcurrency = 100_000
	maxRequests    = 100_000_000
	maxRate        = 1_000_000
	minRate        = 0.0001
	maxSeconds     = 7 * 24 * 3600
	maxCells       = 100_000
	maxStudyBytes  = 200e6
	maxCycles      = 1000
	maxRuns        = 1_000_000
)

// hasHost matches a scheme, or a user and password, at the start of a route.
var hasHost = regexp.MustCompile(`^[^/?]*(//|@)`)

// Check returns the first reason that the experiment cannot run, naming the flag.
func (e Experiment) Check() error {
	w, t := e.Workload, e.Traffic
	switch {
	case e.Model == "":
		return errors.New("no model is named; give the name that the server knows it by with -m")
	case hasHost.MatchString(e.Endpoint.Path): // not quoted: it may hold a password
		return errors.New("--endpoint takes a route, such as v1/chat/completions; give the server's address with --url")
	case e.ResultsDir == "":
		return errNoResultsDir
	case w.OutputTokens.Mean == 0 && (w.OutputTokens.Stddev != 0 || w.ExactOutput && w.InputFile == ""):
		return errors.New("--output-tokens-stddev and --output-tokens-mean-deterministic need a length; give --output-tokens-mean")
	}
	if w.Images != nil && w.Images.Check() != nil {
		return w.Images.Check()
	}
	if w.Audio != nil && w.Audio.Check() != nil {
		return w.Audio.Check()
	}
	for _, name := range []string{"stream", "model", "prompt", "messages"} {
		if _, set := e.Endpoint.ExtraInputs[name]; set {
			return fmt.Errorf("--extra-inputs cannot set %q; use --streaming, --model or --input-file", name)
		}
	}
	bounds := []bound{
		{"--concurrency", float64(t.Concurrency), 1, maxConcurrency},
		{"--warmup-request-count", float64(t.WarmupRequests), 0, maxRequests},
		{"--num-dataset-entries", float64(w.Prompts), 0, maxRequests},
		{"--synthetic-input-tokens-stddev", float64(w.InputTokens.Stddev), 0, maxTokens},
		{"--output-tokens-mean", float64(w.OutputTokens.Mean), 0, maxTokens},
		{"--output-tokens-stddev", float64(w.OutputTokens.Stddev), 0, maxTokens},
		{"--request-timeout, in seconds,", e.Endpoint.RequestTimeoutSeconds, 0.001, maxSeconds},
		{"--stall-timeout, in seconds,", e.Endpoint.StallTimeoutSeconds, 0.001, maxSeconds},
	}
	if t.Concurrency == 0 && t.Rate != 0 {
		bounds[0] = bound{"--request-rate", t.Rate, minRate, maxRate}
	}
	if t.WindowSeconds+t.IntervalSeconds == 0 && w.Sessions == nil && (!w.Trace || t.Requests != 0) {
		bounds = append(bounds, bound{"--request-count", float64(t.Requests), 1, maxRequests})
	}
	bounds = append(bounds, w.bounds()...)
	if t.IntervalSeconds != 0 {
		bounds = append(bounds, bound{"--measurement-interval", 1000 * t.IntervalSeconds, 10, 86_400_000}, bound{"--stability-percentage", t.StablePercent, 0.01, 1e6})
	}
	if t.Speed != 0 {
		bounds = append(bounds, bound{"--speed", t.Speed, 0.001, 1e6})
	}
	if w.InputFile == "" || w.Trace {
		bounds = append(bounds, bound{"--synthetic-input-tokens-mean", float64(w.InputTokens.Mean), 1, maxTokens})
	}
	return cmp.Or(check(bounds...), e.Measurement.Check())
}

func (w Workload) bounds() []bound {
	const maxBatch = 10_000
	all := []bound{
		{"--batch-size-text", float64(w.Batch), 0, maxBatch}, {"--batch-size-image", float64(w.ImageBatch), 0, maxBatch}, {"--batch-size-audio", float64(w.AudioBatch), 0, maxBatch},
		{"--num-prefix-prompts", float64(w.Prefixes), 0, maxRequests},
	}
	if w.Batch > 1 {
		all = append(all, bound{"--batch-size-text times the tokens of a text", float64(w.Batch) * float64(w.InputTokens.Mean+w.PrefixTokens), 0, maxTokens})
	}
	if w.Prefixes > 0 {
		all = append(all, bound{"--prefix-prompt-length", float64(w.PrefixTokens), 1, maxTokens})
	}
	if s := w.Sessions; s != nil {
		all = append(all, bound{"--num-sessions", float64(s.Count), 0, maxRuns}, bound{"--session-delay-ratio", s.DelayRatio, 0, 1000},
			bound{"--session-turns-mean", float64(s.Turns.Mean), 1, workload.MaxTurns}, bound{"--session-turns-stddev", float64(s.Turns.Stddev), 0, workload.MaxTurns},
			bound{"--session-turn-delay-mean", float64(s.DelayMS.Mean), 0, 1000 * maxSeconds}, bound{"--session-turn-delay-stddev", float64(s.DelayMS.Stddev), 0, 1000 * maxSeconds})
	}
	return all
}

type bound struct {
	flag             string
	value, low, high float64
}

func check(bounds ...bound) error {
	for _, b := range bounds {
		if inRange := b.value >= b.low && b.value <= b.high; !inRange { // false for NaN too
			return fmt.Errorf("%s is %s; give a value from %s to %s", b.flag, plain(b.value), plain(b.low), plain(b.high))
		}
	}
	return nil
}

func plain(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
