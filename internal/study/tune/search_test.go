package tune

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// measure is a run of a setting, with the same relative noise on its energy and its latencies.
func (g grid) measure(s step, noise float64, random *rand.Rand) trial {
	c, t := g.cells[s.cell], trial{step: s}
	if c.fails {
		return t
	}
	t.joules = c.joules * math.Exp(noise*random.NormFloat64())
	for k, limit := range g.limits {
		t.strain = append(t.strain, c.latency[k]*math.Exp(noise*random.NormFloat64())/limit)
	}
	return t
}

func (g grid) search() search {
	var settings []map[string]any
	for _, c := range g.cells {
		settings = append(settings, c.varies)
	}
	return search{newSpace(settings), 3, defaultBudget(len(settings), 3)}
}

func (g grid) play(s search, noise float64, seed uint64) (history []trial) {
	random := rand.New(rand.NewPCG(seed, 1))
	for next, more := s.next(nil); more; next, more = s.next(history) {
		history = append(history, g.measure(next, noise, random))
	}
	return history
}

// exhaustive is what a whole study of three cycles would choose.
func (g grid) exhaustive(noise float64, seed uint64) (best int, found bool) {
	random, least := rand.New(rand.NewPCG(seed, 2)), math.Inf(1)
	for cell := range g.cells {
		var runs []trial
		for range 3 {
			runs = append(runs, g.measure(step{cell: cell}, noise, random))
		}
		joules := meanJoules(runs, step{cell: cell})
		if standingOf(runs).keeps(cell) && joules < least {
			best, least, found = cell, joules, true
		}
	}
	return best, found
}

// A score counts choices against the truth without noise.
type score struct {
	all, good, broke, none int
	over                   float64 // the most by which a limit was broken
}

func (s *score) add(g grid, cell int, found bool) {
	switch s.all++; {
	case !found:
		s.none++
	case !g.meets(cell):
		s.broke++
		for k, limit := range g.limits {
			s.over = max(s.over, g.cells[cell].latency[k]/limit-1)
		}
	case g.cells[cell].joules <= 1.03*g.cells[g.best()].joules:
		s.good++
	}
}

func (s score) String() string {
	return fmt.Sprintf("%5.1f %% within 3 %%, %d broke the SLO (by up to %.1f %%), %d had no answer", 100*float64(s.good)/float64(s.all), s.broke, 100*s.over, s.none)
}

// contest tunes each family on some seeds, beside a whole study of the same grid.
func contest(t testing.TB, all []family, firstSeed, seeds uint64, noise float64) (tuned score) {
	var whole score
	matched := 0 // answers that truly meet the SLO, and are within 3 % of the whole study's
	for _, f := range all {
		var own score
		runs, size := 0, 0
		for seed := firstSeed; seed < firstSeed+seeds; seed++ {
			g := f.draw(seed)
			s := g.search()
			history := g.play(s, noise, seed)
			cell, found := s.winner(history)
			if runs, size = runs+len(history), len(g.cells); size < 100 || 4*len(history) > size {
				t.Fatalf("%s, seed %d: %d runs for %d settings", f.name, seed, len(history), size)
			}
			if found && !standingOf(history).keeps(cell) {
				t.Fatalf("%s, seed %d: the winner would fall short in a study's ranking", f.name, seed)
			}
			own.add(g, cell, found)
			tuned.add(g, cell, found)
			rival, rivalFound := g.exhaustive(noise, seed)
			if whole.add(g, rival, rivalFound); found && g.meets(cell) && (!rivalFound || g.cells[cell].joules <= 1.03*g.cells[rival].joules) {
				matched++
			}
		}
		fmt.Fprintf(t.Output(), "  %-24s %d settings, %4.1f runs: %v\n", f.name, size, float64(runs)/float64(seeds), own)
	}
	fmt.Fprintf(t.Output(), "Noise of %g %%. Tuned: %v. A whole study: %v. Tuned within 3 %% of that study's choice: %.1f %%\n", 100*noise, tuned, whole, 100*float64(matched)/float64(tuned.all))
	return tuned
}

