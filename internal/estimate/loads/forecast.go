package loads

import (
	"errors"
	"fmt"
	"math"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/stats"
)

// Timed is what comes of traffic whose times are known, besides its energy above idle.
type Timed struct {
	// Predicted says that only the arrivals were used. Otherwise the times are the trace's own.
	Predicted bool `json:"predicted"`
	// Seconds runs from the first start to the last end.
	Seconds figures.Figure `json:"seconds"`
	// Concurrency is the mean number in flight at a replica, as its requests meet it.
	Concurrency figures.Figure `json:"concurrency"`
	// TotalJ and the powers include idle power.
	TotalJ figures.Figure `json:"total_j"`
	IdleW  figures.Figure `json:"idle_w"`
	MeanW  figures.Figure `json:"mean_w"`
	// PeakW is the highest mean over a second, or over a millionth of a trace of more than 12 days.
	PeakW     figures.Figure `json:"peak_w"`
	LatencyMS Latency        `json:"latency_ms"`
}

// Forecast is all that a model says of some traffic.
type Forecast struct {
	Timed
	AboveIdleJ figures.Figure
	// BusyS is the seconds for which the mean replica has anything in flight.
	BusyS float64
	// LimitW is the most that all the replicas may draw. It is infinite if that is not known.
	LimitW       float64
	Extrapolated bool
	Warnings     notice.List
}

// Unknown is the forecast that has no figure, for a reason.
func Unknown(why error, predicted bool) Forecast {
	null := figures.Null(why.Error())
	none := noPercentiles(null)
	return Forecast{AboveIdleJ: null, Timed: Timed{
		Predicted: predicted, Seconds: null, Concurrency: null, TotalJ: null, IdleW: null, MeanW: null, PeakW: null, LatencyMS: Latency{none, none, none},
	}}
}

// AsItRan prices requests at their own times. They are in order of their start, and there are some.
func (m *Model) AsItRan(flights []estimate.Flight) Forecast {
	return m.judged(m.price([][]estimate.Flight{flights}, m.speed.slots), flights)
}

// Predict plays arrivals through so many replicas, and prices that. The intervals span
// a quicker server and a slower one. The arrivals are in order, and there are some.
func (m *Model) Predict(arrivals []estimate.Flight, replicas int) Forecast {
	servers, err := m.Servers(arrivals, replicas)
	if err != nil {
		return Unknown(err, true)
	}
	f := m.price(servers.Likely.Play(arrivals, replicas).Replicas, servers.Likely.speed.slots)
	f.Predicted = true
	// Small steps keep tokens coming, and so hold prompts back: the slow server may do either.
	piecemeal := servers.Slow
	piecemeal.speed.stepInput = servers.Quick.speed.stepInput
	for _, s := range []Server{servers.Quick, servers.Slow, piecemeal} {
		f.cover(m.price(s.Play(arrivals, replicas).Replicas, s.speed.slots))
	}
	if !m.streamed {
		f.LatencyMS.TTFT = noPercentiles(figures.Null(ErrNotStreamed.Error()))
		f.LatencyMS.ITL = f.LatencyMS.TTFT
	}
	f.Bound()
	f.LatencyMS.allowFor(m.speed)
	return m.judged(f, arrivals)
}

// ErrNotStreamed is the reason that the times of tokens are not predicted.
var ErrNotStreamed = errors.New("no run in the profile has the times of first tokens; add one that was streamed")

// A Server is a way that the recorded one may behave.
type Server struct {
	speed speed
	// TTFTFactor and ITLFactor allow for how far single requests may lie from a replay. A likely server's are 1.
	TTFTFactor, ITLFactor float64
}

// Servers is the one that the runs point to, and those at the ends of their doubt.
type Servers struct{ Likely, Quick, Slow Server }

// Played is what a replay came to.
type Played struct {
	// Replicas has the requests of each, with their times.
	Replicas [][]estimate.Flight
	// BehindS is the longest that a replica's last request waited to be taken up.
	BehindS float64
}

// Play deals arrivals to replicas in turn, and gives them their times.
func (s Server) Play(arrivals []estimate.Flight, replicas int) (p Played) {
	p.Replicas = deal(arrivals, min(replicas, len(arrivals)))
	for _, flights := range p.Replicas {
		p.BehindS = max(p.BehindS, s.speed.replay(flights))
	}
	return p
}

