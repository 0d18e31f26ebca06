package estimate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Run is a stretch of traffic at some load: when each request ran, and what the devices drew
// meanwhile. Package loads learns from it.
type Run struct {
	IdleW float64 `toml:"idle_w"`
	// IdleErrorW and Error are the half-widths of the 95 % intervals of idle power and, as a
	// share, of the energy above it.
	IdleErrorW float64 `toml:"idle_error_w"`
	Error      float64 `toml:"error"`
	// AboveIdleW is the mean power in each step, from time 0 on.
	StepS      float64   `toml:"step_s"`
	AboveIdleW []float64 `toml:"above_idle_w"`
	Requests   []Flight  `toml:"requests,inline,multiline"`
}

// Flight is a request's time at a server. A length that is not known is 0.
type Flight struct {
	StartS   float64 `toml:"start_s"`
	TTFTS    float64 `toml:"ttft_s,omitempty"`
	LatencyS float64 `toml:"latency_s"`
	// Input leaves out the tokens that came from the server's cache.
	Input  int32 `toml:"input_tokens"`
	Output int32 `toml:"output_tokens"`
}

// EndS is when it ended.
func (f Flight) EndS() float64 { return f.StartS + f.LatencyS }

func (r *Run) check() error {
	const leastSeconds, mostSeconds = 1e-6, 1e9
	outOfRange := func(v float64) bool { return !within(v, -MaxJoules, MaxJoules) }
	if !within(r.StepS, leastSeconds, mostSeconds) || len(r.AboveIdleW) == 0 || len(r.Requests) == 0 {
		return errors.New("its run lacks step_s, above_idle_w or requests")
	}
	amounts := []float64{r.IdleW, r.IdleErrorW, r.Error}
	if slices.ContainsFunc(slices.Concat(amounts, r.AboveIdleW), outOfRange) || slices.Min(amounts) < 0 {
		return errors.New("its run has a power or an error out of range")
	}
	for i, f := range r.Requests {
		timed := within(f.StartS, -mostSeconds, mostSeconds) && within(f.LatencyS, leastSeconds, mostSeconds) && within(f.TTFTS, 0, f.LatencyS)
		if !timed || min(f.Input, f.Output) < 0 {
			return fmt.Errorf("request %d of its run has a time or a count out of range", i+1)
		}
	}
	return nil
}

// concurrencyOf is 0 if it is not known.
func (p *Profile) concurrencyOf(r Recording) int {
	if r.Concurrency != 0 {
		return r.Concurrency
	}
	return p.Setup.Concurrency
}

// Concurrencies lists those of its recordings, from the least.
func (p *Profile) Concurrencies() []int {
	var all []int
	for _, r := range p.Recordings {
		all = append(all, p.concurrencyOf(r))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// at is the part of a profile whose rows are of some concurrency, which may be none of it.
func (p *Profile) at(concurrency int) *Profile {
	part := &Profile{Setup: p.Setup}
	part.Setup.Concurrency = concurrency
	var alone []Recording
	for _, r := range p.Recordings {
		if !Alike(p.concurrencyOf(r), concurrency) {
			continue
		}
		part.Recordings = append(part.Recordings, r)
		if r.Run == nil && concurrency <= 1 && p.Setup.Method == Alone {
			alone = append(alone, r)
		}
	}
	// A task's own window is closer than its share of a run.
	if len(alone) > 0 {
		part.Recordings = alone
	} else if p.Setup.Method == Alone {
		part.Setup.Method = Attributed
	}
	return part
}

// SortByStart puts flights in the order of their starts.
func SortByStart(flights []Flight) {
	slices.SortFunc(flights, func(a, b Flight) int { return cmp.Compare(a.StartS, b.StartS) })
}
