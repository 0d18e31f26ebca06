package experiment

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

const (
	baselineFormat = "wattmark.baseline/1"
	// spotCheck is how long idle power is looked at to validate a kept baseline.
	spotCheck = 5 * time.Second
)

// A keptBaseline is an earlier run's idle power. One that cannot be read is measured again.
type keptBaseline struct {
	Format string     `json:"format"`
	Taken  time.Time  `json:"taken"`
	Uses   int        `json:"uses"`
	Idle   idle.Power `json:"idle"`
}

// takeBaseline measures idle power with the model loaded and the server quiet. No request has
// warmed the card yet, so it is confirmed after the window.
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
	policy := idle.Policy{Rest: rest, Length: length}
	if strategy := r.Config.Baseline.Strategy; strategy == "" || strategy == "fresh" {
		r.baseline, _, err = idle.Establish(ctx, r.meter.Recorder, policy)
		return err
	}
	return r.reuseBaseline(ctx, policy)
}

// reuseBaseline takes an earlier run's idle power if it can, and else keeps this run's for later ones.
func (r *run) reuseBaseline(ctx context.Context, policy idle.Policy) error {
	settings := r.Config.Baseline
	path := r.baselinePath()
	kept := readBaseline(path)
	if time.Since(kept.Taken).Abs().Seconds() <= settings.KeepSeconds {
		policy.Known = kept.Idle
		kept.Uses++
		if settings.Strategy == "validated" && kept.Uses%settings.CheckEvery == 0 {
			policy.Check = idle.Check{Length: min(policy.Length, spotCheck), Drift: settings.Drift, Strict: true}
		}
	}
	look, source, err := idle.Establish(ctx, r.meter.Recorder, policy)
	r.baseline = look
	if look.Power == nil {
		return err
	}
	if source == idle.Measured {
		keepBaseline(path, keptBaseline{Format: baselineFormat, Taken: time.Now(), Idle: look.Power})
		return nil
	}
	checked := ""
	if source == idle.Checked {
		checked = ", which a short look has just borne out"
	}
	r.meter.Warn(runcode.BaselineCached, "Idle power is that of the same setup %s ago%s. It is checked against the quiet after the run.", time.Since(kept.Taken).Round(time.Second), checked)
	keepBaseline(path, kept)
	return nil
}

// baselinePath differs for all that idle power depends on: the cards, and what is loaded.
func (r *run) baselinePath() string {
	s := r.meter.Header().Setup
	if r.StartsEngine() {
		s.URL = "" // its port is new each time
	}
	m := r.Config.Measurement
	key := []any{s.Engine, s.EngineVersion, s.Interface, s.URL, s.ImageDigest, r.Model, r.Config.Launch.Params, m.BaselineSeconds, m.CPUWatts}
	for _, d := range r.meter.Devices() {
		key = append(key, d.ID, d.Name, d.Driver, d.PowerLimitW, d.Basis)
	}
	if s.LockedClockMHz != 0 {
		key = append(key, s.LockedClockMHz)
	}
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(key) // it holds only what JSON was decoded into
	return filepath.Join(r.Host.CacheDir, "baselines", fmt.Sprintf("%.12x.json", sum.Sum(nil)))
}

// readBaseline returns the zero value if there is none that can be read.
func readBaseline(path string) keptBaseline {
	var kept keptBaseline
	data, _ := os.ReadFile(path)
	if json.Unmarshal(data, &kept) != nil || kept.Format != baselineFormat || len(kept.Idle) == 0 {
		return keptBaseline{}
	}
	return kept
}

// keepBaseline may fail, which costs the next run only some time.
func keepBaseline(path string, kept keptBaseline) {
	data, _ := json.Marshal(kept)
	if os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, data, 0o600)
	}
}
