package tally

import (
	"gonum.org/v1/gonum/stat"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

// measureLengths says how much the requests' lengths vary, by which a study tells work that
// differs from work that only happened to.
func (t *tally) measureLengths() {
	counts := &t.res.Requests
	if counts.InputTokens != nil {
		counts.InputTokensStd = t.deviation(func(r journal.Request) int { return *r.InputTokens })
	}
	if counts.OutputTokens != nil {
		counts.OutputTokensStd = t.deviation(func(r journal.Request) int { return *r.OutputTokens })
	}
}

// deviation is over the successful requests, and nil for fewer than two.
func (t *tally) deviation(tokens func(journal.Request) int) *float64 {
	lengths := make([]float64, 0, t.res.Requests.OK)
	for _, r := range t.log.Requests.All() {
		if r.OK() {
			lengths = append(lengths, float64(tokens(r)))
		}
	}
	if len(lengths) < 2 {
		return nil
	}
	return new(stat.StdDev(lengths, nil))
}
