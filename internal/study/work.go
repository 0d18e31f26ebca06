package study

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

const specFormat = "wattmark.task/1"

// An assignment is all that a cluster's node is told of its run.
type assignment struct {
	Format   string        `json:"format"`
	File     string        `json:"file"` // beside which relative paths are looked for
	Settings spec.Settings `json:"settings"`
	// Image is the engine's, if the worker is itself inside that.
	Image string `json:"image,omitempty"`

	Rates           journal.Rates `json:"rates"`
	CPUWatts        float64       `json:"cpu_watts"`
	NoLock          bool          `json:"no_lock"`
	TrustRemoteCode bool          `json:"trust_remote_code"`
}

// Work does one run of a study on a cluster's node, into its slot, unless that has a
// complete result already: a scheduler may start a job again.
func Work(ctx context.Context, task []byte, slotDir string, o Options) (*result.Result, error) {
	var s assignment
	err := json.Unmarshal(task, &s)
	if s.Format != "" && s.Format != specFormat { // before the error, which a newer one's keys may cause
		return nil, badInput(fmt.Errorf("the task is in format %q, and this wattmark reads %s; use the same version on the cluster as where the study was sent from", s.Format, specFormat))
	}
	if err != nil || s.Format == "" {
		return nil, badInput(errors.New("this is not a task of a study; run wattmark run FILE, which makes them"))
	}
	res, _, err := latest(slotDir, false)
	if err != nil || res != nil && res.Status == journal.Complete {
		return res, err
	}
	getenv := o.Host.Getenv
	complete := o.Complete
	o.Complete = func(cfg *spec.Experiment) {
		complete(cfg)
		m := &cfg.Measurement
		l := &cfg.Launch
		m.Rates = s.Rates
		m.CPUWatts = s.CPUWatts
		l.NoLock = s.NoLock
		l.TrustRemoteCode = s.TrustRemoteCode
		l.DockerGPUs = ""
		if s.Image != "" {
			l.Within(s.Image)
		}
		if getenv("SLURM_JOB_ID") == "" {
			return
		}
		// Slurm numbers cards by their place on the bus, and names none for a job that has none.
		delete(m.Visible, meter.CUDAOrder)
		if len(m.Visible) == 0 {
			m.Visible[meter.CUDAVisible], m.Visible[meter.ROCrVisible] = "", ""
		}
		m.Visible[meter.CUDAOrder] = "PCI_BUS_ID"
	}
	cfg, invalid := s.Settings.Resolve(s.File, false, getenv)
	o.Complete(&cfg)
	last, err := attempt(ctx, cfg, invalid, slotDir, o.Options)
	return last.Result, err
}