// The aim is 9 in 10. Under noise no number of runs can tell a setting just over its limit from one
// just under, so a winner may be over it, but seldom, and by less than the noise.
func TestSimulatedGrids(t *testing.T) {
	testbench.Costly(t)
	for _, bar := range []struct {
		noise          float64
		seeds          uint64
		percent, broke int // broke is in every 70
	}{{0, 6, 90, 0}, {0.02, 60, 90, 1}} {
		t.Run(fmt.Sprint(bar.noise), func(t *testing.T) {
			t.Parallel()
			if bar.noise > 0 && !testbench.Thorough() {
				t.Skip("it takes a thousand searches to tell 92 % from 90, and so needs WATTMARK_TEST_ALL=1")
			}
			got := contest(t, slices.Concat(developedFamilies(), unseenFamilies()), 500, bar.seeds, bar.noise)
			if 100*got.good < bar.percent*got.all {
				t.Errorf("%d of %d are within 3 %% of the best; want %d %%", got.good, got.all, bar.percent)
			}
			if 70*got.broke > bar.broke*got.all {
				t.Errorf("%d of %d broke the SLO; want at most %d in 70", got.broke, got.all, bar.broke)
			}
			if got.over > bar.noise {
				t.Errorf("one broke the SLO by %.1f %%, which is more than the noise", 100*got.over)
			}
		})
	}
}

func BenchmarkSimulatedGrids(b *testing.B) {
	for _, noise := range []float64{0.02, 0} {
		for name, families := range map[string][]family{"developed": developedFamilies(), "unseen": unseenFamilies()} {
			b.Run(fmt.Sprint(name, "-", noise), func(b *testing.B) { contest(b, families, 1000, testbench.Size[uint64](200, 2), noise) })
		}
	}
}

func readData(t *testing.T, name string) [][]string {
	file, err := os.Open(testbench.Data(t, name))
	testbench.Must(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	testbench.Must(t, err)
	return rows
}

// powerSweeps has a grid for each card and model, which starts at the highest limit.
func powerSweeps(t *testing.T) map[string]grid {
	grids := map[string]grid{}
	rows := readData(t, "power-limit-sweeps.csv")
	for _, row := range slices.Backward(rows[1:]) {
		number := func(name string) float64 {
			v, err := strconv.ParseFloat(row[slices.Index(rows[0], name)], 64)
			testbench.Must(t, err)
			return v
		}
		name := row[0] + " " + row[1]
		g := grids[name]
		g.cells = append(g.cells, truth{varies: map[string]any{"watts": number("limit_w")}, joules: number("energy_j") / number("output_tokens")})
		grids[name] = g
	}
	return grids
}

func TestReplayingRealPowerSweeps(t *testing.T) {
	const seeds = 20
	var noisy score
	for name, g := range powerSweeps(t) {
		s := g.search()
		history := g.play(s, 0, 0)
		cell, found := s.winner(history)
		over := g.cells[cell].joules/g.cells[g.best()].joules - 1
		t.Logf("%s: %v of %d limits in %d runs, %.1f %% over the best", name, g.cells[cell].varies, len(g.cells), len(history), 100*over)
		if !found || over > 0.03 {
			t.Errorf("%s is not within 3 %%", name)
		}
		for seed := range uint64(seeds) {
			cell, found := s.winner(g.play(s, 0.02, seed))
			noisy.add(g, cell, found)
		}
	}
	t.Logf("With 2 %% noise added: %v", noisy)
	if 10*noisy.good < 9*noisy.all {
		t.Error("want 9 in 10")
	}
}

// servingSeries reads the curves, with their rows grouped by the first so many columns.
func servingSeries(t *testing.T, columns int, latency string) (grids []grid) {
	rows := readData(t, "serving-points.csv")
	places := map[string]int{}
	for _, row := range rows[1:] {
		number := func(name string) float64 {
			v, err := strconv.ParseFloat(row[slices.Index(rows[0], name)], 64)
			testbench.Must(t, err)
			return v
		}
		key := strings.Join(row[:columns], " ")
		if _, seen := places[key]; !seen {
			places[key], grids = len(grids), append(grids, grid{})
		}
		g := &grids[places[key]]
		g.cells = append(g.cells, truth{
			varies: map[string]any{"gpu": row[2], "gpus": number("num_gpus"), "seqs": number("max_num_seqs")},
			joules: number("energy_per_token_joules"), latency: []float64{number(latency)},
		})
	}
	return grids
}

// Every bound that admits another set of points is tried: one between each two latencies of a
// series, one above them all, and one below.
func TestReplayingRealCurves(t *testing.T) {
	for _, c := range []struct {
		name, latency string
		columns       int
	}{{"series, median", "median_itl_ms", 4}, {"series, p99", "p99_itl_ms", 4}, {"all of a model's hardware, median", "median_itl_ms", 2}} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var cases, right, runs, points int
			grids := servingSeries(t, c.columns, c.latency)
			for _, g := range grids {
				var all []float64
				for _, cell := range g.cells {
					all = append(all, cell.latency[0])
				}
				all = slices.Compact(slices.Sorted(slices.Values(all)))
				all = slices.Concat([]float64{all[0] / 2}, all, []float64{2 * all[len(all)-1]})
				s := g.search()
				for i := range len(all) - 1 {
					g.limits = []float64{(all[i] + all[i+1]) / 2}
					history := g.play(s, 0, 0)
					cell, found := s.winner(history)
					if found && !g.meets(cell) {
						t.Fatalf("%v breaks a bound of %g", g.cells[cell], g.limits)
					}
					if i == 0 { // nothing meets it, which is too easy to count
						continue
					}
					if cases, runs, points = cases+1, runs+len(history), points+len(g.cells); found && cell == g.best() {
						right++
					}
				}
			}
			share := 100 * float64(right) / float64(cases)
			t.Logf("%d sweeps and %d bounds: the true best for %.1f %%, in %.1f runs for %.1f points", len(grids), cases, share, float64(runs)/float64(cases), float64(points)/float64(cases))
			if share < 95 {
				t.Error("want at least 95 %")
			}
		})
	}
}

