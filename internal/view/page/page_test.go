package page

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/result/sketch"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func about(v float64) figures.Figure {
	return figures.Known(energy.Estimate{Value: v, Low: v - 1, High: v + 1})
}

func experiment(joules, ms float64, varies map[string]any) entry {
	return entry{varies: varies, Summary: aggregate.Summary{JPerOutputToken: about(joules), LatencyP50MS: about(ms)}}
}

func TestTheFrontHoldsThoseThatNoneBeats(t *testing.T) {
	g := group{entries: []entry{
		experiment(10, 90, nil), experiment(10, 100, nil), experiment(30, 20, nil), experiment(20, 20, nil), experiment(20, 20, nil), experiment(25, 50, nil),
		{Summary: aggregate.Summary{LatencyP50MS: about(2)}},
	}}
	if got := fmt.Sprint(g.front()); got != "[3 4 0]" {
		t.Errorf("got %s", got)
	}
}

func TestATableIsSavedWithItsIntervalsBasisAndReasons(t *testing.T) {
	table := &table{Title: "T", Basis: "GPU, measured", Columns: []column{words("Name"), figureColumn("Energy", "J")}}
	table.add(textCell("=a|b\n*c*"), figureCell(about(1234.5678)))
	table.add(textCell("-1"), figureCell(figures.Null("it <broke>")))
	lines, err := table.CSV()
	testbench.Must(t, err)
	if got, want := strings.Join(lines, "\n"), `Name,Energy (J),Energy (J) low,Energy (J) high,Basis,Why unknown
'=a|b *c*,1234.5678,1233.5678,1235.5678,"GPU, measured",
'-1,,,,"GPU, measured",it <broke>
`; got != want {
		t.Errorf("got %s", got)
	}
	if got, want := strings.Join(table.Markdown(), "\n"), `**T** (GPU, measured)

| Name | Energy (J) |
| --- | --: |
| =a\|b \*c\* | 1,235 (1,233 to 1,236) |
| -1 | unknown (1) |

95 % intervals are in brackets.

(1) Unknown: it \<broke\>.
`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestTheMethodsOfAMeasuredRun(t *testing.T) {
	card := figures.Device{
		Name: "H100", Kind: sensor.GPU, Sensor: "nvml", Basis: sensor.Measured, Method: energy.Counter,
		UpdatePeriodMS: new(100.0), SensorAccuracy: sensor.Accuracy{Percent: new(5.0)}, TotalJ: about(3000),
	}
	hardware := result.Hardware{Driver: new("550.1"), PowerLimitW: new(700.0)}
	r := Run{
		Result: &result.Result{
			MethodVersion: 3, Status: journal.Complete, Window: result.Window{Seconds: new(10.0), Method: journal.Total},
			Setup: result.Setup{
				Setup:    journal.Setup{Wattmark: "v1.0.0", Command: "run", Model: "gpt2", ModelCommit: "607a30d783dfa663caf3", Engine: "vllm", EngineVersion: "0.10", ServingMode: "server", Interface: "http"},
				Hardware: []result.Hardware{hardware, hardware},
			},
			Energy:   figures.Energy{Basis: &card.Basis, Devices: []figures.Device{card, card}, TotalJ: about(6000), IdleW: about(150), JPerOutputToken: about(12)},
			Requests: result.Requests{Sent: 5, OK: 5, InWindow: 4.5, OutputTokens: new(500), TokenSource: new("usage")},
		},
		Sketch: &sketch.Sketch{Run: journal.Run{Window: &journal.Window{Cut: true}, Baseline: &journal.Span{To: 30 * time.Second}}},
		Config: Config{
			Launch:   spec.Launch{Params: map[string]any{"max_num_seqs": 8.0}},
			Traffic:  spec.Traffic{Rate: 0.5},
			Workload: spec.Workload{InputFile: "qa.jsonl", Order: "shuffled", MaxInputTokens: 256, OutputTokens: workload.Length{Mean: 128}},
		},
	}
	r.Setup.Software = map[string]string{"python": "3.13.1", "kernel": "6.8"}
	r.Setup.Sampling = map[string]float64{"temperature": 0.7, "top_p": 0.9}
	if got, want := r.methods(), "The figures were made with wattmark (version v1.0.0, method 3). The model was gpt2 (commit 607a30d783df), and the engine vllm 0.10 (server mode, over HTTP). It ran on Python 3.13.1 and kernel 6.8. "+
		"The prompts were from qa.jsonl (shuffled with seed 0). Prompts were limited to 256 tokens. A reply was asked to have at most 128 tokens. "+
		"Sampling was at temperature 0.7 and top_p 0.9. The engine's batch size was 8. The mean request had 111 output tokens. "+
		"The run counted 5 requests, offered at a mean rate of 0.5 a second; 5 succeeded. Those had 500 output tokens, counted by the server; a request that straddles the window counts by its share. "+
		"The measured window lasted 10.0 s, cut out of continuing traffic. The energy of 2 × H100 (driver 550.1, power limit 700 W) was measured from its energy counter, read through NVML, "+
		"with a new value about every 100 ms. No other device is counted. Idle power was 150 W (95 % interval 149 to 151), over a baseline of 30.0 s. Idle power included, the measured energy in "+
		"the window was 6,000 J (95 % interval 5,999 to 6,001), or 12.0 J per output token (95 % interval 11.0 to 13.0). The intervals cover what one run could not resolve (the window's edges, "+
		"gaps and noise), and leave out the sensor's calibration error (taken as 5 %) and the spread between runs."; got != want {
		t.Errorf("got %s", got)
	}

	r.SLO = &result.SLO{Percentile: 0.999, TTFT: &result.Verdict{LimitMS: 500}, TPOT: &result.Verdict{LimitMS: 50}}
	if got := r.methods(); !strings.Contains(got, "The SLO was 500 ms to the first token and 50 ms between tokens at p99.9.") {
		t.Errorf("with an SLO, got %s", got)
	}

	r.Setup.Prompts = journal.Tagged
	if got := r.methods(); !strings.Contains(got, "Each prompt was sent behind a line of three common words") {
		t.Errorf("with tags, got %s", got)
	}
	r.Config.Quality.KeepReplies = true
	if got := r.methods(); !strings.Contains(got, "A prompt that came again was sent behind") {
		t.Errorf("with kept replies, got %s", got)
	}
	r.Sketch.Run.Idle = []journal.Idle{{}}
	if got := r.methods(); !strings.Contains(got, "as taken in an earlier run") || strings.Contains(got, "over a baseline") {
		t.Errorf("with a cached baseline, got %s", got)
	}
	r.Setup.Command, r.Requests.Failed, r.Requests.CutOff = "proxy", 2, 2
	if got := r.methods(); strings.Contains(got, "earlier run") || !strings.Contains(got, "Idle power and requests that were cut off included") {
		t.Errorf("of a proxy that was killed, got %s", got)
	}
	r.Energy.Devices[1].TotalJ, r.Energy.TotalJ = figures.Null("lost"), figures.Null("a card was lost")
	if got := r.methods(); !strings.Contains(got, "gave no energy figure. The energy is not known: a card was lost.") || strings.Contains(got, " J") {
		t.Errorf("with a card lost, got %s", got)
	}
}

func TestASearchLeadsWithItsWinnerAndNotWithTheLowest(t *testing.T) {
	lowest := aggregate.Summary{Runs: 1, Rank: new(1), JPerOutputToken: about(5), SLOMet: new(false)}
	s := Study{
		Study: &aggregate.Study{
			Status: journal.Complete, Design: &aggregate.Design{Cycles: 3, Order: "search"},
			Experiments: []aggregate.Experiment{{ID: "a", Name: "too slow", Summary: lowest}, {ID: "b", Name: "fit"}},
			Runs:        []aggregate.StudyRun{{Experiment: "a"}},
		},
		Tuning: &aggregate.Tuning{
			Start:    aggregate.Choice{Experiment: "c", Name: "first"},
			Winner:   &aggregate.Choice{Experiment: "b", Name: "fit", Runs: 3, JPerOutputToken: about(12)},
			Saving:   figures.Known(energy.Estimate{Value: 0.25, Low: 0.125, High: 0.5}),
			Warnings: notice.List{{Code: "runs_used_up"}},
		},
	}
	a := s.Article()
	if len(a.Cards) != 3 || a.Cards[0].Words != "fit" || a.Cards[1].Value != "12.0" || a.Cards[2].Value != "25.0" || a.Cards[2].Under != "95 % interval 12.5 to 50.0 %" {
		t.Errorf("got %+v", a.Cards)
	}
	for _, want := range []string{"tried 1 of 2 settings", "recommends fit, at 12.0 J", "runs_used_up"} {
		if !strings.Contains(a.Methods, want) || strings.Contains(a.Methods, "cycles planned") {
			t.Errorf("want %q; got %s", want, a.Methods)
		}
	}
	s.Tuning = &aggregate.Tuning{Saving: figures.Null("none meets the SLO")}
	if a = s.Article(); a.Cards != nil || fmt.Sprint(a.Alerts) != "[No recommendation: none meets the SLO.]" {
		t.Errorf("got %+v, %q", a.Cards, a.Alerts)
	}
}
