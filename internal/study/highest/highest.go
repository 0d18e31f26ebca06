// Package highest searches for the highest load at which a running server keeps an SLO. It
// chooses the loads, and package study runs them. The runs on disk are all of its state.
package highest

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/study"
)

// A Search is ready to run.
type Search struct {
	Range
	// Of is as aggregate.HighestLoad has it, and Key is where a point's Config holds that.
	Of, Key string
	// At makes the point of a load.
	At func(load float64) (study.Point, error)
	// Cycles is how often each load is run.
	Cycles int
	// ChoosesLength says that the user gave a rate's runs no length.
	ChoosesLength bool
}

// A level is a load that has been run, or is about to be.
type level struct {
	load float64
	id   string
	cell int
	// bursty says that its requests may bunch more than Poisson arrivals do.
	bursty bool
	runs   []*result.Result // that have ended
}

// underWay is a search in its folder.
type underWay struct {
	Search
	series *study.Series
	levels []*level
	// taken counts the study's runs that are in levels.
	taken int
	// running says that the run after those has been given to the loop.
	running bool
}

// Run searches until it has closed in on the load. Cancelling ctx interrupts it. An error with a
// study says what cut it short.
func (s Search) Run(ctx context.Context, o study.Options) (*aggregate.Study, error) {
	first, err := s.At(s.Start)
	if err != nil {
		return nil, err
	}
	series, err := study.NewSweep(first.Experiment.Model, []study.Point{first}, s.Cycles).BeginOpenEnded(ctx, o)
	if err != nil {
		return nil, err
	}
	u := &underWay{Search: s, series: series}
	stored := series.Study()
	stored.HighestLoad = nil
	cause := u.recall()
	if cause == nil {
		cause = series.Search(ctx, u.choose)
	}
	stored.HighestLoad = u.outcome(cause == nil)
	err = series.End(cause, func() error { return nil })
	if cause != nil {
		return stored, cause
	}
	return stored, err
}

// recall takes in the runs of a search that is resumed, up to the last complete one. Those after
// it are made again, since a server that had gone may be back.
func (u *underWay) recall() error {
	complete := 0
	for i := range u.series.Study().Runs {
		_, res := u.series.At(i)
		if res != nil && res.Status == journal.Complete {
			complete = i + 1
		}
	}
	for u.taken < complete {
		if err := u.take(); err != nil {
			return err
		}
	}
	return nil
}

// take adds the study's next run to its level.
func (u *underWay) take() error {
	l, err := u.levelOf(u.taken)
	if err != nil {
		return err
	}
	_, res := u.series.At(u.taken)
	if res != nil {
		l.runs = append(l.runs, res)
	}
	u.taken++
	return nil
}

// levelOf is that of one of the study's runs.
func (u *underWay) levelOf(index int) (*level, error) {
	stored := u.series.Study()
	at := slices.IndexFunc(stored.Experiments, func(e aggregate.Experiment) bool { return e.ID == stored.Runs[index].Experiment })
	if at < 0 {
		return nil, fmt.Errorf("run %d of the study in %s is of none of its experiments; start a new search", index+1, stored.Dir)
	}
	load, _ := spec.Number(stored.Experiments[at].Config[u.Key]) // without one, no point can be made
	return u.levelAt(load)
}

func (u *underWay) levelAt(load float64) (*level, error) {
	at := slices.IndexFunc(u.levels, func(l *level) bool { return l.load == load })
	if at >= 0 {
		return u.levels[at], nil
	}
	point, err := u.At(load)
	if err != nil {
		return nil, err
	}
	if u.ChoosesLength {
		point.Experiment.Traffic.Requests = u.requestsAt(load)
	}
	traffic := point.Experiment.Traffic
	l := &level{load: load, bursty: traffic.Speed > 0 || traffic.Burstiness > 1}
	l.cell, l.id = u.series.Include(point, u.Key)
	u.levels = append(u.levels, l)
	return l, nil
}

// requestsAt is enough of a rate's requests for a percentile, over long enough for a queue to show.
func (u *underWay) requestsAt(rate float64) int {
	const fewest, leastSeconds = 100, 60
	seconds := float64(leastSeconds)
	for _, l := range u.levels {
		if l.withinSLO() {
			seconds = max(seconds, 2*ampleSpan*meanLatency(l.runs[0]))
		}
	}
	return max(fewest, int(math.Ceil(rate*seconds)))
}

// choose gives the study's loop its next run, after taking in the last.
func (u *underWay) choose() (*study.Choice, error) {
	if u.running {
		if err := u.take(); err != nil {
			return nil, err
		}
	}
	u.running = true
	if u.taken == len(u.series.Study().Runs) {
		load, more := u.nextLoad()
		if !more {
			return nil, u.checkAnyRan()
		}
		l, err := u.levelAt(load)
		if err != nil {
			return nil, err
		}
		if err := u.series.Add(l.cell, ""); err != nil {
			return nil, err
		}
	}
	l, err := u.levelOf(u.taken)
	if err != nil {
		return nil, err
	}
	return &study.Choice{Index: u.taken, Announcement: fmt.Sprintf("Run %d: %s", u.taken+1, u.amount(l.load))}, nil
}

// nextLoad is the last again while it has cycles to come that could matter.
func (u *underWay) nextLoad() (load float64, more bool) {
	if len(u.levels) > 0 {
		last := u.levels[len(u.levels)-1]
		if len(last.runs) < u.Cycles && last.probe().strain <= study.NearMiss {
			return last.load, true
		}
	}
	load, more = u.next(u.probes())
	return load, more && len(u.levels) < mostLoads
}

func (u *underWay) probes() (probes []probe) {
	for _, l := range u.levels {
		if len(l.runs) > 0 {
			probes = append(probes, l.probe())
		}
	}
	return probes
}

// checkAnyRan keeps a server that cannot be reached from passing for one that is too slow.
func (u *underWay) checkAnyRan() error {
	if slices.ContainsFunc(u.levels, func(l *level) bool { return len(l.answered()) > 0 }) {
		return nil
	}
	return fmt.Errorf("every run failed; the first: %s", u.levels[0].runs[0].Error)
}
