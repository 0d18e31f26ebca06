package loads

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/estimate/source"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func wantNear(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if !(math.Abs(got-want) <= share*want) {
		t.Errorf("%s: got %.6g, want %.6g", what, got, want)
	}
}

func wantNull(t *testing.T, f figures.Figure, reason string) {
	t.Helper()
	if f.Estimate != nil || !strings.Contains(f.Reason, reason) {
		t.Errorf("want null, as %q; got %v, %q", reason, f.Estimate, f.Reason)
	}
}

func poisson(r *rand.Rand, perSecond float64, count int) (arrivals []estimate.Flight) {
	var at float64
	for range count {
		arrivals = append(arrivals, estimate.Flight{StartS: at, Input: 20 + r.Int32N(1000), Output: 10 + r.Int32N(100)})
		at += r.ExpFloat64() / perSecond
	}
	return arrivals
}

func TestAReplayAsWorkedByHand(t *testing.T) {
	// A step takes 1 s, and 1 s more for each request in it. A prompt takes 1 s for 10 tokens.
	s := speed{coefficients: stats.Vector{stepTerm: 1, batchTerm: 1, promptTerm: 0.1}, slots: 2}
	flights := []estimate.Flight{{Input: 10, Output: 4}, {StartS: 4, Input: 20, Output: 1}, {StartS: 4.5, Output: 2}}
	behindS := s.replay(flights)
	for i, want := range [][2]float64{{3, 13}, {6, 6}, {8.5, 10.5}} {
		wantNear(t, fmt.Sprint("first token ", i), flights[i].TTFTS, want[0], 1e-9)
		wantNear(t, fmt.Sprint("latency ", i), flights[i].LatencyS, want[1], 1e-9)
	}
	wantNear(t, "behind", behindS, 5.5, 1e-9)
}

func TestADemandLosesNothing(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 1))
		flights := poisson(r, math.Pow(1000, r.Float64())/10, 1+r.IntN(60))
		var input, output, busy float64
		for i := range flights {
			f := &flights[i]
			f.LatencyS = 3 * r.Float64()
			f.TTFTS = f.LatencyS * float64(r.IntN(3)) / 2
			input += float64(f.Input)
			output += float64(f.Output)
		}
		var changes []change
		for _, f := range flights {
			changes = append(changes, change{f.StartS, 1}, change{f.EndS(), -1})
		}
		l := newLevel(changes)
		for i := 1; i < len(l.atS); i++ {
			busy += min(l.value[i-1], 1) * (l.atS[i] - l.atS[i-1])
		}
		d := demandOf([][]estimate.Flight{flights})
		d.pauseForPrompts(flights, 1e-4)
		total := d.total()
		wantNear(t, "input", total[inputTerm], input, 1e-6)
		wantNear(t, "output", total[outputTerm], output, 1e-3)
		wantNear(t, "busy", total[busyTerm], busy, 1e-6)
	}
}

// A world is a made-up server, whose power is concave in its batch as no sum of the model's terms is.
type world struct {
	speed    speed
	streamed bool
}

func (w world) watts(inFlight float64) float64 {
	return 150 + 30*math.Log(min(inFlight, float64(w.speed.slots)))
}

func (w world) run(arrivals []estimate.Flight) (run *estimate.Run, joules float64) {
	const parts = 20
	flights := Server{speed: w.speed}.Play(arrivals, 1).Replicas[0]
	var changes []change
	for i, f := range flights {
		changes = append(changes, change{f.StartS, 1}, change{f.EndS(), -1})
		if !w.streamed {
			flights[i].TTFTS = 0
		}
	}
	inFlight := newLevel(changes)
	seconds := inFlight.atS[len(changes)-1]
	run = &estimate.Run{IdleW: 50, StepS: seconds / math.Floor(seconds), AboveIdleW: make([]float64, int(seconds)), Requests: flights}
	for i := range parts * len(run.AboveIdleW) {
		n := inFlight.at((float64(i) + 0.5) / parts * run.StepS)
		if n > 0 {
			run.AboveIdleW[i/parts] += w.watts(n) / parts
			joules += w.watts(n) / parts * run.StepS
		}
	}
	return run, joules
}

