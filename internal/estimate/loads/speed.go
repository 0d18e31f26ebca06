package loads

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/stats"
)

// This file learns how fast a server is, from when its requests began and ended. It takes the
// server to batch continuously: each step gives every decoding request a token, and takes longer
// the more of them there are and the more they hold. Prompts hold the steps up while they are read.

// The terms of the time that something takes.
const (
	stepTerm    = iota // steps
	batchTerm          // steps times the requests in them
	promptTerm         // input tokens read meanwhile
	fixedTerm          // once for each request, on its way to the server and back
	contextTerm        // steps times the tokens that their requests hold
	squareTerm         // the squares of the prompts' lengths
	speedTerms
)

// unlimited is the slots of a server that queues nothing.
const unlimited = math.MaxInt32

type speed struct {
	coefficients stats.Vector
	// slots is the most requests that the server works on at once.
	slots int
	// stepInput is the input tokens past which a step takes up no more prompts, or 0 for no limit.
	stepInput float64
	// misfit is how far a run's requests together took longer or shorter than the fit, as a share.
	misfit float64
	// wholeScatter and firstScatter are the same of one request, and of its wait for a first token.
	wholeScatter, firstScatter float64
}

// A leg is a request's time in service: to its first token, from there on, or all of it.
type leg struct {
	x       stats.Vector
	seconds float64
	first   bool
}

// fitSpeed believes in a limit on the batch only if that explains the runs much better.
func fitSpeed(runs []*estimate.Run) speed {
	const evidence = 0.8
	best, loss := fitWithSlots(runs, unlimited)
	loss *= evidence
	for _, slots := range likelySlots(runs) {
		candidate, candidateLoss := fitWithSlots(runs, slots)
		if candidateLoss < loss {
			best, loss = candidate, candidateLoss
		}
	}
	return best
}

// likelySlots lists the usual limits that some run went past, and the most that were seen to decode at once.
func likelySlots(runs []*estimate.Run) []int {
	likely := []int{1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64, 96, 128, 192, 256, 512, 1024}
	var inFlight, decoding int
	for _, r := range runs {
		inFlight = max(inFlight, mostAtOnce(r.Requests, func(f estimate.Flight) float64 { return f.StartS }))
		decoding = max(decoding, mostAtOnce(r.Requests, func(f estimate.Flight) float64 { return f.StartS + f.TTFTS }))
	}
	return slices.DeleteFunc(append(likely, decoding), func(slots int) bool { return slots < 1 || slots >= inFlight })
}

// mostAtOnce counts each request from some moment to its end.
func mostAtOnce(flights []estimate.Flight, from func(estimate.Flight) float64) int {
	var changes []change
	for _, f := range flights {
		changes = append(changes, change{from(f), 1}, change{f.EndS(), -1})
	}
	return int(slices.Max(newLevel(changes).value))
}

func fitWithSlots(runs []*estimate.Run, slots int) (s speed, loss float64) {
	const rounds = 3
	legs := make([][]leg, len(runs))
	for i, r := range runs {
		legs[i] = legsOf(r, slots)
	}
	s.slots = slots
	for range rounds {
		var squares stats.Squares
		for _, run := range legs {
			for _, l := range run {
				scale := s.scale(l)
				squares.Add(l.x, l.seconds, 1/(scale*scale*float64(len(run))))
			}
		}
		s.coefficients = squares.NonNegative(speedTerms)
	}
	var firsts, wholes []float64
	for _, run := range legs {
		var took, fitted float64
		for _, l := range run {
			seconds := s.coefficients.Dot(l.x)
			took += l.seconds
			fitted += seconds
			miss := math.Abs(l.seconds-seconds) / s.scale(l)
			loss += miss / float64(len(run))
			if l.first {
				firsts = append(firsts, miss)
			} else {
				wholes = append(wholes, miss)
			}
		}
		if took > 0 && fitted > 0 {
			s.misfit = math.Hypot(s.misfit, math.Log(took/fitted)/math.Sqrt(float64(len(runs))))
		}
	}
	s.firstScatter = usualMiss(firsts)
	s.wholeScatter = usualMiss(wholes)
	return s, loss
}

// scale is what a leg's miss is a share of. Half of it is the fit's, so that the fit favours neither
// the legs that happened to be quick nor one that stalled.
func (s speed) scale(l leg) float64 {
	const jitterS = 0.005
	return (l.seconds+s.coefficients.Dot(l.x))/2 + jitterS
}

// usualMiss is the size that nine in ten stay under.
func usualMiss(misses []float64) float64 {
	if len(misses) == 0 {
		return 0
	}
	return stats.Summarize(misses).P90
}

