package page

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// addExperiment gives a study an experiment with one complete run.
func (s *Study) addExperiment(model string, batch, joules float64) {
	name := fmt.Sprint(model, "-", batch)
	s.Experiments = append(s.Experiments, aggregate.Experiment{
		ID: name, Name: name, Varies: map[string]any{"model": model, "batch": batch}, Summary: aggregate.Summary{Runs: 1, JPerOutputToken: about(joules)},
	})
	s.Runs = append(s.Runs, aggregate.StudyRun{Experiment: name, Status: journal.Complete})
	res := &result.Result{Energy: figures.Energy{JPerOutputToken: about(joules)}, Requests: result.Requests{Sent: 10, OK: 10, InWindow: 10, InputTokens: new(1050), OutputTokens: new(int(10 * batch))}}
	res.Setup.Model, res.Setup.Engine, res.Setup.EngineVersion, res.Setup.Dataset = model, "vllm", "0.10", "qa.jsonl"
	s.Results = append(s.Results, res)
	var config Config
	config.Traffic.Concurrency = int(batch)
	s.Configs = append(s.Configs, config)
}

// unbalanced has a batch of 16 only on the small model, so a mean would give it that model's saving too.
func unbalanced() Study {
	s := Study{Study: &aggregate.Study{Design: &aggregate.Design{}}}
	s.Compare = func(_ string, a, b []*result.Result) aggregate.Change {
		percent := 100 * (b[0].Energy.JPerOutputToken.Estimate.Value/a[0].Energy.JPerOutputToken.Estimate.Value - 1)
		return aggregate.Change{Change: about(percent).Times(0.01)}
	}
	s.addExperiment("large", 2, 100)
	s.addExperiment("small", 16, 9)
	s.addExperiment("small", 2, 10)
	s.addExperiment("tiny", 64, 4)
	s.addExperiment("tiny", 128, 3)
	s.addExperiment("vast", 256, 900)
	return s
}

func tableNamed(t *testing.T, a *Article, title string) *table {
	t.Helper()
	for _, s := range a.Sections {
		for _, b := range s.Blocks {
			if len(b.Tables) > 0 && b.Tables[0].Title == title {
				return b.Tables[0]
			}
		}
	}
	t.Fatalf("there is no table %q", title)
	return nil
}

func TestEffectsAreThoseOfThePairsThatWereMeasured(t *testing.T) {
	rows := tableNamed(t, unbalanced().Article(), "Change in each pair").Markdown()
	got := strings.Join(rows[1:len(rows)-1], "\n")
	const want = `| batch | 2 | 16 | -10.0 (-11.0 to -9.0) | small-2 | small-16 |  |
| batch | 64 | 128 | -25.0 (-26.0 to -24.0) | tiny-64 | tiny-128 |  |
| model | large | small | -90.0 (-91.0 to -89.0) | large-2 | small-2 |  |`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAPairIsOnTheSameCardsWhereAnExperimentMetSeveral(t *testing.T) {
	on := func(hardware string, batch float64, split bool) entry {
		return entry{varies: map[string]any{"batch": batch}, split: split, Summary: aggregate.Summary{Hardware: hardware}}
	}
	g := group{entries: []entry{on("H100", 2, true), on("2 × H100", 2, true), on("H100", 4, false)}}
	pairs := g.sweep("batch").pairs()
	if len(pairs) != 1 || pairs[0].a != &g.entries[0] {
		t.Errorf("got %v", pairs)
	}
}

func TestAStudysMethodsNameItsModelsDataLengthsAndLoad(t *testing.T) {
	got := unbalanced().methods()
	const want = "The model was large, small, tiny or vast. The engine was vllm 0.10. The prompts were from qa.jsonl. " +
		"The mean request had 105 input tokens and from 2 to 256 output tokens. A run counted 10 requests, with at most 2, 16, 64, 128 or 256 in flight."
	if !strings.Contains(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestEachRowOfALongRankingLeadsToItsOwnRun(t *testing.T) {
	s := unbalanced()
	for batch := range 60 {
		s.addExperiment("many", float64(batch+1), 5)
	}
	opened := 0
	s.Open = func(place, _ int) Run {
		opened++
		return s.run(place)
	}
	a, again := s.Article(), s.Article()
	testbench.Must(t, Write(new(strings.Builder), a, again))
	anchors := map[string]bool{}
	for _, row := range append(tableNamed(t, a, "Experiments").Rows, tableNamed(t, again, "Experiments").Rows...) {
		anchors[row[1].Link.ID] = true
		if !strings.HasPrefix(row[1].Link.Title, row[1].Text+", run ") {
			t.Errorf("%s leads to %s", row[1].Text, row[1].Link.Title)
		}
	}
	if len(anchors) != 2*66 || opened != chartRoom {
		t.Errorf("there are %d anchors, and %d runs have charts", len(anchors), opened)
	}
}

func TestALengthIsNamedOnlyIfEveryReplyWasAskedForIt(t *testing.T) {
	for _, c := range []struct {
		name                string
		asked, spread, want int
	}{
		{"one length", 640, 0, 64},
		{"a file's own lengths", 900, 0, 0},
		{"drawn lengths", 640, 5, 0},
	} {
		r := Run{Result: &result.Result{Requests: result.Requests{InWindow: 10, AskedOutputTokens: &c.asked}}}
		r.Config.Workload.OutputTokens.Mean = 64
		r.Config.Workload.OutputTokens.Stddev = c.spread
		if r.replyLimit() != c.want {
			t.Errorf("%s: got %d", c.name, r.replyLimit())
		}
	}
}