func profileOf(model string, runs ...*estimate.Run) *estimate.Profile {
	var rows []estimate.Row
	for i := 1; i <= 8; i++ {
		rows = append(rows, estimate.NewRow(estimate.Size{Input: 100, Output: 10 * i}, float64(10*i)))
	}
	setup := estimate.Setup{Basis: estimate.Unstated, Method: estimate.Attributed, Model: model, Concurrency: 1}
	p := estimate.NewProfile(setup, rows)
	for _, run := range runs {
		recording := estimate.NewProfile(setup, rows).Recordings[0]
		recording.Run = run
		p.Recordings = append(p.Recordings, recording)
	}
	return p
}

func (w world) profile(r *rand.Rand, rates ...float64) *estimate.Profile {
	var runs []*estimate.Run
	for _, rate := range rates {
		run, _ := w.run(poisson(r, rate, 150))
		runs = append(runs, run)
	}
	return profileOf("", runs...)
}

func someWorld(r *rand.Rand) world {
	coefficients := stats.Vector{stepTerm: 0.01 + 0.01*r.Float64(), batchTerm: 3e-4 * r.Float64(), promptTerm: 4e-5 * r.Float64(), contextTerm: 2e-7 * r.Float64()}
	return world{speed{coefficients: coefficients, slots: []int{4, 16, unlimited}[r.IntN(3)]}, r.IntN(2) == 0}
}

func TestRunsAtTwoRatesPredictOneBetween(t *testing.T) {
	for seed := range testbench.Cases(t, 40) {
		r := rand.New(rand.NewPCG(seed, 2))
		w := someWorld(r)
		model, err := Learn(w.profile(r, 1, 20))
		testbench.Must(t, err)
		arrivals := poisson(r, 3, 300)
		truth, joules := w.run(arrivals)
		f := model.Predict(arrivals, 1)
		what := fmt.Sprintf("seed %d, %+v", seed, w)
		if f.AboveIdleJ.Estimate == nil {
			t.Fatalf("%s: %s", what, f.AboveIdleJ.Reason)
		}
		wantNear(t, what+": energy", f.AboveIdleJ.Estimate.Value, joules, 0.08)
		wantNear(t, what+": latency", f.LatencyMS.Request.Avg.Estimate.Value, latencyOf([][]estimate.Flight{truth.Requests}).Request.Avg.Estimate.Value, 0.08)
		if !w.streamed {
			wantNull(t, f.LatencyMS.TTFT.P99, "add one that was streamed")
		}
	}
}

func TestIntervalsWidenAwayFromTheRunsUntilThereIsNoFigure(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	w := world{speed{coefficients: stats.Vector{stepTerm: 0.02, batchTerm: 1e-5}, slots: unlimited}, true}
	model, err := Learn(w.profile(r, 2, 6))
	testbench.Must(t, err)
	var before float64
	for _, rate := range []float64{6, 20, 100} {
		run, _ := w.run(poisson(r, rate, 1000))
		f := model.AsItRan(run.Requests)
		width := f.AboveIdleJ.Estimate.High / f.AboveIdleJ.Estimate.Low
		if width <= before {
			t.Errorf("at %g a second the interval spans %.2f times, and nearer %.2f", rate, width, before)
		}
		before = width
		if f.Warnings.Has(runcode.OtherLoad) != (rate > 6) {
			t.Errorf("at %g a second, got %v", rate, f.Warnings)
		}
	}
	wantNull(t, model.Predict([]estimate.Flight{{Input: 100_000, Output: 50}}, 1).AboveIdleJ, "--max-input-tokens")
	crowd := slices.Repeat([]estimate.Flight{{LatencyS: 5, Input: 500, Output: 200}}, 5000)
	wantNull(t, model.AsItRan(crowd).AboveIdleJ, "too unlike")
	wantNull(t, model.AsItRan(slices.Repeat([]estimate.Flight{{LatencyS: 0.1, Output: 200}}, 5)).AboveIdleJ, "of another server")
}

func ask(t *testing.T, p *estimate.Profile, text string, asking Asking) (*Answer, error) {
	path := filepath.Join(t.TempDir(), "trace.csv")
	testbench.Must(t, os.WriteFile(path, []byte(text), 0o600))
	trace, err := source.OpenTrace(path, 0)
	testbench.Must(t, err)
	defer trace.Close()
	return Trace(t.Context(), estimatorOf(t, p), trace, asking)
}

func estimatorOf(t *testing.T, p *estimate.Profile) *estimate.Estimator {
	var b estimate.Book
	testbench.Must(t, b.Add("p", p, false))
	e, err := b.Estimator("p")
	testbench.Must(t, err)
	return e
}

