package llem

import (
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file makes an experiment or a study of a file and the flags over it.

// SetFlags lays the flags of run that were given, by name, over the file.
func (f *File) SetFlags(given map[string]any) {
	f.Flags = spec.RunSettings(given)
	// Several engines stand for the file's own list, from which each cell takes one.
	names, _ := given["engine"].(string)
	var engines []any
	for name := range strings.SplitSeq(names, ",") {
		engines = append(engines, strings.TrimSpace(name))
	}
	if len(engines) > 1 {
		delete(f.Flags, "engine")
		f.Settings = f.Settings.With(spec.Settings{"engine": {Value: engines, Place: "--engine"}})
	}
}

// Given is the file's settings under the flags, without its sweep.
func (f *File) Given() spec.Settings { return f.Settings.With(f.Flags) }

// IsStudy reports whether there is more to it than one run here.
func (f *File) IsStudy() bool {
	given := f.Given()
	_, engines := given["engine"].Value.([]any)
	cycles, _ := spec.Number(given["study_execution.n_cycles"].Value)
	return f.shaped || f.cluster != "" || engines || cycles > 1
}

// Experiment makes one of a file that is not a study, the environment and the defaults.
func (f *File) Experiment(getenv func(string) string) (spec.Experiment, error) {
	e, err := f.Given().Single(f.Path, getenv)
	e.Notes = slices.Concat(f.notes, e.Notes)
	return e, err
}

// Study expands the file. vet may refuse a cell's experiment, and kept is told of each
// that is in the study, in order.
func (f *File) Study(getenv func(string) string, vet func(spec.Experiment) error, kept func(spec.Experiment)) (*spec.Study, error) {
	cells, err := f.expand()
	if err != nil {
		return nil, err
	}
	design := spec.Design{File: f.Path, Given: f.Given(), Cells: cells, Once: !f.IsStudy(), Cluster: f.cluster, Notes: f.notes}
	s, usage, err := design.Study(getenv, vet, kept)
	if err != nil {
		return nil, err
	}
	f.noteOverridden(s)
	f.noteUnused(s, usage)
	f.noteSingleValues(s)
	return s, nil
}

func (f *File) noteOverridden(s *spec.Study) {
	for _, d := range f.sweep {
		for _, a := range slices.Concat(d.grids...) {
			if flag, flagged := f.Flags[a.path]; flagged {
				s.Notes.AddOnce(runcode.SweepOverridden, "%s goes over every cell, so %s is not swept.", flag.Place, a.path)
			}
		}
	}
}

func (f *File) noteUnused(s *spec.Study, usage spec.Usage) {
	var unused []string
	for path, setting := range f.Settings {
		if !usage.Applies(path) && setting.Value != nil {
			unused = append(unused, path)
		}
	}
	for _, entry := range f.entries {
		for path, setting := range entry {
			_, flagged := f.Flags[path]
			if !flagged && usage.Wasted(path, setting.Place) {
				unused = append(unused, path+" ("+setting.Place+")")
			}
		}
	}
	for _, d := range f.sweep {
		if !slices.ContainsFunc(slices.Concat(d.grids...), func(a axis) bool { return usage.Read(a.path) }) {
			unused = append(unused, d.name)
		}
	}
	slices.Sort(unused)
	if len(unused) > 0 {
		s.Notes.Add(runcode.SettingsUnused,
			"No experiment uses %s, as they are for another engine, mode or method. To sweep an engine, list it under engine.", strings.Join(slices.Compact(unused), ", "))
	}
}

// noteSingleValues catches a list that lacks its commas, too. In a group, one value is usual.
func (f *File) noteSingleValues(s *spec.Study) {
	engines := f.Given()["engine"].Value
	ofEngine := map[string]int{}
	for _, d := range f.sweep {
		ofEngine[d.engine]++
	}
	var single []string
	for _, d := range f.sweep {
		choosesEngine := d.engine != "" && engines == nil && ofEngine[d.engine] == 1
		if len(d.grids) == 1 && len(d.grids[0]) == 1 && len(d.grids[0][0].values) == 1 && !choosesEngine {
			single = append(single, d.name)
		}
	}
	if len(single) > 0 {
		s.Notes.AddOnce(runcode.SingleValue,
			"The sweep has only one value of %s. List several, as in [a, b], or move it out of the sweep.", strings.Join(single, ", and of "))
	}
}
