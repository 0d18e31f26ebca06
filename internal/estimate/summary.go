package estimate

import (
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
	s := Summary{Name: name, SizedBy: sizedBy(e.inTokens), Rows: e.rows, Recordings: len(p.Recordings), Smallest: first, Largest: first, Setup: e.setup}
	for _, r := range p.Recordings {
		if r.Taken.After(s.Updated) {
			s.Updated = r.Taken
		}
		for _, row := range r.Rows {
			s.Smallest = Size{min(s.Smallest.Magnitude, row.Magnitude), min(s.Smallest.Input, row.Input), min(s.Smallest.Output, row.Output)}
			s.Largest = Size{max(s.Largest.Magnitude, row.Magnitude), max(s.Largest.Input, row.Input), max(s.Largest.Output, row.Output)}
		}
	}
	a, err := e.Task(s.Largest)
	if err == nil {
		s.Fit = a.Fit
		s.Reason = a.EnergyJ.Reason
	}
	return s, err
}
