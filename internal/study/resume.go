package study

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/secret"
)

// This file finds or makes the folder of a plan.

// blank is the study before any run.
func (p *Plan) blank() *aggregate.Study {
	d := &aggregate.Design{Name: p.Name, Cycles: p.Execution.Cycles, Order: p.Execution.Order, Seed: p.seed, Inputs: map[string]string{}, Notes: append(notice.List{}, p.Notes...)}
	if p.File != "" {
		d.File = filepath.Base(p.File)
	}
	if p.Cluster != nil {
		d.Cluster, _ = json.Marshal(p.Cluster) // it holds only text and numbers
	}
	for source := range p.datasets {
		file, err := os.Open(source)
		if err == nil { // the others are the hub's, at a pinned revision
			sum := sha256.New()
			_, _ = io.Copy(sum, io.LimitReader(file, 1<<30)) // a run says if it cannot be read
			name := filepath.Base(source)
			// Files of one name in several folders are told apart by their sums.
			sums := append(strings.Fields(d.Inputs[name]), fmt.Sprintf("%x", sum.Sum(nil)))
			d.Inputs[name] = strings.Join(slices.Sorted(slices.Values(sums)), " ")
			file.Close()
		}
	}
	s := &aggregate.Study{Format: aggregate.StudyFormat, Status: aggregate.Pending, Design: d, Experiments: slices.Clone(p.experiments), Skipped: p.skipped()}
	for _, t := range p.turns {
		s.Runs = append(s.Runs, aggregate.StudyRun{Experiment: p.Cells[t.experiment].ID, Cycle: t.cycle, Status: aggregate.Pending})
	}
	return s
}

// take makes the study's folder, or finds it again, and holds it.
func (p *Plan) take(o Options) (r runSet, release func(), err error) {
	s := p.blank()
	if o.Complete != nil {
		var flagged spec.Experiment
		o.Complete(&flagged)
		s.Design.CPUWatts = flagged.Measurement.CPUWatts
	}
	if o.Repeats != nil {
		s.Design.RerunOf = secret.Text(o.Repeats.Folder)
	}
	dir, err := p.dirToResume(s, o)
	if err != nil {
		return r, nil, err
	}
	if dir == "" {
		return p.startAfresh(s, o)
	}
	if !store.IsStudy(dir) {
		return r, nil, fmt.Errorf("%s holds no study; give the folder that the study printed", dir)
	}
	release, err = hold(dir)
	if err != nil {
		return r, nil, err
	}
	r, err = p.resume(dir, s)
	if err != nil {
		release()
		return r, nil, err
	}
	return r, release, nil
}

// dirToResume is the folder that the options mean for the study s, or "" for a new one.
func (p *Plan) dirToResume(s *aggregate.Study, o Options) (string, error) {
	if o.ResumeDir != "" || !o.Resume {
		return o.ResumeDir, nil
	}
	dir, err := find(p.ResultsDir, s, p.mayGrow())
	if err != nil && p.ready == nil { // a sweep's checkpoint is used only if it fits
		return "", err
	}
	if dir == "" {
		o.say("There is no study to resume in %s, so this one starts", p.ResultsDir)
	}
	return dir, nil
}

func (p *Plan) startAfresh(s *aggregate.Study, o Options) (r runSet, release func(), err error) {
	if !o.Resume && p.ready == nil {
		p.sayIfUnfinished(s, o)
	}
	stem := strings.TrimSuffix(s.Design.File, filepath.Ext(s.Design.File))
	s.Dir, err = store.MakeDir(p.ResultsDir, cmp.Or(p.Name, stem, "study"), time.Now())
	if err != nil {
		return r, nil, err
	}
	release, err = hold(s.Dir)
	return runSet{s, make([]*result.Result, len(s.Runs))}, release, err
}

