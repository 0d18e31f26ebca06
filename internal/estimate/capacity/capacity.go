// Package capacity sizes a deployment: how many replicas of a profile's server some traffic needs
// to keep an SLO, and what a day of that costs.
package capacity

import (
	"context"
	"errors"
	"fmt"
	"sort"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/estimate/loads"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor"
)

const daySeconds = 24 * 60 * 60

// Plan is what capacity --json prints.
type Plan struct {
	Format  string  `json:"format"`
	Traffic Traffic `json:"traffic"`
	// SLO has a null for a limit that was not given.
	SLO journal.SLO `json:"slo"`
	// Basis is always modelled. That of the runs behind a deployment is its setup's.
	Basis sensor.Basis `json:"basis"`
	// Deployments has one for each profile, in the order given.
	Deployments []Deployment `json:"deployments"`
	Warnings    notice.List  `json:"warnings"`
}

// Deployment is the replicas of one profile's server. Its other figures are of the value of Replicas.
type Deployment struct {
	Profile string         `json:"profile"`
	Setup   estimate.Setup `json:"setup"`
	// Replicas is the least that keep the SLO, or those asked for. Its interval spans a quicker and a slower server.
	Replicas figures.Figure `json:"replicas"`
	// SLOMet is null if nothing could be predicted.
	SLOMet *bool `json:"slo_met"`
	// DayJ is a day of this traffic on all the replicas, with their idle power.
	DayJ          figures.Figure `json:"day_j"`
	DayAboveIdleJ figures.Figure `json:"day_above_idle_j"`
	// JPerOutputToken, MeanW and PeakW include idle power. PeakW is of all the replicas in one second.
	JPerOutputToken figures.Figure `json:"j_per_output_token"`
	MeanW           figures.Figure `json:"mean_w"`
	PeakW           figures.Figure `json:"peak_w"`
	// Concurrency is the mean number in flight at a replica, as its requests meet it.
	Concurrency figures.Figure `json:"concurrency"`
	LatencyMS   loads.Latency  `json:"latency_ms"`
	// Footprint is that of DayJ.
	Footprint    result.Footprint `json:"footprint"`
	Extrapolated bool             `json:"extrapolated"`
	Warnings     notice.List      `json:"warnings"`
}

// Question is what deployments are sized for.
type Question struct {
	Traffic Traffic
	SLO     journal.SLO
	// Replicas is 0 to find the least that keep the SLO.
	Replicas int
	Rates    journal.Rates
}

// Size answers for each of a book's profiles that is named.
func Size(ctx context.Context, book *estimate.Book, names []string, q Question) (*Plan, error) {
	if q.Replicas > q.Traffic.Requests {
		return nil, fmt.Errorf("%d requests cannot show what %d replicas do; give a longer trace, or fewer replicas", q.Traffic.Requests, q.Replicas)
	}
	plan := &Plan{Format: "wattmark.capacity/1", Traffic: q.Traffic, SLO: q.SLO, Basis: sensor.Modelled, Warnings: append(notice.List{}, q.Traffic.warnings...)}
	for _, name := range names {
		e, err := book.Estimator(name)
		if err != nil {
			return nil, err
		}
		plan.Deployments = append(plan.Deployments, q.deploy(ctx, name, e))
	}
	return plan, context.Cause(ctx)
}

func (q Question) deploy(ctx context.Context, name string, e *estimate.Estimator) Deployment {
	d := Deployment{Profile: name, Setup: e.Profile().Setup, Warnings: e.NewAnswer().Warnings}
	f, err := q.forecast(ctx, e.Profile(), &d)
	if err != nil {
		f = loads.Unknown(err, true)
	}
	if f.Seconds.Estimate == nil {
		d.Replicas = f.Seconds
		d.SLOMet = nil
	}
	// Replicas that fall behind take longer over the traffic than it took to come.
	repeats := daySeconds / max(q.Traffic.playedS(), f.BusyS)
	day := f
	day.Seconds = figures.Known(energy.Exactly(daySeconds))
	day.AboveIdleJ = f.AboveIdleJ.Times(repeats)
	day.TotalJ = day.AboveIdleJ.Plus(f.IdleW.Times(daySeconds))
	day.MeanW = day.TotalJ.Per(daySeconds)
	day.Bound()
	d.DayAboveIdleJ = day.AboveIdleJ
	d.DayJ = day.TotalJ
	d.JPerOutputToken = figures.Null("the traffic has no output tokens")
	if q.Traffic.OutputTokens > 0 {
		d.JPerOutputToken = d.DayJ.Per(repeats * float64(q.Traffic.rounds*q.Traffic.OutputTokens))
	}
	d.MeanW = day.MeanW
	d.PeakW = day.PeakW
	d.Concurrency = f.Concurrency
	d.LatencyMS = f.LatencyMS
	d.Footprint = tally.Footprint(figures.Energy{Basis: new(e.Setup().Basis.Weaker(sensor.Modelled)), TotalJ: d.DayJ, JPerOutputToken: d.JPerOutputToken}, q.Rates)
	d.Extrapolated = f.Extrapolated
	d.Warnings = append(d.Warnings, f.Warnings...)
	return d
}