// line is settings in a row, each cheaper and slower than the last.
func line(settings int, limit float64) grid {
	g := grid{limits: []float64{limit}}
	for i := range settings {
		g.cells = append(g.cells, truth{varies: map[string]any{"n": i}, joules: 10 / float64(i+1), latency: []float64{float64(i + 1)}})
	}
	return g
}

func TestAWinnerThatFailsItsRepeatsGivesWay(t *testing.T) {
	g, random := line(8, 5.5), rand.New(rand.NewPCG(1, 1))
	s := g.search()
	var history []trial
	for next, more := s.next(nil); more; next, more = s.next(history) {
		run := g.measure(next, 0, random)
		if next == (step{4, confirming}) && standingOf(history).confirmed[4] == 2 {
			run.strain = []float64{1.06}
		}
		if _, found := s.winner(history); found && next.stage != starting {
			t.Fatalf("%v came after the winner was known", next)
		}
		history = append(history, run)
	}
	st := standingOf(history)
	if cell, found := s.winner(history); !found || cell != 3 || st.confirmed[3] != 3 || st.confirmed[4] != 3 {
		t.Errorf("got %d, %t from %v", cell, found, history)
	}
}

func TestANearMissIsOutweighedByFurtherRuns(t *testing.T) {
	g := line(8, 5.1)
	s := g.search()
	var history []trial
	for next, more := s.next(nil); more; next, more = s.next(history) {
		run := g.measure(next, 0, rand.New(rand.NewPCG(1, 1)))
		if next.cell == 4 && standingOf(history).runs[4] == 0 {
			run.strain = []float64{1.005}
		}
		history = append(history, run)
	}
	cell, _ := s.winner(history)
	if cell != 4 {
		t.Errorf("got %d from %v", cell, history)
	}
}

func TestASettingThatAlwaysJustMissesNeverWins(t *testing.T) {
	g := line(8, 4.99)
	s := g.search()
	cell, _ := s.winner(g.play(s, 0, 1))
	if cell != 3 {
		t.Errorf("got %d", cell)
	}
}

func TestTheStartWinsIfTheFreshRunsFavourIt(t *testing.T) {
	s := line(8, 100).search()
	var history []trial
	for range s.repeats {
		history = append(history, trial{step: step{start, starting}, joules: 1}, trial{step: step{5, confirming}, joules: 1.1})
	}
	if cell, found := s.winner(history); !found || cell != start {
		t.Errorf("got %d, %t", cell, found)
	}
}

func TestThereIsNoWinnerWhereNothingMeetsTheSLOOrRuns(t *testing.T) {
	broken := line(200, 1000)
	for i := range broken.cells {
		broken.cells[i].fails = true
	}
	for _, g := range []grid{line(5, 0.5), line(200, 0.5), broken} {
		s := g.search()
		history := g.play(s, 0.02, 1)
		if _, found := s.winner(history); found || len(history) != min(len(g.cells), s.budget-s.repeats) || len(standingOf(history).order) != len(history) {
			t.Errorf("got %t from %v", found, history)
		}
	}
}