func TestRowsAloneAreSummedOnlyAtTheirOwnLoad(t *testing.T) {
	const timed = "start_s,end_s,input_tokens,output_tokens\n0,1,100,50\n"
	const arrivals = "start_s,input_tokens,output_tokens\n0,100,50\n0.1,100,30\n"
	for _, c := range []struct {
		text   string
		asking Asking
		summed bool
	}{
		{"input_tokens,output_tokens\n100,50\n100,30\n", Asking{}, true},
		{timed + "2,3,100,30\n", Asking{}, true},
		{timed + "0,1,100,30\n", Asking{}, false},
		{arrivals, Asking{}, false},
		{arrivals, Asking{Sum: true}, true},
		{arrivals, Asking{AnySetup: true}, true},
	} {
		a, err := ask(t, profileOf(""), c.text, c.asking)
		testbench.Must(t, err)
		if c.summed {
			wantNear(t, c.text, a.EnergyJ.Estimate.Value, 80, 1e-6)
		} else {
			wantNull(t, a.EnergyJ, "estimate --concurrency 1")
		}
	}
}

func TestATaskAtAConcurrencyThatHasNoRowsIsPredicted(t *testing.T) {
	w := world{speed{coefficients: stats.Vector{stepTerm: 0.02, batchTerm: 1e-4}, slots: unlimited}, true}
	e := estimatorOf(t, w.profile(rand.New(rand.NewPCG(1, 4)), 1, 8, 30))
	a, err := Task(e, estimate.Size{Input: 500, Output: 50}, 10)
	testbench.Must(t, err)
	wantNear(t, "one of ten", a.EnergyJ.Estimate.Value, w.watts(10)*50*0.021/10, 0.05)
}

func TestATraceOfSeveralModelsIsNotSummedAsOne(t *testing.T) {
	const one = "model,input_tokens,output_tokens\nllama,100,50\nLlama:latest,100,50\n"
	for _, c := range []struct {
		model    string
		anySetup bool
		tasks    int
		says     string
	}{{"llama", false, 3, "leaves out"}, {"qwen:latest", false, 2, "(2 of 4)"}, {"llama", true, 4, "includes"}, {"", false, 4, "several models"}} {
		a, err := ask(t, profileOf(c.model), one+"qwen,100,50\n,100,50\n", Asking{AnySetup: c.anySetup})
		testbench.Must(t, err)
		if a.Tasks != c.tasks {
			t.Errorf("%+v: got %d tasks", c, a.Tasks)
		}
		if !strings.Contains(a.Warnings[len(a.Warnings)-1].Message, c.says) {
			t.Errorf("%+v: got %v", c, a.Warnings)
		}
	}
	for _, model := range []string{"llama", ""} {
		a, err := ask(t, profileOf(model), one, Asking{})
		testbench.Must(t, err)
		if a.Warnings.Has(runcode.OtherModels) {
			t.Errorf("one model, on a profile of %q: got %v", model, a.Warnings)
		}
	}
	_, err := ask(t, profileOf("llama:70b"), one, Asking{})
	if !errors.Is(err, estimate.ErrSetup) {
		t.Errorf("with no task of the profile's model, got %v", err)
	}
}

func TestTheOrderOfATracesRowsDoesNotMatter(t *testing.T) {
	const header = "start_s,input_tokens,output_tokens\n"
	r := rand.New(rand.NewPCG(1, 5))
	p := world{speed{coefficients: stats.Vector{stepTerm: 0.02, promptTerm: 4e-5}, slots: 4}, true}.profile(r, 1, 20)
	var rows []string
	for _, f := range poisson(r, 3, 100) { // in whole seconds, so that many come together
		rows = append(rows, fmt.Sprintf("%.0f,%d,%d\n", f.StartS, f.Input, f.Output))
	}
	want, err := ask(t, p, header+strings.Join(rows, ""), Asking{})
	testbench.Must(t, err)
	for range 5 {
		r.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		got, err := ask(t, p, header+strings.Join(rows, ""), Asking{})
		testbench.Must(t, err)
		wantNear(t, "energy", got.EnergyJ.Estimate.Value, want.EnergyJ.Estimate.Value, 1e-9)
		wantNear(t, "first token", got.LatencyMS.TTFT.Avg.Estimate.Value, want.LatencyMS.TTFT.Avg.Estimate.Value, 1e-9)
	}
}
