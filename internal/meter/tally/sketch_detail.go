package tally

import (
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result/sketch"
)

// detail gathers a sketch.Detail.
type detail struct {
	span  energy.Window
	most  int
	power []*sampler // by device
	// fine has each device's mean in short steps, to be summed. Thinned readings cannot be.
	fine []*track
}

func (t *tally) newDetail(span energy.Window, mostReadings int) detail {
	d := detail{span: span, most: mostReadings}
	devices := len(t.log.Devices)
	for i := range devices {
		s := t.newSampler(span, mostReadings/devices)
		s.longest = t.longestSilence(i)
		d.power = append(d.power, s)
		if devices > 1 && mostReadings > 0 {
			d.fine = append(d.fine, newTrack(span, min(s.steps(), int(span.Seconds()*100)+1)))
		}
	}
	return d
}

func (t *tally) closeDetail(d detail, sums []sketch.Sum) *sketch.Detail {
	out := &sketch.Detail{Sums: make([]sketch.Series, len(sums)), InFlight: t.inFlight(d.span, d.most/4)}
	for _, s := range d.power {
		out.Power = append(out.Power, s.close())
	}
	for i, sum := range sums {
		thinned := slices.ContainsFunc(sum.Devices, func(device int) bool { return out.Power[device].Step > 0 })
		if thinned && len(sum.Devices) > 1 {
			out.Sums[i] = t.sumOfMeans(d, sum.Devices)
		}
	}
	return out
}

func (t *tally) sumOfMeans(d detail, devices []int) sketch.Series {
	steps := len(d.fine[0].sum)
	sum := sketch.Series{Samples: make([]sketch.Sample, steps+1), Step: d.span.Seconds() / float64(steps)}
	for i := range sum.Samples {
		sum.Samples[i].At = t.since(d.span.From) + float64(i)*sum.Step
	}
	for _, device := range devices {
		for i, watts := range d.fine[device].close(device, t.run.Origin).Mean {
			sum.Samples[i].Value += watts
		}
	}
	sum.Samples[steps].Value = math.NaN()
	return sum
}

func (t *tally) inFlight(span energy.Window, most int) sketch.Series {
	var starts, ends []time.Duration
	for _, table := range []*runlog.Requests{&t.log.Unmeasured, &t.log.Requests} {
		for _, r := range table.All() {
			if r.Start <= span.To && t.endOf(r) >= span.From {
				starts = append(starts, max(r.Start, span.From))
				ends = append(ends, t.endOf(r))
			}
		}
	}
	if starts == nil {
		return sketch.Series{}
	}
	slices.Sort(starts)
	slices.Sort(ends)
	s := t.newSampler(span, most)
	var started, ended int
	for at := span.From; at < span.To; {
		for started < len(starts) && starts[started] <= at {
			started++
		}
		for ended < len(ends) && ends[ended] <= at {
			ended++
		}
		next := span.To
		if started < len(starts) {
			next = min(next, starts[started])
		}
		if ended < len(ends) {
			next = min(next, ends[ended])
		}
		s.add(at, next, float64(started-ended))
		at = next
	}
	return s.close()
}

// A sampler keeps every value of a series until there are more than most, and from then on
// only the lowest and highest of each step.
type sampler struct {
	span   energy.Window
	origin time.Duration
	most   int
	// A silence of more than longest is a gap. The last value is known to hold until until.
	longest, until time.Duration

	series sketch.Series
	// When thinned, the samples from open on are those of the step numbered step.
	open, step int
}

func (t *tally) newSampler(span energy.Window, most int) *sampler {
	return &sampler{span: span, origin: t.run.Origin, most: most}
}

// steps leaves room in each for the lowest value, the highest and the start of a gap.
func (s *sampler) steps() int { return max(s.most/3, 1) }

// add records a value that is known from one time to another, which may be the same.
func (s *sampler) add(from, to time.Duration, value float64) {
	started := len(s.series.Samples) > 0
	if s.most == 0 || started && to < s.until {
		return
	}
	if started && from-s.until > s.longest {
		s.keep(sketch.Sample{At: (s.until - s.origin).Seconds(), Value: math.NaN()})
	}
	s.keep(sketch.Sample{At: (from - s.origin).Seconds(), Value: value})
	s.until = to
}

func (s *sampler) keep(sample sketch.Sample) {
	if s.series.Step > 0 {
		s.thin(sample)
		return
	}
	s.series.Samples = append(s.series.Samples, sample)
	if len(s.series.Samples) <= s.most {
		return
	}
	all := s.series.Samples
	s.series = sketch.Series{Step: s.span.Seconds() / float64(s.steps())}
	for _, one := range all {
		s.thin(one)
	}
}

// thin adds a sample to its step. A gap that ends within the step is lost.
func (s *sampler) thin(sample sketch.Sample) {
	samples := s.series.Samples
	step := int((sample.At - (s.span.From - s.origin).Seconds()) / s.series.Step)
	if step != s.step {
		s.step = step
		s.open = len(samples)
	}
	last := len(samples) - 1
	if last >= s.open && math.IsNaN(samples[last].Value) {
		samples = samples[:last]
	}
	samples = append(samples, sample)
	own := samples[s.open:]
	if len(own) == 3 && !math.IsNaN(sample.Value) {
		middle := s.open + middleOf(own[0].Value, own[1].Value, own[2].Value)
		samples = slices.Delete(samples, middle, middle+1)
	}
	s.series.Samples = samples
}

// middleOf is the place of a value that lies between the other two.
func middleOf(a, b, c float64) int {
	switch {
	case min(a, b) <= c && c <= max(a, b):
		return 2
	case min(a, c) <= b && b <= max(a, c):
		return 1
	}
	return 0
}

func (s *sampler) close() sketch.Series {
	if len(s.series.Samples) > 0 {
		s.series.Samples = append(s.series.Samples, sketch.Sample{At: (s.until - s.origin).Seconds(), Value: math.NaN()})
	}
	return s.series
}
