package tune

import (
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/study"
)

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
	// unsound says that it fell short in something other than its latency, or did other work.
	unsound bool
	// strain is as study.Strains has it.
	strain []float64
}

// worst is its highest strain, or 0 without an SLO.
func (t trial) worst() float64 { return slices.Max(append([]float64{0}, t.strain...)) }

// met reports whether the run, taken alone, would do.
func (t trial) met() bool { return !t.rulesOut() && t.worst() <= 1 }

// rulesOut reports whether no other runs could make up for it.
func (t trial) rulesOut() bool { return t.joules == 0 || t.unsound || t.worst() > study.NearMiss }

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
	// out has those that a run has ruled out.
	out map[int]bool
	// strains has each setting's, by limit and then by run.
	strains map[int]map[int][]float64
	// favourites is those that have had fresh runs, from the latest back.
	favourites []int
}

func standingOf(history []trial) standing {
	s := standing{runs: map[int]int{}, confirmed: map[int]int{}, out: map[int]bool{}, strains: map[int]map[int][]float64{}}
	for _, t := range history {
		s.runs[t.cell]++
		if s.runs[t.cell] == 1 {
			s.order = append(s.order, t.cell)
			s.strains[t.cell] = map[int][]float64{}
		}
		if t.stage == confirming {
			s.confirmed[t.cell]++
			s.favourites = slices.DeleteFunc(s.favourites, func(cell int) bool { return cell == t.cell })
			s.favourites = slices.Insert(s.favourites, 0, t.cell)
		}
		s.out[t.cell] = s.out[t.cell] || t.rulesOut()
		for limit, strain := range t.strain {
			s.strains[t.cell][limit] = append(s.strains[t.cell][limit], strain)
		}
	}
	return s
}

// keeps reports whether all of a setting's runs so far would pass in a study's ranking.
func (s standing) keeps(cell int) bool {
	for _, strains := range s.strains[cell] {
		if !study.KeepsLimit(strains) {
			return false
		}
	}
	return !s.out[cell]
}

// passed reports whether a setting has had its fresh runs, and may win.
func (s search) passed(st standing, cell int) bool {
	return st.confirmed[cell] >= s.repeats && st.keeps(cell)
}

// winner is the latest favourite that has passed, or the starting point if that passed as many
// fresh runs, and did better in them.
func (s search) winner(history []trial) (cell int, found bool) {
	st := standingOf(history)
	at := slices.IndexFunc(st.favourites, func(cell int) bool { return s.passed(st, cell) })
	if at < 0 {
		return 0, false
	}
	cell = st.favourites[at]
	startPassed := st.keeps(start) && s.owedToStart(history) == 0
	if startPassed && meanJoules(history, step{start, starting}) < meanJoules(history, step{cell, confirming}) {
		return start, true
	}
	return cell, true
}

func meanJoules(history []trial, of step) float64 {
	var sum, runs float64
	for _, t := range history {
		if t.step == of {
			sum += t.joules
			runs++
		}
	}
	return sum / runs
}

// The chances by which a search judges a setting near its limit. They were chosen on made-up grids.
const (
	// sure is the chance of truly keeping the SLO at which a favourite needs no more runs, and
	// fairlySure that at which it needs none once there is no room left for another.
	sure, fairlySure = 0.95, 0.85
	// Under a chance of passing of safe, runs are kept back to find out, and under hopeless it is given up.
	safe, hopeless = 0.93, 0.25
	// keptBack is how many are, and mostExtra the most runs that a setting gets besides its repeats.
	keptBack, mostExtra = 4, 7
)

// next gives the run to make, unless the search is over. It searches, then gives the favourite
// its fresh runs, and last the starting point.
func (s search) next(history []trial) (next step, more bool) {
	left := s.budget - len(history)
	if len(history) == 0 || left <= 0 {
		return step{start, starting}, left > 0
	}
	st := standingOf(history)
	owed := s.owedToStart(history)
	last := history[len(history)-1]
	if last.stage == starting && len(st.favourites) > 0 {
		return step{start, starting}, owed > 0
	}
	b := s.believe(history, st)
	if last.stage == confirming {
		cell := last.cell
		enough := sure
		if left <= s.repeats {
			enough = fairlySure
		}
		settled := b.keepsChance[cell] >= enough || left <= owed || s.spent(st, cell)
		if s.passed(st, cell) && settled {
			return step{start, starting}, cell != start && owed > 0
		}
		hopeful := !st.out[cell] && b.passes[cell] >= hopeless && !s.spent(st, cell)
		if hopeful && left > s.repeats { // after that, it is weighed against a safer one
			return step{cell, confirming}, true
		}
	}
	favourite, found := s.favourite(b, left)
	spare := left - s.repeats
	if found {
		spare -= owed
	}
	if found && b.passes[favourite] < safe {
		spare -= keptBack
	}
	cell, worth := b.mostPromising()
	if spare > 0 && worth {
		return step{cell, searching}, true
	}
	return step{favourite, confirming}, found
}

// spent reports whether a setting has been run so often that its verdict stands.
func (s search) spent(st standing, cell int) bool { return st.runs[cell] >= s.repeats+mostExtra }

// favourite is the setting to confirm, if the search stopped now.
func (s search) favourite(b belief, left int) (cell int, found bool) {
	// What it costs, in the logarithm of energy, to fail with room for a second try and without,
	// and to be a last resort.
	const setback, noAnswer, lastResort = 0.03, 0.6, 100
	least := math.Inf(1)
	for _, c := range b.order {
		needs := max(1, s.repeats-b.confirmed[c])
		if b.out[c] || needs > left || s.spent(b.standing, c) && !b.keeps(c) {
			continue
		}
		risk := setback
		if left-needs < s.repeats {
			risk = noAnswer
		}
		cost := b.mean[c] + risk*(1-b.passes[c])
		if b.passes[c] < hopeless {
			cost += lastResort
		}
		if cost < least {
			cell, least, found = c, cost, true
		}
	}
	return cell, found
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