// FlatOutS is how long the busiest replica needs for its share of some arrivals, if it never runs
// out of work. Traffic that repeats sooner than that builds a queue without end.
func (s Server) FlatOutS(arrivals []estimate.Flight, replicas int) (seconds float64) {
	for _, flights := range deal(arrivals, min(replicas, len(arrivals))) {
		for i := range flights {
			flights[i].StartS = 0
		}
		lastTakenS := s.speed.replay(flights)
		// From there on, the slots that come free would go to the next round.
		var slotSeconds float64
		for _, f := range flights {
			slotSeconds += max(0, f.EndS()-lastTakenS)
		}
		seconds = max(seconds, lastTakenS+slotSeconds/float64(s.speed.slots))
	}
	return seconds
}

// Servers gives the ways that so many replicas may serve some arrivals, or why the runs cannot say.
func (m *Model) Servers(arrivals []estimate.Flight, replicas int) (Servers, error) {
	const (
		// leastDoubt is the standard deviation of a server's speed from one run to the next.
		leastDoubt = 0.015
		// The margin grows by these shares for each factor of e outside what was recorded.
		perLength, perLoad = 0.25, 0.1
		farthest           = 4
	)
	lengths := m.lengthsReach(arrivals)
	if lengths > farthest {
		return Servers{}, fmt.Errorf("the requests' lengths are %.0f times off those of the profile's runs, which leaves their speed unknown; "+
			"record such lengths, as with wattmark record --max-input-tokens, or add such a run with wattmark record --from", lengths)
	}
	likely := m.speed
	if likely.coefficients == (stats.Vector{}) {
		return Servers{}, errors.New("no request lies wholly within one of the profile's runs, which leaves their speed unknown; add a longer run")
	}
	quick, slow := likely, likely
	// Engines read some thousands of tokens in a step, or all that wait. The runs do not show which.
	quick.stepInput = 1024
	likely.stepInput = 4096
	// A server that was never seen to queue may do so from just past the most that it was given.
	if likely.slots == unlimited {
		slow.slots = m.mostInFlight
		likely.slots = 2 * m.mostInFlight
	}
	concurrency := demandOf(Server{speed: likely}.Play(arrivals, replicas).Replicas).concurrency()
	load := m.concurrencies.reach(min(concurrency, float64(likely.slots)))
	margin := stats.Z95*math.Hypot(leastDoubt, likely.misfit) + perLength*math.Log(lengths) + perLoad*math.Log(load)
	// A percentile of many requests is off by less than one of them.
	ttft, itl := math.Exp(likely.firstScatter/2), math.Exp(likely.wholeScatter/2)
	return Servers{
		Likely: Server{likely, 1, 1},
		Quick:  Server{quick.slower(math.Exp(-margin)), 1 / ttft, 1 / itl},
		Slow:   Server{slow.slower(math.Exp(margin)), ttft, itl},
	}, nil
}

// price gives the figures of requests that have their times.
func (m *Model) price(replicas [][]estimate.Flight, slots int) Forecast {
	d := demandOf(replicas)
	f := Unknown(errors.New("no run in the profile drew clearly more than idle power; record longer runs, and check that the devices counted do the work"), false)
	f.Seconds = figures.Known(energy.Exactly(d.seconds()))
	f.Concurrency = figures.Known(energy.Exactly(d.concurrency()))
	f.BusyS = d.total()[busyTerm] / float64(len(replicas))
	f.LatencyMS = latencyOf(replicas)
	idleW := m.idleW().Times(float64(len(replicas)))
	f.IdleW = figures.Known(idleW)
	if m.power == nil {
		return f
	}
	joules, peakW := m.power.predict(d, slots)
	peakW = peakW.Plus(idleW)
	f.LimitW = m.limitW * float64(len(replicas))
	joules = capped(joules, (f.LimitW-idleW.Value)*d.seconds())
	f.AboveIdleJ = figures.Known(joules)
	f.TotalJ = figures.Known(joules.Plus(idleW.Times(d.seconds())))
	f.MeanW = f.TotalJ.Per(d.seconds())
	f.PeakW = figures.Known(peakW)
	f.Bound()
	return f
}

