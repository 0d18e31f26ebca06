package spec

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/secret"
)

// The orders of a study's runs.
const (
	Shuffle     = "shuffle"
	Sequential  = "sequential"
	Interleave  = "interleave"
	Reverse     = "reverse"
	LatinSquare = "latin_square"
)

// Study is a file, expanded and checked.
type Study struct {
	Name, File, ResultsDir string
	// Cells is those that are valid, and no two alike unless the file asks for that.
	Cells   []Cell
	Skipped []Skipped
	// Merged counts the cells that came to the same experiment as an earlier one.
	Merged    int
	Execution Execution
	Cluster   *Cluster
	Notes     notice.List
}

// Cell is one experiment of a study.
type Cell struct {
	// ID follows from the settings that bear on the measurement, and are not defaults.
	ID, Engine string
	// Settings is all that Resolve needs, and Config what of it bears on the measurement.
	Settings Settings
	Config   Document
}

// Skipped is a cell that could not run.
type Skipped struct {
	Config Document
	Reason string
}

// Execution is how a study's runs follow each other.
type Execution struct {
	Cycles int
	Order  string
	Seed   *int64 // nil to take it from the cells
	// The waits are the longest that any cell's engine has.
	GapSeconds, CycleGapSeconds, CooldownSeconds float64
	MaxFailures                                  int
	WallSeconds                                  float64
	SkipPreflight                                bool
}

// Study expands the file. vet may refuse a cell's experiment, and kept is told of each
// that is in the study, in order.
func (f *File) Study(getenv func(string) string, vet func(Experiment) error, kept func(Experiment)) (*Study, error) {
	cells, err := f.expand()
	if err != nil {
		return nil, err
	}
	s, deduplicate, err := f.outline(getenv)
	if err != nil {
		return nil, err
	}
	seen := map[[sha256.Size]byte]bool{}
	ids := map[string]int{}
	used := map[string]bool{}
	datasets := map[string]error{}
	loads := slotLoads{}
	masks := headerMasks{}
	for settings := range cells {
		r := settings.resolver(f.origin(), getenv)
		r.datasets = datasets
		r.elsewhere = s.Cluster != nil && s.Cluster.Kubernetes != nil
		r.experiment(f.Path)
		if r.err == nil {
			r.err = r.Explain(vet(r.Experiment))
		}
		for path, setting := range settings {
			read := r.used[path] || !r.has(path)
			used[path], used[path+setting.Place] = used[path] || read, used[path+setting.Place] || read
		}
		if r.err != nil {
			s.Skipped = append(s.Skipped, Skipped{settings.document(func(path string) bool { return ofCell(path) && (r.used[path] || !r.has(path)) }).WithoutPrompts(), secret.Text(r.err.Error())})
			continue
		}
		same := r.essence()
		if seen[same] && deduplicate {
			s.Merged++
			continue
		}
		seen[same] = true
		if headers, given := r.given[endpointHeaders].Value.(map[string]any); given && r.used[endpointHeaders] {
			r.given[endpointHeaders] = Setting{Value: masks.mask(headers)}
		}
		c := r.cell(settings)
		ids[c.ID]++
		if ids[c.ID] > 1 {
			c.ID = fmt.Sprint(c.ID, "-", ids[c.ID])
		}
		s.Cells = append(s.Cells, c)
		s.Execution.lengthen(r)
		s.Notes.Merge(r.Notes...)
		loads.add(r.Experiment)
		kept(r.Experiment)
	}
	switch runs := len(s.Cells) * s.Execution.Cycles; {
	case len(s.Cells) == 0 && len(s.Skipped) == 1:
		return nil, errors.New(s.Skipped[0].Reason)
	case len(s.Cells) == 0:
		return nil, fmt.Errorf("none of the study's %d cells is valid; the first: %s", len(s.Skipped), s.Skipped[0].Reason)
	case runs > maxRuns:
		return nil, fmt.Errorf("the study has %d runs, and the limit is %d; lower n_cycles, or split it", runs, maxRuns)
	}
	if err := loads.check(s); err != nil {
		return nil, err
	}
	s.noteUnused(f, used)
	s.noteSingleValues(f)
	return s, nil
}