// resume reads the study in dir, which must have the design of s.
func (p *Plan) resume(dir string, s *aggregate.Study) (runSet, error) {
	r, err := load(dir)
	if err != nil {
		return r, err
	}
	if p.mayGrow() && grow(r.Study, s) {
		r.results = append(r.results, make([]*result.Result, len(r.Runs)-len(r.results))...)
	}
	if err := refuseChange(r.Study, s); err != nil {
		return r, err
	}
	// These may change between tries, as may the timeouts and the gaps.
	r.Design.Cluster = s.Design.Cluster
	r.Design.Notes = s.Design.Notes
	r.Skipped = s.Skipped
	named := runSet{Study: s}.byID()
	for i, e := range r.Experiments {
		r.Experiments[i].Name = cmp.Or(named[e.ID].Name, e.Name)
	}
	return r, nil
}

// sayIfUnfinished tells of the study that --resume would have gone on with.
func (p *Plan) sayIfUnfinished(s *aggregate.Study, o Options) {
	dir, _ := find(p.ResultsDir, s, false) // another design is no obstacle to a new study
	if dir == "" || isHeld(dir) {
		return
	}
	left := func(run aggregate.StudyRun) bool {
		return run.Status == aggregate.Pending || run.Status == journal.Interrupted
	}
	old, err := aggregate.ReadStudy(dir)
	if err == nil && (old.Status == aggregate.Pending || slices.ContainsFunc(old.Runs, left)) {
		o.say("Note: This starts afresh, though a study of the same design is unfinished. To go on with that one, stop this and add --resume-dir %s", runner.Quote(dir))
	}
}

// mayGrow is false of a cluster's study, whose submissions list its runs, and of a sweep
// of loads, which resumes unasked.
func (p *Plan) mayGrow() bool { return p.Cluster == nil && p.ready == nil }

// grow gives old the further cycles of now, if old's runs are how now begins. It is then
// the study that would have been started with them all, and each run keeps its slot.
func grow(old, now *aggregate.Study) bool {
	n := len(old.Runs)
	if old.Design == nil || old.Design.Cycles >= now.Design.Cycles || n >= len(now.Runs) {
		return false
	}
	turns := func(runs []aggregate.StudyRun) (names []string) {
		for _, run := range runs {
			names = append(names, fmt.Sprint(run.Cycle, run.Experiment))
		}
		if now.Design.Order == spec.Shuffle { // which runs follow each other depends on whether they share an engine
			slices.Sort(names)
		}
		return names
	}
	if !slices.Equal(turns(old.Runs), turns(now.Runs[:n])) {
		return false
	}
	old.Design.Cycles = now.Design.Cycles
	old.Runs = append(old.Runs, now.Runs[n:]...)
	return true
}

// find returns the newest study in parent that has the design of s, or failing that one
// that could grow into it, or "" if there is none that s could have been meant for.
func find(parent string, s *aggregate.Study, mayGrow bool) (dir string, err error) {
	entries, _ := os.ReadDir(parent) // with none, there is nothing to resume
	// Why each of the other studies is not it: those of its name or file, and those that are unfinished.
	var namesakes, unfinished []error
	var shorter string
	for _, entry := range slices.Backward(entries) { // their names begin with the time
		dir = filepath.Join(parent, entry.Name())
		if !store.IsStudy(dir) {
			continue
		}
		old, err := aggregate.ReadStudy(dir)
		if err != nil {
			unfinished = append(unfinished, fmt.Errorf("%w; or name the study with --resume-dir", err))
			continue
		}
		d := old.Design
		now := s.Design
		if d == nil || d.RerunOf != now.RerunOf || starter(d.Order) != starter(now.Order) || d.Name != now.Name && d.Name != "" && now.Name != "" {
			continue
		}
		old.Dir = dir
		grown := mayGrow && grow(old, s)
		err = refuseChange(old, s)
		switch {
		case err == nil && grown:
			shorter = cmp.Or(shorter, dir)
		case err == nil:
			return dir, nil
		case d.File == now.File || d.Name != "" && d.Name == now.Name:
			namesakes = append(namesakes, err)
		case old.Status != journal.Complete:
			unfinished = append(unfinished, err)
		}
	}
	refusals := slices.Concat(namesakes, unfinished)
	if shorter == "" && len(refusals) > 0 {
		return "", refusals[0]
	}
	return shorter, nil
}
