package attribution

import (
	"gonum.org/v1/gonum/stat"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/stats"
)

// This file finds the waits of requests that were not streamed, and so show no first token.

// trimUntimed is for flights with no first token. Where much of their time has nothing to do with
// their lengths, it was waiting, and each keeps a time in proportion to its tokens.
func trimUntimed(flights []Flight) {
	const inputWeight = 0.01 // about what an input token takes of an output token's time on a GPU
	counted := func(f Flight) bool { return !f.timed() && f.Output > 0 }
	size := func(f Flight) float64 { return float64(f.Output) + inputWeight*float64(f.Input) }
	if !showsWaiting(flights, counted) {
		return
	}
	rates := make([]float64, 0, len(flights))
	for _, f := range flights {
		if counted(f) {
			rates = append(rates, f.Seconds()/size(f))
		}
	}
	perToken := quantileOf(rates, promptQuantile)
	for i, f := range flights {
		if counted(f) {
			flights[i].From = max(f.From, f.To-energy.Duration(perToken*size(f)))
		}
	}
}

// showsWaiting fits the flights' times to a constant and their lengths.
func showsWaiting(flights []Flight, counted func(Flight) bool) bool {
	const (
		fewest      = 12
		leastSpread = 0.2  // of lengths, over their mean
		much        = 0.25 // of the mean time
		following   = 0.7  // the correlation of a time that is the request's own
	)
	var squares stats.Squares
	var seconds, inputs, outputs []float64
	for _, f := range flights {
		if !counted(f) {
			continue
		}
		squares.Add(stats.Vector{1, float64(f.Input), float64(f.Output)}, f.Seconds(), 1)
		seconds = append(seconds, f.Seconds())
		inputs = append(inputs, float64(f.Input))
		outputs = append(outputs, float64(f.Output))
	}
	varies := func(lengths []float64) bool { return stat.StdDev(lengths, nil) > leastSpread*stat.Mean(lengths, nil) }
	if len(seconds) < fewest || !varies(outputs) {
		return false
	}
	if !varies(inputs) { // a constant may then be their prefill, but scatter is not
		followsReply := stat.Correlation(seconds, outputs, nil) > following
		return !followsReply
	}
	terms := squares.NonNegative(3)
	constant := terms[0]
	ofPrompts := terms[1] * stat.Mean(inputs, nil)
	mean := stat.Mean(seconds, nil)
	return constant > much*mean && ofPrompts < much*mean
}
