package study

import (
	"context"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/experiment"
)

// A gap is a rest between runs, in seconds. It lasts for least, and then until the cards are steady, or most.
type gap struct{ least, most float64 }

// gapOf keeps to the length that the user has given.
func gapOf(length float64, given bool) gap {
	if given || length <= experiment.ShortestCooling.Seconds() {
		return gap{length, length}
	}
	return gap{0, length}
}

func runGap(x spec.Execution) gap { return gapOf(x.GapSeconds, x.GapGiven) }

// cycleGap is no shorter than a gap between runs that the user has given, unless it is given too.
func cycleGap(x spec.Execution) gap {
	g := gapOf(x.CycleGapSeconds, x.CycleGapGiven)
	g.least = max(g.least, min(runGap(x).least, g.most))
	return g
}

func (g gap) orLonger(other gap) gap { return gap{max(g.least, other.least), max(g.most, other.most)} }

// sure is the seconds that it cannot be shorter than.
func (g gap) sure() float64 {
	least, _ := experiment.ForeseeRest(g.most, true)
	return max(g.least, least)
}

func (g gap) likely() float64 {
	_, likely := experiment.ForeseeRest(g.most, true)
	return max(g.least, likely)
}

// stepTo is the step that makes one of the study's runs.
func (s *Series) stepTo(index int, rest gap, announcement string) *step {
	s.handOver(index)
	return &step{
		gap:          rest,
		announcement: announcement,
		cool: func(ctx context.Context) {
			cell, _ := s.At(index)
			cfg, err := s.plan.Resolve(cell, s.options)
			if err == nil { // or else the run fails without touching the cards
				experiment.Cool(ctx, cfg, s.options.Host)
			}
		},
		make: func(ctx context.Context) (attempted, error) { return s.makeRun(ctx, index) },
	}
}
