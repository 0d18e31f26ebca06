package study

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestAResumeKeepsTheCPUsRating(t *testing.T) {
	p := mustPlan(t, "engine: sim\nsweep: {task.max_output_tokens: [8, 16]}")
	p.ResultsDir = t.TempDir()
	take := func(watts float64) error {
		r, release, err := p.take(Options{Resume: true, Complete: func(e *spec.Experiment) { e.Measurement.CPUWatts = watts }})
		if err != nil {
			return err
		}
		defer release()
		return r.Write()
	}
	testbench.Must(t, take(65))
	if err := take(0); err == nil || !strings.Contains(err.Error(), "--cpu-watts was 65 and is now not given") {
		t.Errorf("got %v", err)
	}
	testbench.Must(t, take(65))
}

// taken stores the study of two cells that a run in parent would begin or go on with.
func taken(t *testing.T, parent, order string, cycles int, o Options) (runSet, error) {
	p := mustPlan(t, fmt.Sprintf("engine: sim\nsweep: {task.random_seed: [1, 2]}\nstudy_execution: {experiment_order: %s, n_cycles: %d}", order, cycles))
	p.ResultsDir = parent
	r, release, err := p.take(o)
	if err != nil {
		return r, err
	}
	defer release()
	return r, r.Write()
}

func TestAResumeMayAddCycles(t *testing.T) {
	for _, order := range []string{spec.Shuffle, spec.Interleave, spec.Reverse, spec.LatinSquare, spec.Sequential} {
		parent := t.TempDir()
		first, err := taken(t, parent, order, 2, Options{})
		testbench.Must(t, err)
		grown, err := taken(t, parent, order, 5, Options{Resume: true})
		if order == spec.Sequential {
			if err == nil || !strings.Contains(err.Error(), "other than sequential") {
				t.Errorf("got %v", err)
			}
			continue
		}
		testbench.Must(t, err)
		whole, err := taken(t, t.TempDir(), order, 5, Options{})
		testbench.Must(t, err)
		if grown.Dir != first.Dir || grown.Design.Cycles != 5 || len(grown.results) != 10 || !slices.Equal(grown.Runs, whole.Runs) {
			t.Errorf("%s: got %+v", order, grown.Study)
		}
		if _, err := taken(t, parent, order, 2, Options{Resume: true}); err == nil || !strings.Contains(err.Error(), "n_cycles was 5 and is now 2") {
			t.Errorf("%s: got %v", order, err)
		}
	}
}

func TestAResumePrefersItsOwnDesignToAShorterStudy(t *testing.T) {
	parent := t.TempDir()
	own, err := taken(t, parent, spec.Shuffle, 5, Options{})
	testbench.Must(t, err)
	_, err = taken(t, parent, spec.Shuffle, 2, Options{})
	testbench.Must(t, err)
	if r, err := taken(t, parent, spec.Shuffle, 5, Options{Resume: true}); err != nil || r.Dir != own.Dir {
		t.Errorf("got %+v, %v", r.Study, err)
	}
}

func TestANewStudyNamesAnUnfinishedOneOfItsDesign(t *testing.T) {
	for status, named := range map[journal.Status]bool{aggregate.Pending: true, journal.Interrupted: true, journal.Complete: false} {
		parent, said := t.TempDir(), ""
		old, err := taken(t, parent, spec.Shuffle, 1, Options{})
		testbench.Must(t, err)
		old.Status, old.Runs[0].Status, old.Runs[1].Status = status, journal.Complete, status
		testbench.Must(t, old.Write())
		r, err := taken(t, parent, spec.Shuffle, 1, Options{Say: func(line string) { said += line }})
		if testbench.Must(t, err); r.Dir == old.Dir || strings.HasSuffix(said, "--resume-dir "+old.Dir) != named {
			t.Errorf("after a study that is %s, got %q", status, said)
		}
	}
}
