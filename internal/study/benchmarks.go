package study

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
)

// This file makes a study of runs whose request logs held several benchmarks, as a sweep's does. One
// figure for them all would mix their loads, and count the gaps between them.

// OfBenchmarks replaces such a run with a study that has an experiment for each. It gives nil for any other run.
func OfBenchmarks(res *result.Result) (*aggregate.Study, error) {
	whole, err := withBenchmarks(res)
	if whole == nil {
		return nil, err
	}
	dir, err := store.MakeDir(filepath.Dir(res.Dir), res.Setup.Name, time.Now())
	if err != nil {
		return nil, err
	}
	r := runSet{Study: &aggregate.Study{Format: aggregate.StudyFormat, Dir: dir}}
	if err := r.addBenchmarks(whole, 1); err != nil {
		_ = os.RemoveAll(dir) // the run is still there
		return nil, err
	}
	r.conclude()
	if err := r.Write(); err != nil {
		return nil, err
	}
	return r.Study, os.RemoveAll(res.Dir)
}

// byBenchmark does the same for a command's repeats, within their folder. Benchmarks of one name are one
// experiment. It also gives the folders that can go once the study is written.
func (r runSet) byBenchmark() (split runSet, replaced []string, err error) {
	split = runSet{Study: &aggregate.Study{Format: r.Format, Dir: r.Dir}}
	for i, res := range r.results {
		whole, err := withBenchmarks(res)
		if err != nil {
			return r, nil, err
		}
		if whole == nil {
			split.add(r.Experiments[0], r.Runs[i], res)
			continue
		}
		if err := split.addBenchmarks(whole, r.Runs[i].Cycle); err != nil {
			return r, nil, err
		}
		replaced = append(replaced, res.Dir)
	}
	return split, replaced, nil
}

// withBenchmarks opens a run, and gives nil unless it holds several.
func withBenchmarks(res *result.Result) (*result.Run, error) {
	if res == nil || res.Requests.Sent == 0 {
		return nil, nil
	}
	run, err := store.ReadRun(res.Dir)
	if err != nil {
		return nil, err
	}
	log := run.Log.Header.Facts.RequestLog
	if log == nil || len(log.Benchmarks) == 0 {
		return nil, nil
	}
	return run, nil
}

func (r *runSet) addBenchmarks(whole *result.Run, cycle int) error {
	var config json.RawMessage
	if err := store.ReadConfig(whole.Result.Dir, &config); err != nil {
		return err
	}
	for _, part := range whole.Log.Header.Facts.RequestLog.Benchmarks {
		options := folder.Options{Parent: r.Dir, Label: fmt.Sprintf("run-%d-%s", cycle, part.Name), Config: config}
		res, err := folder.Recut(whole.Log, part, options)
		if err != nil {
			return err
		}
		// The name gives the id, so that compare pairs like loads.
		id := fmt.Sprintf("%.4x", sha256.Sum256([]byte(part.Name)))
		run := aggregate.StudyRun{Experiment: id, Cycle: cycle, Dir: new(filepath.Base(res.Dir))}
		r.add(aggregate.Experiment{ID: id, Name: part.Name}, run, res)
	}
	return nil
}

func (r *runSet) add(e aggregate.Experiment, run aggregate.StudyRun, res *result.Result) {
	if !slices.ContainsFunc(r.Experiments, func(other aggregate.Experiment) bool { return other.ID == e.ID }) {
		r.Experiments = append(r.Experiments, e)
	}
	r.Runs = append(r.Runs, run)
	r.results = append(r.results, res)
}
