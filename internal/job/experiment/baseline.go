package experiment

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
)

const (
	baselineFormat = "wattmark.baseline/1"
	// spotCheck is how long idle power is looked at to validate a kept baseline.
	spotCheck = 5 * time.Second
)

// A keptBaseline is an earlier run's idle power. One that cannot be read is measured again.
type keptBaseline struct {
	Format string         `json:"format"`
	Taken  time.Time      `json:"taken"`
	Uses   int            `json:"uses"`
	Idle   []journal.Idle `json:"idle"`
}

// takeBaseline measures idle power with the model loaded and the server quiet,
// which is before any request has warmed the card.
func (r *run) takeBaseline(ctx context.Context) error {
	length := duration(r.Config.Measurement.BaselineSeconds)
	r.progress.enter(Connecting, 0)
	justLoaded, err := r.readyModels(ctx, meter.RestAfterLoad+length)
	if err != nil {
		return err
	}
	var rest time.Duration
	if justLoaded {
		rest = meter.RestAfterLoad
	}
	if length == 0 || !r.meter.HasDevices() {
		return nil
	}
	r.progress.enter(Baseline, 0)
	if policy := r.Config.Baseline.Strategy; policy == "" || policy == "fresh" {
		return r.meter.Baseline(ctx, rest, length)
	}

	soFar, err := r.meter.SoFar()
	if err != nil {
		return err
	}
	path := r.baselinePath(soFar)
	if reused, err := r.reuseBaseline(ctx, path, rest, min(length, spotCheck)); reused || err != nil {
		return err
	}
	idle, err := r.measureIdle(ctx, rest, length)
	if idle != nil {
		keepBaseline(path, keptBaseline{Format: baselineFormat, Taken: time.Now(), Idle: idle})
	}
	return err
}

// baselinePath differs for all that idle power depends on: the cards, and what is loaded.
func (r *run) baselinePath(soFar *result.Result) string {
	s := soFar.Setup
	m := r.Config.Measurement
	sum := sha256.New()
	if r.StartsEngine() {
		s.URL = "" // its port is new each time
	}
	// They hold only what JSON was decoded into.
	_ = json.NewEncoder(sum).Encode([]any{s.Hardware, soFar.Energy.Basis, s.Engine, s.EngineVersion, s.Interface, s.URL, s.ImageDigest, r.Model, r.Config.Launch.Params, m.BaselineSeconds, m.CPUWatts})
	return filepath.Join(r.Host.CacheDir, "baselines", fmt.Sprintf("%.12x.json", sum.Sum(nil)))
}

// measureIdle returns nil unless every device has a figure.
func (r *run) measureIdle(ctx context.Context, rest, length time.Duration) (idle []journal.Idle, err error) {
	if err := r.meter.Baseline(ctx, rest, length); err != nil {
		return nil, err
	}
	soFar, err := r.meter.SoFar()
	if err != nil || soFar.Energy.IdleW.Estimate == nil {
		return nil, err
	}
	for _, d := range soFar.Energy.Devices {
		idle = append(idle, journal.Idle{Device: d.ID, Watts: *d.IdleW.Estimate})
	}
	return idle, nil
}

func (r *run) reuseBaseline(ctx context.Context, path string, rest, check time.Duration) (reused bool, err error) {
	var kept keptBaseline
	policy := r.Config.Baseline
	data, _ := os.ReadFile(path)
	if json.Unmarshal(data, &kept) != nil || kept.Format != baselineFormat || time.Since(kept.Taken).Abs().Seconds() > policy.KeepSeconds {
		return false, nil //nolint:nilerr // it is only a cache
	}
	checked := ""
	kept.Uses++
	if policy.Strategy == "validated" && kept.Uses%policy.CheckEvery == 0 {
		now, err := r.measureIdle(ctx, rest, check)
		if len(now) != len(kept.Idle) {
			return false, err
		}
		for i, d := range now {
			if math.Abs(d.Watts.Value/kept.Idle[i].Watts.Value-1) > policy.Drift {
				return false, nil
			}
		}
		checked = ", which a short look has just borne out"
	}
	for _, idle := range kept.Idle {
		r.meter.Record(journal.Record{Idle: &idle})
	}
	r.meter.Warn(notice.BaselineCached, "Idle power is that of the same setup %s ago%s. Its interval does not cover any drift since.", time.Since(kept.Taken).Round(time.Second), checked)
	keepBaseline(path, kept)
	return true, nil
}

// keepBaseline may fail, which costs the next run only some time.
func keepBaseline(path string, kept keptBaseline) {
	data, _ := json.Marshal(kept)
	if os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, data, 0o600)
	}
}
