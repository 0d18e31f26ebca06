package tune

import "slices"

// The stages of a run.
const (
	searching  = "search"
	confirming = "confirm"
	starting   = "start" // of the starting point, to set the winner against
)

// start is the starting point's place among the settings.
const start = 0

type step struct {
	cell  int
	stage string
}

// A trial is a step and what came of it.
type trial struct {
	step
	// joules is for an output token, and 0 if the run failed or gave no figure.
	joules float64
	met    bool
	// strain is each latency over its limit, and 0 where that is not known.
	strain []float64
}

// A search picks each run from those before it and nothing else, so the runs on disk are
// all the state that there is.
type search struct {
	space
	repeats, budget int
}

// standing is what the trials say of each setting.
type standing struct {
	order           []int // in which they were first tried
	runs, confirmed map[int]int
	// out has those that failed, or missed the SLO, in any run.
	out map[int]bool
}

func standingOf(history []trial) standing {
	s := standing{runs: map[int]int{}, confirmed: map[int]int{}, out: map[int]bool{}}
	for _, t := range history {
		s.runs[t.cell]++
		if s.runs[t.cell] == 1 {
			s.order = append(s.order, t.cell)
		}
		if t.stage == confirming {
			s.confirmed[t.cell]++
		}
		s.out[t.cell] = s.out[t.cell] || !t.met || t.joules == 0
	}
	return s
}

// favourite is the setting that is being confirmed, or has been.
func (s standing) favourite() (cell int, found bool) {
	at := slices.IndexFunc(s.order, func(cell int) bool { return s.confirmed[cell] > 0 && !s.out[cell] })
	if at < 0 {
		return 0, false
	}
	return s.order[at], true
}

// winner is the setting that has passed all its fresh repeats, or the starting point if that
// passed as many, and did better in them.
func (s search) winner(history []trial) (cell int, found bool) {
	st := standingOf(history)
	cell, found = st.favourite()
	if !found || st.confirmed[cell] < s.repeats {
		return 0, false
	}
	var saved float64
	for _, t := range history {
		if t.stage == starting {
			saved += t.joules
		} else if t.step == (step{cell, confirming}) {
			saved -= t.joules
		}
	}
	if !st.out[start] && s.owedToStart(history) == 0 && saved < 0 {
		return start, true
	}
	return cell, true
}

// next gives the run to make, unless the search is over.
func (s search) next(history []trial) (next step, more bool) {
	left := s.budget - len(history)
	st := standingOf(history)
	if len(history) == 0 || left <= 0 {
		return step{start, starting}, left > 0
	}
	if cell, found := st.favourite(); found {
		if st.confirmed[cell] < s.repeats {
			return step{cell, confirming}, true
		}
		return step{start, starting}, cell != start && s.owedToStart(history) > 0
	}
	if left < s.repeats {
		return step{}, false
	}
	b := s.believe(history, st)
	spare := left - s.repeats - s.owedToStart(history)
	if b.best < 0 {
		spare = left - s.repeats
	}
	if cell, worth := b.mostPromising(); spare > 0 && worth {
		return step{cell, searching}, true
	}
	if left < 2*s.repeats { // there may be no room for a second try
		const noAnswer = 0.3
		b.best = b.cheapest(noAnswer)
	}
	return step{b.best, confirming}, b.best >= 0
}

// owedToStart is how many more runs the starting point needs for the saving's interval.
func (s search) owedToStart(history []trial) int {
	owed := s.repeats
	for _, t := range history {
		if t.stage == starting {
			owed--
			if t.joules == 0 {
				return 0
			}
		}
	}
	return owed
}

// likelyRuns is one of each setting, and the repeats of the winner and the starting point. The
// budget of a small sweep is far more, to leave room for favourites that fail.
func (s search) likelyRuns() int { return min(s.budget, s.size-1+2*s.repeats) }

// defaultBudget is a quarter of one run of every setting, but enough for a small sweep to be
// searched at all, and no more than a search has use for.
func defaultBudget(settings, repeats int) int {
	const fewest, most = 16, 100
	return min(max(settings/4, fewest+3*repeats), most+3*repeats)
}