// Bound holds the energies and powers to what the devices' limit allows, and the peak to no less than the mean.
func (f *Forecast) Bound() {
	if f.MeanW.Estimate == nil {
		return
	}
	longestS := f.Seconds.Estimate.High
	f.AboveIdleJ = figures.Known(capped(*f.AboveIdleJ.Estimate, (f.LimitW-f.IdleW.Estimate.Value)*longestS))
	f.TotalJ = figures.Known(capped(*f.TotalJ.Estimate, f.LimitW*longestS))
	mean := capped(*f.MeanW.Estimate, f.LimitW)
	peak := capped(*f.PeakW.Estimate, f.LimitW)
	f.MeanW = figures.Known(mean)
	f.PeakW = figures.Known(energy.Estimate{Value: max(peak.Value, mean.Value), Low: max(peak.Low, mean.Low), High: max(peak.High, mean.High)})
}

func capped(e energy.Estimate, most float64) energy.Estimate {
	return energy.Estimate{Value: min(e.Value, most), Low: min(e.Low, most), High: min(e.High, most)}
}

// idleW is the mean of the runs', with an interval that holds each.
func (m *Model) idleW() energy.Estimate {
	e := energy.Estimate{Low: math.Inf(1)}
	for _, r := range m.runs {
		e.Value += r.IdleW / float64(len(m.runs))
		e.Low = min(e.Low, max(0, r.IdleW-r.IdleErrorW))
		e.High = max(e.High, r.IdleW+r.IdleErrorW)
	}
	e.Value = min(max(e.Value, e.Low), e.High)
	return e
}

// figures lists all that it has.
func (f *Forecast) figures() []*figures.Figure {
	l := &f.LatencyMS
	all := []*figures.Figure{&f.AboveIdleJ, &f.TotalJ, &f.MeanW, &f.PeakW, &f.Seconds, &f.Concurrency}
	for _, p := range []*Percentiles{&l.Request, &l.TTFT, &l.ITL} {
		all = append(all, p.figures()...)
	}
	return all
}

// cover widens each interval for how far another forecast lies from it.
func (f *Forecast) cover(o Forecast) {
	others := o.figures()
	for i, figure := range f.figures() {
		e, other := figure.Estimate, others[i].Estimate
		if e == nil || other == nil {
			continue
		}
		if other.Value < e.Value {
			*figure = widened(*e, e.Value-other.Value, 0)
		} else {
			*figure = widened(*e, 0, other.Value-e.Value)
		}
	}
}

// widened adds independent doubts below and above.
func widened(e energy.Estimate, below, above float64) figures.Figure {
	e.Low = max(0, e.Value-math.Hypot(e.Value-e.Low, below))
	e.High = e.Value + math.Hypot(e.High-e.Value, above)
	return figures.Known(e)
}

// judged withholds what the runs do not support, and says where a forecast goes beyond them.
func (m *Model) judged(f Forecast, flights []estimate.Flight) Forecast {
	// widest is the ratio of an interval's ends past which it says nothing of use.
	const widest = 3
	concurrency := f.Concurrency.Estimate.Value
	err := m.supports(concurrency)
	if err == nil && !f.Predicted {
		err = m.couldServe(flights, concurrency)
	}
	joules := f.AboveIdleJ.Estimate
	if err == nil && joules != nil && joules.High > widest*joules.Low {
		err = fmt.Errorf("this traffic, with about %.0f in flight, is too unlike the profile's runs, with %.0f to %.0f, or they are too unlike each other; %s",
			concurrency, m.concurrencies.low, m.concurrencies.high, recordMore)
	}
	if err != nil {
		unknown := Unknown(err, f.Predicted)
		if !f.Predicted {
			unknown.Seconds, unknown.Concurrency, unknown.LatencyMS = f.Seconds, f.Concurrency, f.LatencyMS
		}
		return unknown
	}
	f.Warnings = append(f.Warnings, m.doubts...)
	if !estimate.Alike(m.concurrencies.reach(concurrency), 1) {
		f.Extrapolated = true
		f.Warnings.Add(runcode.OtherLoad, "This traffic has about %.0f requests in flight, and the profile's runs had %.0f to %.0f. "+
			"The intervals are wider for that, but nothing there has tested them; record such a load too.", concurrency, m.concurrencies.low, m.concurrencies.high)
	}
	if !estimate.Alike(m.lengthsReach(flights), 1) {
		f.Extrapolated = true
		f.Warnings.Add(notice.Extrapolated, "The requests are longer or shorter than most in the profile's runs. "+
			"The intervals are wider for that, but nothing there has tested them; record such lengths too.")
	}
	return f
}
