package prom

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/meter/bill"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// fiveMinutes is a grid of that step, and a query for all of it.
func fiveMinutes(steps int, by ...bill.Key) (grid, bill.Query) {
	start := time.Date(2025, 10, 1, 0, 0, 0, 0, time.UTC)
	q := bill.Query{From: start, To: start.Add(time.Duration(steps) * 5 * time.Minute), By: by}
	return grid{bill: bill.Span{From: q.From, To: q.To}, start: start, step: 5 * time.Minute, steps: steps + 1}, q
}

// written makes a series of labels such as "a=1 b=2", and a value for each step: - for none, and
// HIGHEST/LAST for a step with a restart.
func written(labels string, scale float64, values string) *series {
	s := &series{key: labels, labels: map[string]string{}}
	for pair := range strings.FieldsSeq(labels) {
		name, value, _ := strings.Cut(pair, "=")
		s.labels[name] = value
	}
	for step, cell := range strings.Fields(values) {
		for number := range strings.SplitSeq(cell, "/") {
			value, err := strconv.ParseFloat(number, 64)
			if err == nil {
				s.points = append(s.points, point{step, value * scale})
			}
		}
	}
	return s
}

func wantClose(t *testing.T, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-6*math.Abs(want)) {
		t.Errorf("got %g, want %g", got, want)
	}
}

// wantRows takes the kilojoules of each row, by its first key or else its kind. NaN is for null.
func wantRows(t *testing.T, b *bill.Bill, want map[string]float64) {
	t.Helper()
	if len(b.Rows) != len(want) {
		t.Fatalf("got %d rows, want %d: %+v", len(b.Rows), len(want), b.Rows)
	}
	for _, r := range b.Rows {
		name := r.Name(b.By[0])
		if r.Kind == result.Unused || r.Kind == result.Shared {
			name = string(r.Kind)
		}
		if math.IsNaN(want[name]) != (r.TotalJ.Estimate == nil) {
			t.Fatalf("%s has %+v, want %g", name, r.TotalJ, want[name])
		}
		if r.TotalJ.Estimate != nil {
			wantClose(t, r.TotalJ.Estimate.Value/1000, want[name])
		}
	}
}

func TestRisesAddUpToAllThatACounterGainedAcrossRestarts(t *testing.T) {
	testbench.Property(t, func(r *rapid.T) {
		value, truth := 1000.0, 0.0
		s := &series{points: []point{{0, value}}}
		for step := 1; step < 50; step++ {
			gain := float64(rapid.IntRange(0, 100).Draw(r, "gain"))
			truth += gain
			value += gain
			if value > 100 && rapid.IntRange(0, 5).Draw(r, "restart") == 0 {
				s.points = append(s.points, point{step, value})
				value = gain / 2
				truth += value
			}
			s.points = append(s.points, point{step, value})
		}
		sum := 0.0
		for _, each := range s.rises(nil) {
			each.spread(func(_ int, amount float64) { sum += amount })
		}
		wantClose(t, sum, truth)
	})
}

func TestMarksOfMissingValuesAreNoSamples(t *testing.T) {
	g, _ := fiveMinutes(4)
	stream := &model.SampleStream{Metric: model.Metric{}}
	for step, value := range []float64{5, 9223372036854775794, math.NaN(), -1, 7} {
		stream.Values = append(stream.Values, model.SamplePair{Timestamp: model.TimeFromUnix(g.nominal(step).Unix()), Value: model.SampleValue(value)})
	}
	set := seriesSet{}
	set.add(g, model.Matrix{stream})
	wantClose(t, float64(len(set["{}"].points)), 2)
}
