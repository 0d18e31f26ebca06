package bill

import (
	"cmp"
	"math"
	"sort"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// A Tariff is the user's rates. At each moment the first that there is counts: a file's, a flat
// one, or the one that the meter was given.
type Tariff struct {
	Flat           journal.Rates
	Prices, Carbon Schedule
}

// A Schedule is a rate that varies: slots in order, which do not overlap.
type Schedule []Slot

// A Slot is a time with one rate for a kWh.
type Slot struct {
	Span
	Rate float64
}

// A quote is the rate for the energy of one stretch.
type quote struct {
	// rate is the mean over time. Its interval allows for power that was not even.
	rate energy.Estimate
	// lacking is the first moment with no rate, if there is one.
	lacking time.Time
	// filled says that the schedule had a hole, in which the flat rate stood in.
	filled bool
}

func (s Schedule) quote(span Span, flat *float64) (q quote) {
	slots := s.slotsIn(span)
	for i, slot := range slots {
		if !math.IsNaN(slot.Rate) {
			continue
		}
		if flat == nil {
			return quote{lacking: slot.From}
		}
		slots[i].Rate = *flat
		q.filled = len(s) > 0
	}
	mean := 0.0
	for _, slot := range slots {
		mean += slot.Rate * slot.Seconds() / span.Seconds()
	}
	least, most := mean, mean
	var above float64 // by symmetry, the slots below the mean fall short of it by as much
	for _, slot := range slots {
		least = min(least, slot.Rate)
		most = max(most, slot.Rate)
		above += max(0, slot.Rate-mean) * slot.Seconds() / span.Seconds()
	}
	doubt := peakOverMean * above
	q.rate = energy.Estimate{Value: mean, Low: max(least, mean-doubt), High: min(most, mean+doubt)}
	return q
}

// slotsIn cuts a span into slots. Those of the schedule's holes have the rate NaN.
func (s Schedule) slotsIn(span Span) (slots []Slot) {
	first := sort.Search(len(s), func(i int) bool { return s[i].To.After(span.From) })
	reached := span.From
	for _, slot := range s[first:] {
		if !slot.From.Before(span.To) {
			break
		}
		if slot.From.After(reached) {
			slots = append(slots, Slot{Span{reached, slot.From}, math.NaN()})
		}
		slots = append(slots, Slot{slot.Within(span), slot.Rate})
		reached = slot.To
	}
	if reached.Before(span.To) {
		slots = append(slots, Slot{Span{reached, span.To}, math.NaN()})
	}
	return slots
}

// pricing is all the rates for one stretch.
type pricing struct {
	price, carbon quote
	pue           *float64
}

func (t Tariff) pricing(span Span, stored journal.Rates) pricing {
	return pricing{
		price:  t.Prices.quote(span, cmp.Or(t.Flat.PricePerKWh, stored.PricePerKWh)),
		carbon: t.Carbon.quote(span, cmp.Or(t.Flat.CO2GPerKWh, stored.CO2GPerKWh)),
		pue:    cmp.Or(t.Flat.PUE, stored.PUE),
	}
}

func (p pricing) amountOf(joules energy.Estimate) amount {
	kWh := joules.Times(*cmp.Or(p.pue, new(1.0)) / energy.JoulesPerKWh)
	return amount{joules: joules, facilityKWh: kWh, cost: p.price.charge(kWh), co2: p.carbon.charge(kWh)}
}

// charge allows for a rate below zero, as a day-ahead price may be.
func (q quote) charge(kWh energy.Estimate) charge {
	return charge{
		Estimate: energy.Estimate{
			Value: kWh.Value * q.rate.Value,
			Low:   min(kWh.Low*q.rate.Low, kWh.High*q.rate.Low),
			High:  max(kWh.Low*q.rate.High, kWh.High*q.rate.High),
		},
		lacking: q.lacking,
	}
}

// A charge is a sum of money or of CO2. It is not known if a part of its energy had no rate.
type charge struct {
	energy.Estimate
	lacking time.Time // the first moment of that
}

func (c charge) plus(o charge) charge {
	sum := charge{Estimate: c.Plus(o.Estimate), lacking: cmp.Or(c.lacking, o.lacking)}
	if !o.lacking.IsZero() {
		sum.lacking = earlier(sum.lacking, o.lacking)
	}
	return sum
}

// An amount is energy with its price, which is set when it is drawn.
type amount struct {
	joules, facilityKWh energy.Estimate
	cost, co2           charge
}

func (a amount) plus(o amount) amount {
	return amount{a.joules.Plus(o.joules), a.facilityKWh.Plus(o.facilityKWh), a.cost.plus(o.cost), a.co2.plus(o.co2)}
}

func (a amount) times(k float64) amount {
	return amount{a.joules.Times(k), a.facilityKWh.Times(k), charge{a.cost.Times(k), a.cost.lacking}, charge{a.co2.Times(k), a.co2.lacking}}
}
