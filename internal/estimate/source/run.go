package source

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/stats"
)

// mostFromRun leaves a profile room for several runs. More rows would not tighten the fit.
const mostFromRun = 20_000

// FromRun makes a profile of a run's requests, at the joules above idle that they were
// charged. It skips those that failed, waited for the model to load, have no counts or
// lie partly outside the window. model picks among a run's several.
func FromRun(run *result.Run, model string) (p *estimate.Profile, skipped int, warnings notice.List, err error) {
	res := &run.Result
	models := res.Setup.Model
	proxied := res.Setup.Command == "proxy"
	if proxied || res.Setup.Command == "import" || run.Log.Header.Facts.RequestLog != nil { // its rows name the models
		served := map[string]bool{}
		for _, r := range run.Log.Requests.All() {
			if r.OK() && r.Model != "" {
				served[estimate.ModelName(r.Model)] = true
			}
		}
		models = strings.Join(slices.Sorted(maps.Keys(served)), ", ")
		if model == "" && len(served) == 1 {
			model = models
		}
	}
	setup := estimate.SetupOf(sensor.Counted(run.Log.Devices))
	setup.Method = estimate.Attributed
	setup.Model = cmp.Or(model, res.Setup.Model)
	setup.LockedClockMHz = res.Setup.LockedClockMHz
	setup.EngineVersion = res.Setup.EngineVersion
	if estimate.SameModel(setup.Model, res.Setup.Model) { // of several models, it is of them all
		setup.Weights = res.Setup.Weights
	}
	if res.Setup.Runner != "" {
		setup.Engine = res.Setup.Engine
	}
	var rows []estimate.Row
	var events []event
	// Where an imported log names no model, the name is only a note.
	unnamed := models == "" && !proxied
	err = store.RequestRows(run).Each(func(r store.RequestRow) error {
		if r.EndS != nil {
			events = append(events, event{r.StartS + r.SendLagS, +1}, event{*r.EndS, -1})
		}
		if r.Model != nil && model == "" && models != "" {
			return fmt.Errorf("its requests went to several models (%s); choose one with -m", models)
		}
		row, ok := usable(r, res)
		if ok && (unnamed || estimate.SameModel(*cmp.Or(r.Model, &res.Setup.Model), setup.Model)) {
			rows = append(rows, row)
			setup.Basis = setup.Basis.Weaker(sensor.Basis(*cmp.Or(r.Basis, new(string(sensor.Modelled)))))
		} else {
			skipped++
		}
		return nil
	})
	switch {
	case err != nil:
	case len(rows)+skipped == 0:
		err = errors.New("it has no requests; give the result of profile or run, or record a command with record NAME -- COMMAND")
	case len(rows) == 0 && res.Warnings.Has(runcode.OtherClients):
		err = fmt.Errorf("its requests have no energy: %s", res.Energy.JPerRequest.Reason)
	case res.Energy.AboveIdleJ.Estimate == nil:
		err = fmt.Errorf("it has no energy above idle: %s", res.Energy.AboveIdleJ.Reason)
	case len(rows) == 0 && (models == "" || estimate.SameModel(setup.Model, models)):
		err = errors.New("none of its requests succeeded warm, inside the window and with its tokens counted; see wattmark report")
	case len(rows) == 0:
		err = fmt.Errorf("none of its requests went to %q, succeeded warm and had its tokens counted; the run was of %s", setup.Model, models)
	}
	if err != nil {
		return nil, 0, nil, err
	}
	warnings = slices.Clone(res.Warnings)
	if len(rows) > mostFromRun {
		warnings.Add(runcode.Sampled, "%d of the %d requests were kept, evenly from first to last.", mostFromRun, len(rows))
	}
	setup.Concurrency = concurrency(events)
	a := res.Energy.Attribution
	if a != nil && a.PrefillJ.Estimate == nil && setup.Concurrency > 1 && slices.ContainsFunc(rows, func(r estimate.Row) bool { return r.Output > 0 }) {
		warnings.Add(notice.EqualShare,
			"In these rows long prompts may read cheap and long replies dear, so estimates' intervals are wider: %s.", a.PrefillJ.Reason)
	}
	p = estimate.NewProfile(setup, stats.Thin(rows, mostFromRun))
	p.Recordings[0].Run, err = trafficOf(run, func(r journal.Request) bool {
		return unnamed || estimate.SameModel(cmp.Or(r.Model, res.Setup.Model), setup.Model)
	})
	if errors.Is(err, errNotKept) {
		warnings.Add(runcode.LoadNotKept, "The rows were kept, but %v. Record another at its load.", err)
	} else if err != nil {
		return nil, 0, nil, err
	}
	if res.Energy.IdleW.Estimate != nil {
		p.AllowForIdle(*res.Energy.IdleW.Estimate, *res.Window.Seconds, res.Energy.AboveIdleJ.Estimate.Value)
	}
	return p, skipped, warnings, nil
}

func usable(r store.RequestRow, res *result.Result) (estimate.Row, bool) {
	const rounding = 1e-6
	counted := r.AboveIdleJ != nil && r.InputTokens != nil && r.OutputTokens != nil
	if !r.OK || r.Cold || !counted || res.Window.Seconds == nil {
		return estimate.Row{}, false
	}
	if r.StartS < -rounding || *r.EndS > *res.Window.Seconds+rounding {
		return estimate.Row{}, false
	}
	row := estimate.NewRow(estimate.Size{Input: *r.InputTokens, Output: *r.OutputTokens}, *r.AboveIdleJ)
	return row, row.Check() == nil
}

// An event is a request being sent, with a change of +1, or ending, with -1.
type event struct {
	at     float64
	change int
}

// concurrency is the median number in flight, as the requests met it. Unlike the mean, it
// is a closed loop's own number despite the ragged end.
func concurrency(events []event) int {
	slices.SortFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	var levels []stats.Weighted
	var total float64
	for i, level := 0, 0; i+1 < len(events); i++ {
		level += events[i].change
		share := float64(level) * (events[i+1].at - events[i].at)
		levels = append(levels, stats.Weighted{Value: float64(level), Share: share})
		total += share
	}
	if total <= 0 {
		return 1
	}
	for i := range levels {
		levels[i].Share /= total
	}
	return int(stats.Quantile(levels, 0.5))
}