// outline reads the keys that are the whole study's.
func (f *File) outline(getenv func(string) string) (s *Study, deduplicate bool, err error) {
	const in = "study_execution."
	given := f.Given()
	maps.DeleteFunc(given, func(path string, _ Setting) bool { return !ofStudy(path) })
	r := given.resolver(f.origin(), getenv)
	s = &Study{Name: r.text("study_name"), File: f.Path, ResultsDir: r.home(r.text("output.results_dir")), Notes: slices.Clone(f.notes)}
	s.Execution = Execution{
		Cycles: 1, Order: r.text(in + "experiment_order"), MaxFailures: r.count(in + "max_consecutive_failures"),
		WallSeconds: 3600 * r.number(in+"wall_clock_timeout_hours"), SkipPreflight: r.flag(in + "skip_preflight"),
	}
	if f.IsStudy() {
		s.Execution.Cycles = r.count(in + "n_cycles")
	}
	if r.has(in + "shuffle_seed") {
		s.Execution.Seed = new(int64(r.number(in + "shuffle_seed")))
	}
	if f.cluster != "" {
		s.Cluster = new(r.cluster(f.cluster))
		if r.has(gpuIndices) {
			r.refuse(gpuIndices, "on a cluster the scheduler gives each run its cards; remove %s, and set their number under cluster", gpuIndices)
		}
		for name := range strings.FieldsSeq("experiment_gap_seconds cycle_gap_seconds max_consecutive_failures") {
			if r.number(in+name) > 0 && r.has(in+name) {
				s.Notes.AddOnce(notice.SchedulerDecides, "On a cluster the scheduler decides when each run starts, so the gaps and the circuit breaker do not apply.")
			}
		}
	}
	return s, r.flag(in + "deduplicate_equivalent"), r.err
}

func (x *Execution) lengthen(r *resolver) {
	x.GapSeconds = max(x.GapSeconds, r.number("study_execution.experiment_gap_seconds"))
	// The sequential order makes no passes, so it has the longer rest only on request.
	if x.Order != Sequential || r.has("study_execution.cycle_gap_seconds") {
		x.CycleGapSeconds = max(x.CycleGapSeconds, r.number("study_execution.cycle_gap_seconds"))
	}
	x.CooldownSeconds = max(x.CooldownSeconds, r.number("study_execution.circuit_breaker_cooldown_seconds"))
}

func (s *Study) noteUnused(f *File, used map[string]bool) {
	var unused []string
	inUse := map[string]bool{}
	for _, c := range s.Cells {
		mode, _ := c.Config["serving_mode"].(string)
		inUse[c.Engine], inUse[mode] = true, true
	}
	for path, setting := range f.Settings {
		if section := scope(path); section != "" && !inUse[section] && setting.Value != nil {
			unused = append(unused, path)
		}
	}
	for _, entry := range f.entries {
		for path, setting := range entry {
			if _, flagged := f.Flags[path]; ofCell(path) && !isForOthers(path) && !flagged && !used[path+setting.Place] {
				unused = append(unused, path+" ("+setting.Place+")")
			}
		}
	}
	for _, d := range f.sweep {
		if !slices.ContainsFunc(d.grids, func(g grid) bool { return slices.ContainsFunc(g, func(a axis) bool { return used[a.path] }) }) {
			unused = append(unused, d.name)
		}
		for _, a := range slices.Concat(d.grids...) {
			if flag, flagged := f.Flags[a.path]; flagged {
				s.Notes.AddOnce(notice.SweepOverridden, "%s goes over every cell, so %s is not swept.", flag.Place, a.path)
			}
		}
	}
	slices.Sort(unused)
	if len(unused) > 0 {
		s.Notes.Add(notice.SettingsUnused,
			"No experiment uses %s, as they are for another engine, mode or method. To sweep an engine, list it under engine.", strings.Join(slices.Compact(unused), ", "))
	}
}