// forecast also sets the deployment's replicas, and its verdict.
func (q Question) forecast(ctx context.Context, p *estimate.Profile, d *Deployment) (loads.Forecast, error) {
	model, err := loads.Learn(p)
	if err != nil {
		return loads.Forecast{}, err
	}
	if !model.Streamed() && (q.SLO.TTFTMS != nil || q.SLO.TPOTMS != nil) {
		return loads.Forecast{}, loads.ErrNotStreamed
	}
	arrivals := q.Traffic.arrivals
	replicas := q.Replicas
	if replicas == 0 {
		servers, err := model.Servers(arrivals, len(arrivals))
		if err != nil {
			return loads.Forecast{}, err
		}
		replicas, err = q.least(ctx, servers.Likely)
		if err != nil {
			return loads.Forecast{}, err
		}
	}
	servers, err := model.Servers(arrivals, replicas)
	if err != nil {
		return loads.Forecast{}, err
	}
	count := energy.Exactly(float64(replicas))
	if q.Replicas == 0 {
		fewest, _ := q.least(ctx, servers.Quick) // it gives the most that there can be, if none will do
		most, unsure := q.least(ctx, servers.Slow)
		count.Low = float64(min(fewest, replicas))
		count.High = float64(max(most, replicas))
		if unsure != nil {
			d.Warnings.Add(runcode.SLOUnknown, "If the server is as slow as the profile allows, %v.", unsure)
		}
	}
	d.Replicas = figures.Known(count)
	d.SLOMet = new(q.kept(servers.Likely, replicas))
	return model.Predict(arrivals, replicas), nil
}

var errNever = errors.New("no number of replicas keeps the SLO, as too many requests miss it even alone; loosen it, or try a quicker setup")

// least doubles the replicas until they keep the SLO, and then halves the gap. If even a
// replica for each request does not, it gives that number and an error.
func (q Question) least(ctx context.Context, server loads.Server) (int, error) {
	most := len(q.Traffic.arrivals)
	tooFew, enough := 0, 1
	for ctx.Err() == nil && !q.kept(server, enough) {
		if enough == most || tooFew == 0 && !q.kept(server, most) {
			return most, errNever
		}
		tooFew, enough = enough, min(2*enough, most)
	}
	more := sort.Search(enough-tooFew-1, func(i int) bool { return ctx.Err() != nil || q.kept(server, tooFew+1+i) })
	return tooFew + 1 + more, context.Cause(ctx)
}

// kept holds a replay to each limit as a result is. The replicas must also keep up, or a queue
// would grow all day. With no limit on the first token, they must not end far behind.
func (q Question) kept(server loads.Server, replicas int) bool {
	const mostBehind, leastBehindS = 0.02, 1
	played := server.Play(q.Traffic.arrivals, replicas)
	if q.SLO.TTFTMS == nil && played.BehindS > max(mostBehind*q.Traffic.playedS(), leastBehindS) {
		return false
	}
	if !q.within(played, q.SLO.TTFTMS, loads.TTFTMS, server.TTFTFactor) || !q.within(played, q.SLO.TPOTMS, loads.ITLMS, server.ITLFactor) {
		return false
	}
	return server.FlatOutS(q.Traffic.arrivals, replicas) <= q.Traffic.playedS()
}

func (q Question) within(played loads.Played, limitMS *float64, of func(estimate.Flight) (float64, bool), factor float64) bool {
	const rounding = 1e-9
	if limitMS == nil {
		return true
	}
	var all, good float64
	for _, flights := range played.Replicas {
		for _, f := range flights {
			ms, ok := of(f)
			if !ok {
				continue
			}
			all++
			if factor*ms <= *limitMS {
				good++
			}
		}
	}
	return good >= q.SLO.Percentile*all-rounding
}
