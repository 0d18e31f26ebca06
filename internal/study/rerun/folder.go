// Package rerun makes a result, a study or a tuning ready to run again from its folder alone, and
// says how the new runs differ from the old. A folder may be a stranger's, so all that it holds is
// checked as a user's file is, and what could do harm needs the user's trust.
package rerun

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/compat/yamlfile"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/study"
)

// A Folder is what a folder says of how it was made.
type Folder struct {
	Dir string
	// File has its settings. For loads on a running server, they are in the dialect of profile.
	File    *llem.File
	Profile bool
	// Study is nil for a lone run, and Tuning for all but a search.
	Study  *aggregate.Study
	Tuning *aggregate.Tuning
	// Notes says what the folder lacks.
	Notes notice.List

	// originals has a run of each experiment that has any, by its id. A lone run's is "".
	originals map[string]*original
	// inputs is the local files that its settings name, and where they were.
	inputs spec.Inputs
}

// Open reads a folder, and changes nothing in it.
func Open(dir string) (*Folder, error) {
	f := &Folder{Dir: dir, originals: map[string]*original{}, inputs: spec.Inputs{}}
	if err := f.read(); err != nil {
		return nil, err
	}
	// A scorer runs in the file's folder, and the user's own must not find this one's scripts there.
	f.File.Path = filepath.Base(f.File.Path)
	return f, nil
}

func (f *Folder) read() error {
	switch {
	case store.IsStudy(f.Dir):
		return f.readStudy()
	case store.IsRun(f.Dir):
		return f.readRun()
	}
	inside := store.Inside(f.Dir)
	if len(inside) > 0 {
		return fmt.Errorf("%s holds results but is not one; give one of them, such as %s", f.Dir, inside[len(inside)-1])
	}
	return fmt.Errorf("%s is a folder with no result or study in it; give one that a run printed, or an experiment file", f.Dir)
}

// Name is the folder's own, as the new results give it.
func (f *Folder) Name() string {
	absolute, _ := filepath.Abs(f.Dir) // it was just read from the working folder
	return filepath.Base(absolute)
}

// Original is the folder as a new study is held against it. Each run of one is held against a lone run.
func (f *Folder) Original() *study.Original {
	o := &study.Original{Folder: f.Name(), Notes: f.Notes, Differences: f.Differences}
	if f.Study != nil {
		o.Experiments = f.Study.Experiments
	}
	return o
}

func (f *Folder) readRun() error {
	run, err := readOriginal(f.Dir)
	if err != nil {
		return err
	}
	f.originals[""] = run
	f.Profile = run.command() == "profile"
	f.File, err = f.settingsOf(run)
	return err
}