// legsOf leaves out the requests that reach outside a run, as it lacks some that they met.
func legsOf(r *estimate.Run, slots int) (legs []leg) {
	const rounding = 1e-3
	// Requests that are sent together reach the server in any order, which their first tokens show.
	flights := slices.SortedStableFunc(slices.Values(r.Requests), func(a, b estimate.Flight) int {
		return cmp.Compare(a.StartS+a.TTFTS, b.StartS+b.TTFTS)
	})
	admitted := admissions(flights, slots)
	var batch, held, prompts, squares []change
	for i, f := range flights {
		first := f.StartS + f.TTFTS
		if f.TTFTS == 0 {
			first = admitted[i]
		}
		input := float64(f.Input)
		batch = append(batch, change{first, 1}, change{f.EndS(), -1})
		held = append(held, change{first, contextOf(f)}, change{f.EndS(), -contextOf(f)})
		prompts = append(prompts, change{first, input})
		squares = append(squares, change{first, input * input})
	}
	batchLevel, heldLevel, promptsRead, squaresRead := newLevel(batch), newLevel(held), newLevel(prompts), newLevel(squares)
	between := func(from, to, steps float64) stats.Vector {
		return stats.Vector{
			stepTerm:    steps,
			batchTerm:   steps * max(1, batchLevel.mean(from, to)),
			contextTerm: steps * heldLevel.mean(from, to),
			promptTerm:  promptsRead.at(to+sameStepS) - promptsRead.at(from+sameStepS),
			squareTerm:  squaresRead.at(to+sameStepS) - squaresRead.at(from+sameStepS),
		}
	}
	for i, f := range flights {
		if f.StartS < -rounding || f.EndS() > r.StepS*float64(len(r.AboveIdleW))+rounding {
			continue
		}
		steps := float64(max(f.Output, 1))
		if f.TTFTS == 0 {
			x := between(admitted[i]-2*sameStepS, f.EndS()-2*sameStepS, steps)
			x[fixedTerm] = 1
			legs = append(legs, leg{x: x, seconds: max(0, f.EndS()-admitted[i])})
			continue
		}
		first := f.StartS + f.TTFTS
		ownSteps := 1.0
		if batchLevel.at(admitted[i]) > 0 && admitted[i] == f.StartS {
			ownSteps += 0.5 // the rest of the step that is under way
		}
		from := min(admitted[i], first)
		x := between(from-2*sameStepS, first, ownSteps)
		x[fixedTerm] = 1
		legs = append(legs, leg{x: x, seconds: first - from, first: true})
		if steps > 1 {
			legs = append(legs, leg{x: between(first, f.EndS(), steps-1), seconds: f.EndS() - first})
		}
	}
	return legs
}

// sameStepS is how far apart a client may see the tokens of one step.
const sameStepS = 0.001

// contextOf is the tokens that a request holds, halfway through its reply.
func contextOf(f estimate.Flight) float64 { return float64(f.Input) + float64(f.Output)/2 }

// admissions is when each of the requests got one of so many slots, if they did so in their order.
func admissions(flights []estimate.Flight, slots int) []float64 {
	admitted := make([]float64, len(flights))
	var serving queue
	for i, f := range flights {
		admitted[i] = f.StartS
		if len(serving) >= slots {
			admitted[i] = max(f.StartS, serving.pop().due)
		}
		serving.push(ticket{due: f.EndS()})
	}
	return admitted
}

// A change is a step in some quantity.
type change struct{ atS, by float64 }

// A level is a quantity over time, which starts at 0.
type level struct {
	// From each of atS on it has that value. area is its integral up to there.
	atS, value, area []float64
}

func newLevel(changes []change) (l level) {
	slices.SortFunc(changes, func(a, b change) int { return cmp.Or(cmp.Compare(a.atS, b.atS), cmp.Compare(a.by, b.by)) })
	var value, area, since float64
	for _, c := range changes {
		area += value * (c.atS - since)
		value += c.by
		since = c.atS
		l.atS = append(l.atS, since)
		l.value = append(l.value, value)
		l.area = append(l.area, area)
	}
	return l
}

// latest is the place of the last change up to a moment, or -1.
func (l level) latest(atS float64) int {
	return sort.Search(len(l.atS), func(i int) bool { return l.atS[i] > atS }) - 1
}

func (l level) at(atS float64) float64 {
	i := l.latest(atS)
	if i < 0 {
		return 0
	}
	return l.value[i]
}

func (l level) areaTo(atS float64) float64 {
	i := l.latest(atS)
	if i < 0 {
		return 0
	}
	return l.area[i] + l.value[i]*(atS-l.atS[i])
}

func (l level) mean(from, to float64) float64 {
	if to-from < sameStepS {
		return l.at(from)
	}
	return (l.areaTo(to) - l.areaTo(from)) / (to - from)
}