// noteSingleValues catches a list that lacks its commas, too. In a group, one value is usual.
func (s *Study) noteSingleValues(f *File) {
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
		s.Notes.AddOnce(notice.SingleValue,
			"The sweep has only one value of %s. List several, as in [a, b], or move it out of the sweep.", strings.Join(single, ", and of "))
	}
}

// ofCell reports whether a key bears on what an experiment measures.
func ofCell(path string) bool {
	return !ofStudy(path) && !strings.HasPrefix(path, "study_execution.") && !strings.HasPrefix(path, "output.")
}

func (r *resolver) cell(settings Settings) Cell {
	// What the environment chose is part of the design, and a cluster's nodes may lack it.
	name := r.Engine
	r.given["engine"] = Setting{Value: name}
	r.used["engine"] = true
	r.given["serving_mode"] = Setting{Value: r.ServingMode}
	r.used["serving_mode"] = true
	for section, variable := range map[string]string{"runners.": "RUNNER_", "images.": "IMAGE_"} {
		if value := r.variable(variable + strings.ToUpper(name)); value != "" {
			s := Setting{Value: value, Place: "LLEM_" + variable + strings.ToUpper(name)}
			settings[section+name] = s
			r.given[section+name] = s
			r.used[section+name] = true
		}
	}
	maps.DeleteFunc(settings, func(path string, _ Setting) bool { return !r.used[path] && path != "study_name" })
	delete(settings, "study_execution.wall_clock_timeout_hours") // it is the study's
	bears := func(path string) bool { return r.used[path] && ofCell(path) }
	l := r.Launch.essential()
	essential := r.given.With()
	essential[name+".engine_params"], essential[name+".sampling_params"] = Setting{Value: l.Params}, Setting{Value: l.Sampling}
	identity, _ := json.Marshal(essential.document(func(path string) bool { // YAML's values are all JSON's too
		value := Text(essential[path].Value)
		if option, ok := strings.CutPrefix(path, name+".llem_execution."); ok && l.Execution[option] == nil || path == "sampling_preset" || path == "passthrough_kwargs" {
			return false // the last two are among the arguments by now
		}
		return (bears(path) || strings.HasPrefix(path, name+".") && strings.HasSuffix(path, "_params")) && value != "{}" && value != Text(r.fallback(path))
	}))
	delete(r.given, r.derived) // it is no factor of the design
	return Cell{ID: fmt.Sprintf("%s-%.5x", name, sha256.Sum256(identity)), Engine: name, Settings: settings, Config: r.given.document(bears).WithoutPrompts()}
}

// essential is l without the settings that others make void.
func (l Launch) essential() Launch {
	l.Params = maps.Clone(l.Params)
	l.Sampling = maps.Clone(l.Sampling)
	l.Execution = maps.Clone(l.Execution)
	maps.DeleteFunc(l.Params, func(_ string, v any) bool { return v == nil })
	if t, ok := Number(l.Sampling["temperature"]); ok && t == 0 || l.Sampling["do_sample"] == false {
		// The likeliest token is taken, whatever would have narrowed the choice.
		for name := range strings.FieldsSeq("top_p top_k min_p typical_p do_sample") {
			delete(l.Sampling, name)
		}
		l.Sampling["temperature"] = 0
	}
	for prefix, toggle := range map[string]string{"torch_compile": "torch_compile", "autocast": "autocast_enabled"} {
		if on := l.Execution[toggle] == true; !on {
			maps.DeleteFunc(l.Execution, func(name string, _ any) bool { return strings.HasPrefix(name, prefix) })
		}
	}
	return l
}

// essence is the same for experiments that differ only in settings which change nothing.
func (e Experiment) essence() [sha256.Size]byte {
	e.Launch = e.Launch.essential()
	e.Limits = Limits{}
	if beams, given := Number(e.Launch.Params["num_beams"]); given && beams == 1 {
		delete(e.Launch.Params, "early_stopping")
		delete(e.Launch.Params, "length_penalty")
	}
	encoded, _ := json.Marshal(e) // likewise
	return sha256.Sum256(encoded)
}