// settingsOf takes those of a run that has no file of them from its resolved ones.
func (f *Folder) settingsOf(run *original) (*llem.File, error) {
	command := run.command()
	if command != "run" && command != "profile" {
		return nil, fmt.Errorf("%s was made by wattmark %.20s, which stores neither a command's arguments nor others' traffic; give that command again", run.dir, command)
	}
	file, err := f.readSettings(run.dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	file = &llem.File{Path: filepath.Join(run.dir, spec.StoredFile), Settings: run.settingsFromConfig()}
	f.guessInputs(file.Settings)
	return file, nil
}

// readSettings fails with fs.ErrNotExist for a folder that has no such file.
func (f *Folder) readSettings(dir string) (*llem.File, error) {
	path := filepath.Join(dir, spec.StoredFile)
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	if err := checkFormat(path); err != nil {
		return nil, err
	}
	file, err := llem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	places, _ := file.Settings[spec.RelocateKey].Value.(map[string]any)
	for name, place := range places {
		f.inputs[name] = spec.Text(place)
	}
	delete(file.Settings, spec.RelocateKey)
	delete(file.Settings, "output.results_dir") // the user alone says where results go
	return file, nil
}

func checkFormat(path string) error {
	root, err := yamlfile.Parse(path)
	if err != nil {
		return err
	}
	walker := yamlfile.Walker{Path: path}
	entries, err := walker.Pairs(root, 0)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(entries, func(e yamlfile.Pair) bool { return e.Key.Value == spec.FormatKey })
	switch {
	case at < 0:
		return fmt.Errorf("%s lacks its %s, so it is not as wattmark wrote it; restore it from a copy of the folder, or run it as a file", path, spec.FormatKey)
	case entries[at].Value.Value != spec.StoredFormat:
		return fmt.Errorf("%s is in format %.40q, and this wattmark reads %s; use a newer wattmark", path, entries[at].Value.Value, spec.StoredFormat)
	}
	return nil
}

func (f *Folder) readStudy() (err error) {
	f.Study, err = aggregate.ReadStudy(f.Dir)
	if err != nil {
		return err
	}
	design := f.Study.Design
	if design == nil {
		return fmt.Errorf("%s holds the repeats of a command, whose arguments are never stored; give wattmark measure again", f.Dir)
	}
	f.readOriginals()
	if design.Order == study.Searched {
		f.Tuning, err = aggregate.ReadTuning(f.Dir)
		if err != nil {
			return err
		}
	}
	f.Profile = design.Order == study.OpenEnded || f.anyOriginal().command() == "profile"
	if f.Profile {
		return f.readLoads()
	}
	f.File, err = f.readSettings(f.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		f.File, err = f.listExperiments(), nil
	}
	if err != nil {
		return err
	}
	f.File.Path = cmp.Or(design.File, "study.yaml") // it names the new folder
	if design.Order == spec.Shuffle {
		f.File.Settings["study_execution.shuffle_seed"] = spec.Setting{Value: design.Seed, Place: f.studyFile()}
	}
	return nil
}

func (f *Folder) studyFile() string { return filepath.Join(f.Dir, store.StudyFile) }

// readOriginals prefers an experiment's complete run. One that cannot be read says nothing.
func (f *Folder) readOriginals() {
	for index, run := range f.Study.Runs {
		for _, dir := range store.Inside(filepath.Join(f.Dir, study.Slot(index, run))) {
			if f.originals[run.Experiment].isComplete() {
				break
			}
			found, err := readOriginal(dir)
			if err == nil {
				f.originals[run.Experiment] = found
			}
		}
	}
}

// anyOriginal is that of the first experiment that has one, or else an empty one.
func (f *Folder) anyOriginal() *original {
	if f.Study == nil {
		return f.originals[""]
	}
	for _, e := range f.Study.Experiments {
		if f.originals[e.ID] != nil {
			return f.originals[e.ID]
		}
	}
	return &original{}
}

// readLoads takes a sweep of loads on a running server from its runs, as it had no file.
func (f *Folder) readLoads() error {
	var loads []spec.Settings
	for _, e := range f.Study.Experiments {
		run := f.originals[e.ID]
		if run == nil {
			return fmt.Errorf("%s has no run of %s, and only a run holds a load's settings; finish it with wattmark analyze --enable-checkpointing", f.Dir, e.Name)
		}
		file, err := f.settingsOf(run)
		if err != nil {
			return err
		}
		loads = append(loads, file.Settings)
	}
	f.File = llem.Listing(f.studyFile(), spec.Settings{}, loads)
	if f.Study.Design.Order == study.OpenEnded {
		f.Notes.Add(runcode.RerunIncomplete, "The loads that the search tried are run again, and no other; for a new search, give wattmark analyze --highest-load.")
	}
	return nil
}

// Loads gives the points of a sweep of loads on a running server, and how often each is run.
func (f *Folder) Loads(getenv func(string) string) (points []study.Point, cycles int, err error) {
	const cyclesKey, mostCycles = "study_execution.n_cycles", 1000
	cycles = f.Study.Design.Cycles
	flagged, isFlagged := spec.Number(f.File.Flags[cyclesKey].Value)
	if isFlagged {
		cycles = int(flagged)
	}
	if cycles < 1 || cycles > mostCycles {
		return nil, 0, fmt.Errorf("the loads of %s cannot be run %d times; give from 1 to %d cycles", f.Dir, cycles, mostCycles)
	}
	delete(f.File.Flags, cyclesKey)
	cells, err := f.File.Cells()
	if err != nil {
		return nil, 0, err
	}
	for settings := range cells {
		delete(settings, "engine") // a file's cells are given one
		cfg, err := settings.Profile(nil, getenv)
		if err != nil {
			return nil, 0, err
		}
		points = append(points, study.Point{Experiment: cfg, Config: f.Study.Experiments[len(points)].Config})
	}
	return points, cycles, nil
}
