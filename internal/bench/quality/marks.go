package quality

import (
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/stats"
)

// This file turns the marks of single replies into scores with intervals. The question is the
// unit: however often it is asked, it counts once, by the mean of its replies' marks.

// Marks has a mark for each question, by its digest.
type Marks map[string]float64

// A marking gathers the marks of each question's replies.
type marking map[string][]float64

func (m marking) add(question string, mark float64) { m[question] = append(m[question], mark) }

func (m marking) means() Marks {
	marks := Marks{}
	for question, all := range m {
		marks[question] = stat.Mean(all, nil)
	}
	return marks
}

func markOf(right bool) float64 {
	if right {
		return 1
	}
	return 0
}

// values are in the order of their questions, so that sums come out the same each time.
func (m Marks) values() (values []float64) {
	for _, question := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[question])
	}
	return values
}

func areShares(values []float64) bool { return slices.Min(values) >= 0 && slices.Max(values) <= 1 }

// share is the mean of marks from 0 to 1, with Wilson's interval. Marks between the two vary
// less than it allows for.
func (m Marks) share() figures.Figure {
	const z2 = stats.Z95 * stats.Z95
	n := float64(len(m))
	p := stat.Mean(m.values(), nil)
	centre := (n*p + z2/2) / (n + z2)
	margin := stats.Z95 * math.Sqrt(n*p*(1-p)+z2/4) / (n + z2)
	return figures.Known(energy.Estimate{Value: p, Low: min(p, max(0, centre-margin)), High: max(p, min(1, centre+margin))})
}

// mean is for marks on any scale, with Student's interval.
func (m Marks) mean() figures.Figure {
	if len(m) < 2 {
		return figures.Null("one question gives no interval; use more prompts")
	}
	values := m.values()
	mean := stat.Mean(values, nil)
	margin := stats.MeanMargin(values)
	return figures.Known(energy.Estimate{Value: mean, Low: mean - margin, High: mean + margin})
}

// PairedChange is the relative change in a score from the marks a to the marks b, which must be
// of the same questions. Only the questions on which they differ widen its interval, as a
// question that is hard for both says nothing of which is better.
func PairedChange(a, b Marks) figures.Figure {
	before := a.values()
	after := b.values()
	base := stat.Mean(before, nil)
	switch {
	case base <= 0:
		return figures.Null("in A, it is not above 0")
	case len(a) < 2:
		return figures.Null("one question gives no interval; use more prompts")
	}
	ratio := stat.Mean(after, nil) / base
	var squares float64
	for i := range before {
		residual := after[i] - ratio*before[i]
		squares += residual * residual
	}
	least := math.Inf(-1)
	if areShares(before) && areShares(after) {
		// As if one more question had gone each way, or no change on a few would be taken for certainty.
		squares += 1 + ratio*ratio
		least = -1
	}
	n := float64(len(before))
	margin := stats.Student95(n-1) * math.Sqrt(squares/(n-1)/n) / base
	return figures.Known(energy.Estimate{Value: ratio - 1, Low: max(least, ratio-1-margin), High: ratio - 1 + margin})
}

// SameQuestions reports whether there are any, and both have the same.
func SameQuestions(a, b Marks) bool {
	return len(a) > 0 && maps.EqualFunc(a, b, func(float64, float64) bool { return true })
}

const (
	marksFile   = "marks.json"
	marksFormat = "wattmark.marks/1"
)

// storedMarks is marks.json. It is apart from the scores, which a study holds for all its runs at once.
type storedMarks struct {
	Format  string           `json:"format"`
	ByScore map[string]Marks `json:"by_score"`
}

// readMarks gives none if the file is missing or damaged, since scoring makes them again.
func readMarks(dir string) map[string]Marks {
	var stored storedMarks
	err := store.ReadJSON(filepath.Join(dir, marksFile), marksFormat, &stored, func() error { return nil })
	if err != nil || stored.ByScore == nil {
		return map[string]Marks{}
	}
	return stored.ByScore
}

func writeMarks(dir string, byScore map[string]Marks) error {
	err := fileio.Replace(filepath.Join(dir, marksFile), func(w io.Writer) error { return store.EncodeJSON(w, storedMarks{marksFormat, byScore}) })
	if err != nil {
		return fmt.Errorf("the scores cannot be written in %s: %w", dir, err)
	}
	return nil
}

// MarksOf is each question's mean mark in a score, over the runs in some folders. It is empty
// if one of them has no marks.
func MarksOf(score string, dirs []string) Marks {
	all := marking{}
	for _, dir := range dirs {
		marks := readMarks(dir)[score]
		if len(marks) == 0 {
			return nil
		}
		for question, mark := range marks {
			all.add(question, mark)
		}
	}
	return all.means()
}
