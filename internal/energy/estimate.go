// Package energy turns a sensor's raw samples into joules over a window, with an
// interval for what the samples leave open. docs/methods.md explains the method.
//
// It is pure arithmetic: it reads no clock and no device. Where the samples do
// not support a figure it returns an error that says why, never a guess.
package energy

import (
	"math"
	"time"
)

// JoulesPerKWh converts between the two units of energy.
const JoulesPerKWh = 3.6e6

// Estimate is a value with its 95 % interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Exactly is a value that is in no doubt.
func Exactly(v float64) Estimate { return Estimate{v, v, v} }

// Plus adds two estimates whose errors may move together, as those of cards
// read through one sensor do.
func (e Estimate) Plus(o Estimate) Estimate {
	return Estimate{e.Value + o.Value, e.Low + o.Low, e.High + o.High}
}

// Minus subtracts an estimate whose error is independent of e's.
func (e Estimate) Minus(o Estimate) Estimate {
	v := e.Value - o.Value
	return Estimate{
		Value: v,
		Low:   v - math.Hypot(e.Value-e.Low, o.High-o.Value),
		High:  v + math.Hypot(e.High-e.Value, o.Value-o.Low),
	}
}

// Times scales an estimate by an exact, positive factor.
func (e Estimate) Times(k float64) Estimate {
	return Estimate{e.Value * k, e.Low * k, e.High * k}
}

func (e Estimate) width() float64 { return e.High - e.Low }

// Window is a stretch of the run's clock.
type Window struct{ From, To time.Duration }

// Seconds is the window's length.
func (w Window) Seconds() float64 { return (w.To - w.From).Seconds() }

func square(x float64) float64 { return x * x }

// Duration converts from seconds.
func Duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second))
}
