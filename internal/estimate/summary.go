package estimate

import (
	"slices"
	"time"
)

// Summary describes a profile, without its rows.
type Summary struct {
	Name string `json:"name"`
	// SizedBy is tokens or magnitude.
	SizedBy    string    `json:"sized_by"`
	Rows       int       `json:"rows"`
	Recordings int       `json:"recordings"`
	Updated    time.Time `json:"updated"`
	// Smallest and Largest bound each quantity by itself.
	Smallest Size  `json:"smallest"`
	Largest  Size  `json:"largest"`
	Setup    Setup `json:"setup"`
	// Loads has the concurrency of each run that traces are predicted from.
	Loads []int `json:"loads"`
	// Fit is nil, with the Reason, if the rows give none.
	Fit    *Fit   `json:"fit"`
	Reason string `json:"reason,omitempty"`
}

// Summarize describes a profile by its name.
func (b *Book) Summarize(name string) (Summary, error) {
	e, err := b.Estimator(name)
	if err != nil {
		return Summary{}, err
	}
	p := b.Profiles[name]
	first := p.Recordings[0].Rows[0].Size
	s := Summary{Name: name, SizedBy: sizedBy(e.inTokens), Rows: len(p.Rows()), Loads: []int{}, Recordings: len(p.Recordings), Smallest: first, Largest: first, Setup: e.setup}
	for _, r := range p.Recordings {
		if r.Taken.After(s.Updated) {
			s.Updated = r.Taken
		}
		if r.Run != nil {
			s.Loads = append(s.Loads, p.concurrencyOf(r))
		}
		for _, row := range r.Rows {
			s.Smallest = Size{min(s.Smallest.Magnitude, row.Magnitude), min(s.Smallest.Input, row.Input), min(s.Smallest.Output, row.Output)}
			s.Largest = Size{max(s.Largest.Magnitude, row.Magnitude), max(s.Largest.Input, row.Input), max(s.Largest.Output, row.Output)}
		}
	}
	slices.Sort(s.Loads)
	a, err := e.Task(s.Largest)
	if err == nil {
		s.Fit = a.Fit
		s.Reason = a.EnergyJ.Reason
	}
	return s, err
}
