//go:build linux

package e2e

import (
	"fmt"
	"math"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// An energyTool is one of the ways to an energy figure that are compared.
type energyTool struct {
	name string
	// runs is how often it meets each of the lengths of work. A peer that is slow to start has fewer.
	runs [len(workSeconds)]int
	// start sends a load, with the stand-in NVML in env. Once the run is over, said reads its figure.
	start func(b *testing.B, url string, env []string, l closedLoad) (r *run, said func() claim)
}

// A claim is a tool's joules for the work, and their interval if it gives one.
type claim struct {
	joules   float64
	interval []float64
}

var workSeconds = [...]float64{0.35, 5, 60}

// workOf takes the simulator about that long, in rounds of 0.35 s.
func workOf(seconds float64) closedLoad {
	const streams = 4
	return closedLoad{streams: streams, requests: streams * int(math.Round(seconds/0.35)), outputTokens: 48}
}

func energyTools() []energyTool {
	return []energyTool{
		{"`wattmark profile`", [...]int{5, 2, 1}, energyByWattmark},
		{"AIPerf", [...]int{5, 2, 1}, energyByAIPerf},
		{"Zeus", [...]int{5, 2, 1}, energyByZeus},
		{"GuideLLM under `wattmark measure`", [...]int{1, 1, 1}, energyByMeasuredGuideLLM},
	}
}

func claimOf(b *testing.B, f figures.Figure) claim {
	if f.Estimate == nil {
		b.Fatalf("no figure: %s", f.Reason)
	}
	return claim{f.Estimate.Value, []float64{f.Estimate.Low, f.Estimate.High}}
}

// The total needs no idle power, so wattmark is spared the wait for that.
func energyByWattmark(b *testing.B, url string, env []string, l closedLoad) (*run, func() claim) {
	r := profile(b, env, url, "--streaming --sensor nvml --baseline 0 -q "+l.flags())
	return r, func() claim { return claimOf(b, r.result().Energy.TotalJ) }
}

func energyByAIPerf(b *testing.B, url string, env []string, l closedLoad) (*run, func() claim) {
	peer := l.forAIPerf(b, url, "--gpu-telemetry", "pynvml")
	return startPeer(b, peer, env...), func() claim {
		return claim{joules: numbersIn(b, peer, aiperfSummary)("nvidia_total_gpu_energy.avg")}
	}
}

func energyByZeus(b *testing.B, url string, env []string, l closedLoad) (*run, func() claim) {
	script := filepath.Join(testbench.Root(), "e2e", "testdata", "peers", "zeus_window.py")
	command := []string{testbench.Python(b, "WATTMARK_TEST_AIPERF_PYTHON"), "-B", script, url}
	command = append(command, strings.Fields(fmt.Sprintln(l.streams, l.requests, besideInputTokens, l.outputTokens))...)
	r := startPeer(b, testbench.Peer{Command: command}, env...)
	return r, func() claim {
		joules, err := strconv.ParseFloat(strings.TrimSpace(r.stdout.String()), 64)
		testbench.Must(b, err)
		return claim{joules: joules}
	}
}

// GuideLLM has no figure of its own.
func energyByMeasuredGuideLLM(b *testing.B, url string, env []string, l closedLoad) (*run, func() claim) {
	peer := l.forGuideLLM(b, url, "/v1/completions")
	args := []string{"measure", "--json", "-q", "--sensor", "nvml", "--baseline", "0", "--requests", peer.Log, "--"}
	r := start(b, slices.Concat(env, peer.Env), append(args, peer.Command...)...)
	return r, func() claim { return claimOf(b, r.result().Energy.TotalJ) }
}

// An energyTrial is one run of a tool, on a simulator of its own.
type energyTrial struct {
	load closedLoad
	card *sim.Card
	seen *timekeeper
	run  *run
	said func() claim
}

// begin starts a trial. The seed sets when the card's sensor updates, and its noise.
func (tool energyTool) begin(b *testing.B, seconds float64, seed int) *energyTrial {
	options := sim.DefaultOptions()
	options.Seed = uint64(seed)
	simulator := sim.Start(options)
	b.Cleanup(simulator.Close)
	t := &energyTrial{load: workOf(seconds), card: simulator.Card, seen: &timekeeper{server: simulator.Handler()}}
	server := httptest.NewServer(t.seen)
	b.Cleanup(server.Close)
	answer := func(quantity string, _ int) (string, float64) { return nvmlAnswer(t.card, quantity, "") }
	t.run, t.said = tool.start(b, server.URL, testbench.NVML{Cards: 1, Answer: answer}.Start(b), t.load)
	return t
}

// energyErrors is how far off a tool was in some trials.
type energyErrors struct {
	percents     []float64
	claims, held int // of intervals
}

// add waits for a trial. The truth is what the card drew from the first request's coming to the last reply's end.
func (e *energyErrors) add(b *testing.B, t *energyTrial) {
	t.run.wait(0)
	truth := t.card.Energy(t.seen.span(b, t.load))
	said := t.said()
	// Beyond this, a tool has measured something else, or in another unit.
	wantAbove(b, said.joules, truth/5)
	wantBelow(b, said.joules, truth*5)
	e.percents = append(e.percents, 100*(said.joules/truth-1))
	if said.interval != nil {
		e.claims++
		if said.interval[0] <= truth && truth <= said.interval[1] {
			e.held++
		}
	}
}

func (e *energyErrors) String() string {
	all := stats.Summarize(e.percents)
	if all.Count == 1 {
		return fmt.Sprintf("%+.2f", all.Min)
	}
	return fmt.Sprintf("%+.1f to %+.1f", all.Min, all.Max)
}

// BenchmarkSideBySideEnergy prints the manual's table. It holds no tool to a target.
func BenchmarkSideBySideEnergy(b *testing.B) {
	for b.Loop() {
		tools := energyTools()
		errs := make([][len(workSeconds)]energyErrors, len(tools))
		longest := testbench.Size(len(workSeconds)-1, 0)
		for length := range longest {
			for i, tool := range tools {
				for seed := range tool.runs[length] {
					errs[i][length].add(b, tool.begin(b, workSeconds[length], seed))
				}
			}
		}
		// The longest runs mostly wait, so they share their time. But each has the cores to
		// itself while it starts, and so also while it ends.
		var trials []*energyTrial
		for _, tool := range tools {
			t := tool.begin(b, workSeconds[longest], 0)
			trials = append(trials, t)
			if !testing.Short() {
				eventually(b, tool.name+"'s first request", t.seen.hasBegun)
			}
		}
		for i, t := range trials {
			errs[i][longest].add(b, t)
		}
		printEnergyTable(tools, errs, longest+1)
	}
}

func printEnergyTable(tools []energyTool, errs [][len(workSeconds)]energyErrors, lengths int) {
	head := []string{"Tool"}
	for _, seconds := range workSeconds[:lengths] {
		head = append(head, fmt.Sprintf("Error in %g s, %%", seconds))
	}
	rows := [][]string{append(head, "Intervals that held")}
	for i, tool := range tools {
		row := []string{tool.name}
		claims, held := 0, 0
		for _, e := range errs[i][:lengths] {
			row = append(row, e.String())
			claims += e.claims
			held += e.held
		}
		intervals := "It gives none"
		if claims > 0 {
			intervals = fmt.Sprintf("%d of %d", held, claims)
		}
		rows = append(rows, append(row, intervals))
	}
	printTable(rows)
}
