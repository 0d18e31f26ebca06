package estimate

import (
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/energy"
)

// predict gives one task's joules, with a 95 % prediction interval.
//
// Outside the span, the margin grows by the factor that the size lies outside: a term
// one power higher, or lower, that hid within the margin at the edge has grown by that much.
func (m *model) predict(s Size) (e energy.Estimate, extrapolated bool) {
	joules := m.coefficients.Dot(m.terms(s))
	reach, blind := m.span.reach(placeOf(s))
	half := max(m.margin, exact) * m.noise.spread(joules) * reach
	e = energy.Estimate{Value: joules, Low: max(0, joules-half), High: joules + half}
	if blind || m.sizes < minSizes {
		low, high := m.anyForm(s)
		e.Low = min(e.Low, low)
		e.High = max(e.High, high)
	}
	return e, reach > 1
}

// scatter is how far recorded tasks of so many joules lie from the fit, at 95 %.
func (m *model) scatter(joules float64) float64 { return m.margin * m.noise.spread(joules) }

// anyForm bounds the energy where the rows cannot show its form. From the nearest recorded
// size, a sum of non-negative terms changes by no less than one of them and no more than another.
func (m *model) anyForm(s Size) (low, high float64) {
	p := placeOf(s)
	distance := func(a Size) float64 {
		q := placeOf(a)
		return math.Hypot(p[0]-q[0], p[1]-q[1])
	}
	anchor := m.anchors[0]
	nearest := math.Inf(1)
	for _, a := range m.anchors {
		d := distance(a)
		if d < nearest {
			anchor, nearest = a, d
		}
	}
	// A count of 0 has no ratio.
	positive := func(s Size) vector {
		if s.InTokens() {
			s.Input = max(s.Input, 1)
			s.Output = max(s.Output, 1)
		}
		return m.terms(s)
	}
	ratios := positive(s)
	from := positive(anchor)
	for i := range m.names {
		ratios[i] /= from[i]
	}
	joules := m.coefficients.Dot(m.terms(anchor))
	half := m.scatter(joules)
	return max(0, joules-half) * slices.Min(ratios[:len(m.names)]), (joules + half) * slices.Max(ratios[:len(m.names)])
}

// Fit describes a model.
type Fit struct {
	// Form is linear, or quadratic if it has a square or a product.
	Form string `json:"form"`
	// Terms has the joules for each unit of the terms that it uses.
	Terms map[string]float64 `json:"terms"`
	// Sizes is how many different ones were recorded, taking those about 10 % apart as one.
	Sizes int `json:"sizes"`
}

func (m *model) describe() *Fit {
	f := &Fit{Form: "linear", Terms: map[string]float64{}, Sizes: m.sizes}
	for i, name := range m.names {
		c := m.coefficients[i]
		if c > 0 {
			f.Terms[name] = c
			if i >= m.linear {
				f.Form = "quadratic"
			}
		}
	}
	return f
}
