package study

import (
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/quality"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Plan is a study, ready to run.
type Plan struct {
	*spec.Study
	seed  int64
	turns []turn
	// One of each for each cell.
	experiments []aggregate.Experiment
	forecasts   []experiment.Forecast
	// datasets is the prompts' sources, as they were found.
	datasets map[string]bool
	// ready has each cell's experiment, where the cells come from no file.
	ready []spec.Experiment
	// quality is what any cell asks to have scored, and reference the cell that the others must agree with.
	quality   quality.Settings
	reference int
	// source is the file that they come from otherwise, and inputs the local files that it names.
	source *llem.File
	inputs spec.Inputs
	// repeats has the id of the original's experiment that each cell repeats, if there is one.
	repeats map[int]string
}

// NewPlan expands a file. It starts nothing, and needs nothing of this machine.
func NewPlan(f *llem.File, getenv func(string) string) (*Plan, error) {
	p := &Plan{datasets: map[string]bool{}, source: f, inputs: spec.Inputs{}}
	var habits engineHabits
	var err error
	p.Study, err = f.Study(getenv, experiment.Vet, func(cfg spec.Experiment) {
		p.forecasts = append(p.forecasts, experiment.Foresee(cfg))
		p.datasets[cfg.Workload.InputFile] = true
		if cfg.Quality.Scores() {
			p.quality = cfg.Quality
		}
		habits.add(cfg)
		maps.Copy(p.inputs, cfg.Inputs())
	})
	if err != nil {
		return nil, err
	}
	p.Notes.Merge(habits.notes()...)
	p.arrange()
	return p, p.findReference()
}

// arrange names and orders the runs, and notes what is unwise.
func (p *Plan) arrange() {
	p.describe()
	x := p.Execution
	n := len(p.Cells)
	if x.Seed != nil {
		p.seed = *x.Seed
	}
	p.turns = order(x.Order, n, x.Cycles, p.seed)
	p.gatherLoads()
	if x.Order == spec.LatinSquare && n > 1 && x.Cycles%balancedAfter(n) != 0 {
		p.Notes.Add(runcode.SquareIncomplete,
			"The Latin square of %d experiments is balanced only after %d cycles, or a multiple, and there are %d.", n, balancedAfter(n), x.Cycles)
	}
	at := slices.IndexFunc(p.forecasts, func(f experiment.Forecast) bool { return f.TooSlow })
	if at >= 0 {
		p.Notes.Add(runcode.MayTimeOut,
			"Some runs, such as those of %s, may take longer than their timeout, and would then fail. Raise study_execution.experiment_timeout_seconds.", p.experiments[at].Name)
	}
}

// describe names each experiment after the settings in which they differ, and takes the
// default seed from them all.
func (p *Plan) describe() {
	// A key varies if it does among the cells that could have it.
	type tally struct {
		first  string
		count  int
		varies bool
	}
	keys := map[string]*tally{}
	cellsOf := map[string]int{}
	sum := uint32(0)
	for _, c := range p.Cells {
		for key, v := range c.Config.Flat() {
			if keys[key] == nil {
				keys[key] = &tally{first: spec.Text(v)}
			}
			t := keys[key]
			t.count++
			t.varies = t.varies || t.first != spec.Text(v)
		}
		hash := fnv.New32a()
		hash.Write([]byte(c.ID))
		sum += hash.Sum32()
		cellsOf[c.Engine]++
	}
	p.seed = int64(sum)
	sharing := map[string]map[string]bool{}
	for key := range keys {
		// Engines' keys may end alike, as no cell has both.
		section, rest, _ := strings.Cut(key, ".")
		if cellsOf[section] > 0 {
			key = rest
		}
		if sharing[shortKey(key)] == nil {
			sharing[shortKey(key)] = map[string]bool{}
		}
		sharing[shortKey(key)][key] = true
	}
	var labels []string
	for _, c := range p.Cells {
		varies := c.Config.Flat()
		maps.DeleteFunc(varies, func(key string, _ any) bool {
			could := len(p.Cells)
			if slices.Contains(strings.SplitN(key, ".", 3), c.Engine) {
				could = cellsOf[c.Engine]
			}
			if key == "task.model" { // a cell that lacks it has its engine's own
				could = keys[key].count
			}
			return !keys[key].varies && keys[key].count >= could
		})
		words := []string{c.Engine}
		for _, key := range slices.Sorted(maps.Keys(varies)) {
			short := shortKey(key)
			if len(sharing[short]) > 1 {
				words = append(words, strings.TrimPrefix(key, c.Engine+".")+"="+spec.Text(varies[key]))
			} else if key != "engine" {
				words = append(words, short+"="+spec.Text(varies[key]))
			}
		}
		p.experiments = append(p.experiments, aggregate.Experiment{ID: c.ID, Name: strings.Join(words, " "), Engine: c.Engine, Config: c.Config, Varies: varies})
		labels = append(labels, c.Label)
	}
	rename(p.experiments, labels)
}

// gap is the rest before a run that follows another.
func (p *Plan) gap(before, after turn) gap {
	x := p.Execution
	// In the sequential order a block is one experiment's runs, or each run of the only one.
	blockEnds := after.experiment != before.experiment || len(p.Cells) == 1
	switch {
	case p.Cluster != nil:
		return gap{}
	case x.Order == spec.Sequential && blockEnds && x.Cycles > 1:
		return runGap(x).orLonger(cycleGap(x))
	case after.cycle != before.cycle && x.Order != spec.Sequential:
		return cycleGap(x)
	default:
		return runGap(x)
	}
}

// Preview is the plan as it is shown.
func (p *Plan) Preview() *aggregate.StudyPlan {
	v := &aggregate.StudyPlan{
		Format: aggregate.StudyPlanFormat, Name: p.Name, Cycles: p.Execution.Cycles, Order: p.Execution.Order, Seed: p.seed, Merged: p.Merged,
		Skipped: p.skipped(), Warnings: append(notice.List{}, p.Notes...), Time: aggregate.StudyTime{Basis: sensor.Modelled},
	}
	for i, e := range p.experiments {
		v.Experiments = append(v.Experiments, aggregate.PlannedExperiment{ID: e.ID, Name: e.Name, Engine: e.Engine, Config: e.Config, Varies: e.Varies, Seconds: p.forecasts[i].Likely})
	}
	most := 0.0
	limited := true
	for i, t := range p.turns {
		v.Runs = append(v.Runs, aggregate.PlannedRun{Experiment: p.Cells[t.experiment].ID, Cycle: t.cycle})
		f := p.forecasts[t.experiment]
		rest, likely := gap{}, f.Likely
		if i > 0 {
			rest, likely = p.gap(p.turns[i-1], t), p.likelyAfter(p.turns[i-1], t)
		}
		v.Time.LeastSeconds += rest.sure() + f.Least
		v.Time.Seconds += rest.likely() + likely
		most += rest.most + f.Most
		limited = limited && f.Most > 0
	}
	if limited {
		v.Time.MostSeconds = &most
	}
	wall := p.Execution.WallSeconds
	if wall > 0 && wall < v.Time.Seconds && p.Cluster == nil {
		v.Warnings.Add(runcode.OverTime, "The study is likely to take longer than its time limit. It would stop there, and can be resumed.")
	}
	return v
}

func (p *Plan) skipped() []aggregate.Skipped {
	skipped := make([]aggregate.Skipped, len(p.Skipped))
	for i, s := range p.Skipped {
		skipped[i] = aggregate.Skipped{Config: s.Config, Reason: s.Reason}
	}
	return skipped
}
