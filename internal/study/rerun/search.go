package rerun

import (
	"slices"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// Cards gives the power limits and the clocks that a search's flags crossed with its sweep.
func (f *Folder) Cards() (powerLimits, clocks []int) {
	return f.crossed("power_limit_w"), f.crossed("clock_mhz")
}

func (f *Folder) crossed(key string) (values []int) {
	for _, e := range f.Study.Experiments {
		value, varies := spec.Number(e.Varies[key])
		if varies && !slices.Contains(values, int(value)) {
			values = append(values, int(value))
		}
	}
	return values
}
