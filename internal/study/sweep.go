package study

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/meter"
)

// A Point is one load on a running server. Config says what it is, and holds no credential.
type Point struct {
	Experiment spec.Experiment
	Config     spec.Document
}

// NewSweep plans a study of points, which run in their order in each cycle.
func NewSweep(name string, points []Point, cycles int) *Plan {
	const failuresInARow = 2
	rest := meter.RestAfterLoad.Seconds()
	if points[0].Experiment.Measurement.BaselineSeconds == 0 {
		rest = 0
	}
	p := &Plan{datasets: map[string]bool{}, Study: &spec.Study{
		Name: name, ResultsDir: points[0].Experiment.ResultsDir,
		Execution: spec.Execution{Cycles: cycles, Order: spec.Interleave, GapSeconds: rest, CycleGapSeconds: rest, GapGiven: true, CycleGapGiven: true, MaxFailures: failuresInARow},
	}}
	for _, point := range points {
		p.addPoint(point)
	}
	p.arrange()
	return p
}

func (point Point) id() string {
	identity, _ := json.Marshal(point.Config) // it holds only what JSON can
	return fmt.Sprintf("%s-%.5x", point.Experiment.Engine, sha256.Sum256(identity))
}

func (p *Plan) addPoint(point Point) {
	cfg := point.Experiment
	p.Cells = append(p.Cells, spec.Cell{ID: point.id(), Engine: cfg.Engine, Config: point.Config.WithoutPrompts()})
	p.ready = append(p.ready, cfg)
	p.quality = cfg.Quality
	p.forecasts = append(p.forecasts, experiment.Foresee(cfg))
	p.datasets[cfg.Workload.InputFile] = true
}
