package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/view/report"
)

// Study is what is known of a study, a sweep or a command's repeats.
type Study struct {
	*aggregate.Study
	Folder string
	// Results has an entry for each run: nil unless it is complete and could be read.
	Results []*result.Result
	// Configs goes with Results.
	Configs []Config
	// Open reads the tables of the run at a place, for its charts. Without it, runs have none.
	Open func(place, mostReadings int) Run
	// Pool sorts an experiment's runs as its ByHardware does.
	Pool    func([]*result.Result) [][]*result.Result
	Compare Comparer
	// Tuning is nil unless the runs are those of a search.
	Tuning *aggregate.Tuning

	articles map[int]*Article // of the runs, by their places
}

// An entry is an experiment's summary on one kind of hardware.
type entry struct {
	id, name, engine string
	varies           map[string]any
	aggregate.Summary
	// split says that the experiment has an entry for other hardware too.
	split bool
	// Its runs that could be read, their places in the study, and the first one's article.
	results []*result.Result
	places  []int
	article *Article
}

// A group is the entries that are shown together.
type group struct {
	hardware, basis string
	entries         []entry
	// title names the hardware, and the work if that sets it apart. unranked says why it has no ranks.
	title, unranked string
	unequal         bool // each entry did work of its own
}

func (g group) String() string {
	if g.hardware == "" {
		return g.basis
	}
	return g.basis + "; " + g.hardware
}

// rankings has a group for each ranking.
func (s Study) rankings() (groups []group) {
	places := s.placesByExperiment()
	for _, ranked := range report.Rankings(s.Study) {
		first := ranked.Entries[0]
		g := group{hardware: first.Kind(), basis: basisOf(first.Scope, first.Basis), title: ranked.Title, unranked: ranked.WhyUnranked(), unequal: ranked.Unequal}
		for _, e := range ranked.Entries {
			g.entries = append(g.entries, s.entry(e, places[e.Experiment.ID]))
		}
		groups = append(groups, g)
	}
	return groups
}

func (s Study) entry(ranked report.Entry, places []int) entry {
	x := ranked.Experiment
	e := entry{id: x.ID, name: x.Name, engine: x.Engine, varies: x.Varies, Summary: ranked.Summary, split: x.ByHardware != nil}
	e.places = s.pooled(ranked, places)
	e.results = s.resultsAt(e.places)
	if len(e.places) > 0 {
		e.article = s.articles[e.places[0]]
	}
	return e
}

// groups has a group for each kind of hardware, whatever the work.
func (s Study) groups() (groups []group) {
	for _, ranked := range s.rankings() {
		at := slices.IndexFunc(groups, func(g group) bool { return g.hardware == ranked.hardware })
		if at < 0 {
			at = len(groups)
			groups = append(groups, group{hardware: ranked.hardware, basis: ranked.basis})
		}
		groups[at].entries = append(groups[at].entries, ranked.entries...)
	}
	return groups
}

func (s Study) completeRuns() (n int) {
	for _, run := range s.Runs {
		if run.Status == journal.Complete {
			n++
		}
	}
	return n
}

