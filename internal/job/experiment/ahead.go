package experiment

import (
	"cmp"
	"context"
	"math"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/content"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor/fullcatalog"
)

// This file is what a study needs to know of an experiment ahead of its runs.

// Vet refuses settings that could run on no machine. It is quick, and looks at none.
func Vet(cfg spec.Experiment) error {
	if err := checkMeasurement(cfg.Measurement); err != nil {
		return err
	}
	return launch.Vet(cfg)
}

func checkMeasurement(m meter.Measurement) error {
	if err := m.Check(); err != nil {
		return err
	}
	return meter.Choice{Measurement: m, Catalog: fullcatalog.All()}.Check()
}

// VetWorkload reads the input file and the tokenizer of an experiment that has no dataset.
func VetWorkload(ctx context.Context, cfg spec.Experiment, host launch.Host) error {
	cfg.Endpoint.Type = cmp.Or(cfg.Endpoint.Type, engine.Lookup(cfg.Engine).EndpointType)
	_, err := content.Load(ctx, cfg, content.Options{Hub: host.Hub()})
	return err
}

// Forecast is how long a run may take, in seconds.
type Forecast struct {
	// Least is the waits that it is sure to have, and Likely adds a guess at the work.
	Least, Likely float64
	// Most is when it would be given up on, or 0 for never.
	Most float64
	// TooSlow says that it is likely to be, so that Likely is Most.
	TooSlow bool
	// Load says which experiments could share a loaded engine, and Saved is the part of Likely that a run is then spared.
	Load  Load
	Saved float64
}

// Foresee guesses at what only a run can show: these are round figures for a small
// model on a data-centre card.
func Foresee(cfg spec.Experiment) Forecast {
	const (
		serverStart, workerStart, gpuEngineStart = 2, 20, 90
		secondsPerToken, tokensIfUnlimited       = 0.02, 500
		gateLeast, gateLikely                    = 60, 120
	)
	e := engine.Lookup(cfg.Engine)
	t := cfg.Traffic
	w := cfg.Warmup
	f := Forecast{Load: LoadOf(cfg), Least: t.RampSeconds + t.WindowSeconds + 3*t.IntervalSeconds, Most: timeLimit(cfg, nil).Seconds()}
	if t.Speed > 0 { // the trace is not read here, and its length is added to the limit
		f.Most = 0
	}
	start := float64(serverStart)
	parallel := float64(max(t.Concurrency, 1))
	if e.NeedsGPU {
		start = gpuEngineStart
	} else if e.HasWorker() {
		start = workerStart
	}
	batch, given := cfg.Launch.BatchSize()
	if given && cfg.ServingMode == spec.Offline {
		parallel = float64(batch)
	} else if e.HasWorker() && cfg.ServingMode == spec.Offline {
		parallel = float64(t.Requests)
	}
	if cfg.Slots() > 0 {
		parallel = min(parallel, float64(cfg.Slots()))
	}
	reply := secondsPerToken * float64(cmp.Or(cfg.Workload.OutputTokens.Mean, tokensIfUnlimited))
	work := reply * (math.Ceil(float64(warmUpRequests(cfg))/parallel) + math.Ceil(float64(t.Requests)/parallel))
	if t.Rate > 0 {
		work = reply + float64(t.Requests)/t.Rate
	}
	if t.Deadline.Seconds > 0 && (t.Requests == 0 || work > t.Deadline.Seconds) {
		work = t.Deadline.Seconds + reply
	}
	work += w.Deadline.Seconds
	warm := w.Seconds
	leastWarm := w.Seconds
	if w.UntilSteady {
		warm = min(w.Seconds, gateLikely)
		leastWarm = min(w.Seconds/3, gateLeast)
	}
	leastRest, rest := ForeseeRest(w.RestSeconds, w.RestUntilSteady)
	f.Likely = f.Least + start + cfg.Measurement.BaselineSeconds + warm + rest + work
	f.Least += leastWarm + leastRest
	f.Saved = start
	if cfg.Baseline.Strategy == "fresh" {
		f.Least += cfg.Measurement.BaselineSeconds
	} else { // the earlier run has just measured it
		f.Saved += cfg.Measurement.BaselineSeconds
	}
	f.TooSlow = f.Most > 0 && f.Likely > f.Most
	if f.TooSlow {
		f.Likely = f.Most
		f.Saved = 0
	}
	return f
}

// Preflight finds within seconds whether the engine can be started here, and in what image.
func Preflight(ctx context.Context, cfg spec.Experiment, host launch.Host) (launch.Image, error) {
	cfg.Model = "any" // a model that is missing fails its own runs only
	p, err := launch.NewPlan(ctx, cfg, host)
	if err != nil {
		return launch.Image{}, badInput(err)
	}
	err = p.Preflight(ctx)
	if err != nil || !p.InImage() {
		return launch.Image{}, err
	}
	return launch.Image{Runner: p.Runner.Kind(), Name: p.Config.Launch.Image}, nil
}

// Unmetered says why a run would have no energy figure, or is empty if that cannot be seen
// ahead. A sensor that would fail the run is left for the run to report.
func Unmetered(ctx context.Context, cfg spec.Experiment, host launch.Host) string {
	cfg.Model = "any"
	p, err := launch.NewPlan(ctx, cfg, host)
	if err != nil {
		return ""
	}
	sensors, _, _ := p.Survey(ctx)
	if sensors == nil {
		return ""
	}
	defer sensors.Close()
	absent, _ := sensors.Caveats()
	if len(absent) == 0 {
		return ""
	}
	return absent[0].Reason
}

// RecordFailure gives a failed result to a run that ended without one.
func RecordFailure(cfg spec.Experiment, o Options, failure error) (*result.Result, error) {
	if isFullDisk(failure) && o.OnDiskFailure != nil {
		o.OnDiskFailure()
	}
	stored := cfg.Redacted()
	header := journal.Header{Setup: journal.Setup{
		Wattmark: o.Version, Command: stored.Command, Engine: stored.Engine, Model: stored.Model, ServingMode: stored.ServingMode,
	}}
	m, err := folder.Start(header, nil, folder.Options{Parent: cfg.ResultsDir, Label: cfg.Name, Config: stored})
	if err != nil {
		return nil, err
	}
	return m.Finish(journal.End{Status: journal.Failed, Error: cfg.Names().Spell(failure).Error()})
}