func (s Study) sweptKeys() []string {
	keys := map[string]bool{}
	for _, e := range s.Experiments {
		for key := range e.Varies {
			keys[key] = true
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

// Live reports whether the study is still going. Repeats hold no lock, so only a run can tell.
func (s Study) Live() bool {
	return s.Status == aggregate.Pending || slices.ContainsFunc(s.Runs, func(run aggregate.StudyRun) bool { return run.State == "running" })
}

// Article shows the study.
func (s Study) Article() *Article {
	a := &Article{Title: s.Experiments[0].Name, Folder: s.Folder, Methods: s.methods(), status: string(s.Status)}
	if s.Ranked() {
		a.Title = s.Title()
		a.Facts = []string{report.Counted(len(s.Experiments), "experiment")}
	}
	a.Facts = append(a.Facts, report.Standing(s.Study))
	switch {
	case s.Live():
		a.status = "still going"
		a.Alerts = []string{"The study is still going. These are its figures so far."}
	case s.Status == journal.Interrupted:
		a.Alerts = []string{"Not every run has been made. The figures are those of the complete ones."}
	case s.Status == journal.Failed:
		a.Alerts = []string{"Failed: " + s.Error}
	}
	if s.HighestLoad != nil {
		a.Alerts = append(a.Alerts, report.HighestLoad(s.HighestLoad)+". "+s.HighestLoad.Reason)
	}
	a.add("Before you quote these figures", block{Warnings: s.warnings()})
	s.articles = s.addRuns(a)
	groups := s.groups()
	rankings := s.rankings()
	for _, g := range groups {
		a.alertOf(when(len(groups) > 1, g.hardware+": "), g.entries[0].Basis)
		apart := when(len(groups) > 1, ": "+cmp.Or(g.hardware, noSensor))
		if !s.Ranked() {
			s.repeats(a, g, apart)
			continue
		}
		for _, ranked := range rankings {
			if ranked.hardware == g.hardware {
				ranked.show(a, len(rankings) == 1)
			}
		}
		a.add("Energy against quality"+apart, g.quality()...)
		a.add("The effect of each setting"+apart, g.effects(s.sweptKeys(), s.Compare)...)
	}
	if s.Tuning != nil {
		s.recommend(a)
	}
	a.add("Runs", tables(s.troubles()), tables(s.skipped()), tables(s.runs()))
	a.add("Setup", tables(s.hardware()), tables(settingsTable("Settings that were not swept", s.shared())))
	return a
}

// troubles lists the runs that did not go well.
func (s Study) troubles() *table {
	const many = 10
	t := &table{Title: "Runs that failed or were interrupted", Columns: []column{numbers("Run", ""), words("Experiment"), words("Status"), words("Error"), words("Folder")}}
	names := s.names()
	for i, run := range s.Runs {
		if run.Status == journal.Failed || run.Status == journal.Interrupted {
			t.add(countCell(i+1), textCell(names[run.Experiment]), textCell(string(run.Status)), textCell(run.Error), textCell(*cmp.Or(run.Dir, new(""))))
		}
	}
	t.Folded = len(t.Rows) > many
	return t
}

func (s Study) names() map[string]string {
	names := map[string]string{}
	for _, e := range s.Experiments {
		names[e.ID] = e.Name
	}
	return names
}

func (s Study) skipped() *table {
	t := &table{Title: "Cells that were skipped", Folded: true, Columns: []column{words("Reason"), numbers("Cells", "")}}
	counts := map[string]int{}
	for _, cell := range s.Skipped {
		counts[cell.Reason]++
	}
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		t.add(textCell(reason), countCell(counts[reason]))
	}
	return t
}

// runs keeps the order of the plan, and cannot be sorted, as its rows may differ in basis.
func (s Study) runs() *table {
	t := &table{Title: "Each complete run", Folded: true, Columns: []column{
		numbers("Run", ""), words("Experiment"), numbers("Cycle", ""), figureColumn("Energy", "J"), numbers("Window", "s"), words("Basis"),
	}}
	names := s.names()
	for i, r := range s.Results {
		if r == nil {
			continue
		}
		if len(t.Rows) == mostListed {
			t.Note = fmt.Sprintf("These are the first %s. wattmark export DIR runs prints them all.", report.FormatCount(mostListed))
			break
		}
		name := textCell(names[s.Runs[i].Experiment])
		name.Link = s.articles[i]
		t.add(countCell(i+1), name, countCell(s.Runs[i].Cycle), figureCell(r.Energy.TotalJ),
			optionalCell(r.Window.Seconds, "it has no window"), textCell(basisOf(r.Energy.Scope, r.Energy.Basis)))
	}
	return t
}

func (s Study) hardware() *table {
	t := &table{Title: "What the runs were on", Columns: []column{words("Hardware"), words("Engine"), words("Image"), numbers("Runs", "")}}
	type platform struct{ hardware, engine, image string }
	var kinds []platform
	counts := map[platform]int{}
	for _, r := range s.Results {
		if r == nil {
			continue
		}
		var devices []string
		for _, set := range deviceSets(r) {
			devices = append(devices, set.String())
		}
		kind := platform{
			hardware: cmp.Or(strings.Join(devices, " + "), noSensor),
			engine:   spaced(r.Setup.Engine, r.Setup.EngineVersion),
			image:    spaced(r.Setup.Image, r.Setup.ImageDigest),
		}
		counts[kind]++
		if counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range kinds {
		t.add(textCell(kind.hardware), textCell(kind.engine), textCell(kind.image), countCell(counts[kind]))
	}
	return t
}

func (s Study) shared() map[string]any {
	all := map[string]any{}
	for _, e := range s.Experiments {
		maps.Copy(all, spec.Document(e.Config).Flat())
	}
	for _, key := range s.sweptKeys() {
		delete(all, key)
	}
	return all
}
