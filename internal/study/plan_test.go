package study

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func noVariables(string) string { return "" }

func planFile(path string) (*Plan, error) {
	f, err := llem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return NewPlan(f, noVariables)
}

func planIn(dir, text string) (*Plan, error) {
	path := filepath.Join(dir, "s.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return nil, err
	}
	return planFile(path)
}

func mustPlan(t testing.TB, text string) *Plan {
	t.Helper()
	p, err := planIn(t.TempDir(), text)
	testbench.Must(t, err)
	return p
}

func names(p *Plan) (all []string) {
	for _, e := range p.experiments {
		all = append(all, e.Name)
	}
	return all
}

func TestTheSharedFilesExpandAsTheySay(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testbench.Data(t, "../configs"), "*.yaml"))
	if len(paths) < 3 {
		t.Fatalf("found %v", paths)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		testbench.Must(t, err)
		p, err := planFile(path)
		testbench.Must(t, err)
		v, counts := p.Preview(), map[string]int{}
		for _, e := range v.Experiments {
			counts[e.Engine]++
		}
		counts["experiment"], counts["run"], counts["skipped"] = len(v.Experiments), len(v.Runs), len(v.Skipped)
		expected, _, _ := strings.Cut(string(text), "\n")
		claims := regexp.MustCompile(`(\d+) (experiment|run|skipped)|(transformers|vllm|tensorrt) (\d+)`).FindAllStringSubmatch(expected, -1)
		for _, m := range claims {
			if got := counts[m[2]+m[3]]; strconv.Itoa(got) != m[1]+m[4] {
				t.Errorf("%s: got %d for %q", path, got, m[0])
			}
		}
		if len(claims) == 0 || strings.Contains(expected, "top_p") && !strings.Contains(v.Skipped[0].Reason, "top_p is 1.5") ||
			strings.Contains(expected, "rates 1, 10, 100") && fmt.Sprint(names(p)) != "[vllm rate=1 vllm rate=10 vllm rate=100]" {
			t.Errorf("%s: got %v, %v", path, names(p), v.Skipped)
		}
	}
}

func TestExpansion(t *testing.T) {
	const head = "serving_mode: offline\ntask: {model: m}\n"
	for name, c := range map[string]struct {
		text, want      string
		merged, skipped int
		note            string
	}{
		"a linear range":         {text: "sweep: {vllm.sampling_params.top_p: {min: 0.1, max: 0.4, num: 4}}", want: "vllm top_p=0.1; vllm top_p=0.2; vllm top_p=0.3; vllm top_p=0.4"},
		"a whole one is rounded": {text: "sweep: {task.random_seed: {log: {min: 1, max: 3, num: 5}}}", want: "transformers random_seed=1; transformers random_seed=2; transformers random_seed=3"},
		"as is an engine's size": {text: "sweep: {vllm.engine_params.a: {min: 1, max: 8, num: 3}, vllm.engine_params.b: {min: 0.5, max: 0.5, num: 1}}", want: "vllm a=1; vllm a=5; vllm a=8", note: "one value of vllm.engine_params.b"},
		"an entry implies one":   {text: "sweep: {sglang.engine_params.a: [1]}\nexperiments: [{vllm.engine_params.a: 2}, {task.random_seed: 1}]", want: "sglang a=1; vllm; sglang random_seed=1"},
		"an entry for another":   {text: "engine: vllm\nexperiments: [{sglang.engine_params.a: 2}]", want: "vllm", note: "sglang.engine_params ("},
		"keys that end alike":    {text: "sweep: {offline.warmup.enabled: [false], measurement.baseline.enabled: [true, false]}", want: "transformers measurement.baseline.enabled=true; transformers measurement.baseline.enabled=false", note: "one value of offline.warmup.enabled"},
		"too slow to finish":     {text: "sweep: {task.dataset.n_prompts: [1000]}", want: "transformers", note: "experiment_timeout_seconds"},
		"powers of two within":   {text: "sweep: {vllm.engine_params.a: {pow2: {min: 3, max: 17}}}", want: "vllm a=4; vllm a=8; vllm a=16"},
		"keys imply engines":     {text: "sweep: {vllm.engine_params.a: [1, 2], sglang.engine_params.a: [3]}", want: "vllm a=1; vllm a=2; sglang"},
		"a named engine stands":  {text: "engine: sglang\nsweep: {vllm.engine_params.a: [1, 2]}", want: "sglang", note: "vllm.engine_params.a"},
		"engines as an axis":     {text: "sweep: {engine: [vllm, sglang], vllm.engine_params.a: [1, 2]}", want: "vllm a=1; vllm a=2; sglang"},
		"engines in a group":     {text: "sweep: {g: [{engine: vllm}, {engine: ollama, task.model: n}], vllm.engine_params.a: [1, 2]}", want: "vllm model=m a=1; vllm model=m a=2; ollama model=n"},
		"sections, older names":  {text: "engine: vllm\nsweep: {vllm: {engine: {a: [1, 2]}}}", want: "vllm a=1; vllm a=2"},
		"lists and maps as such": {text: "sweep: {vllm.engine_params.a: [[1, 2], [3]], vllm.engine_params.b: [{c: 1}]}", want: "vllm a=[1,2]; vllm a=[3]", note: "one value of vllm.engine_params.b"},
		"a group named as a key": {text: "sweep: {vllm.engine_params.b: [{}, {vllm.engine_params.b.c: 1}]}", want: "vllm; vllm c=1"},
		"anchors and merges":     {text: "x-a: &a {vllm.engine_params.a: 1}\nsweep: {vllm.g: [*a, {<<: *a, vllm.engine_params.b: 2}]}", want: "vllm; vllm b=2"},
		"explicit ones alone":    {text: "experiments: [{engine: vllm}, {engine: [ollama, sglang], task: {random_seed: 1}}]", want: "vllm; ollama random_seed=1; sglang random_seed=1"},
		"and after a sweep":      {text: "sweep: {task.random_seed: [1, 2]}\nexperiments: [{task.random_seed: 2}, {task.random_seed: 3}]", want: "transformers random_seed=1; transformers random_seed=2; transformers random_seed=3", merged: 1},
		"greedy ignores top_p":   {text: "sweep: {vllm.sampling_params.temperature: [0, 1], vllm.sampling_params.top_p: [0.5, 1]}", want: "vllm temperature=0 top_p=0.5; vllm temperature=1 top_p=0.5; vllm temperature=1 top_p=1", merged: 1},
		"a mode without compile": {text: "sweep: {transformers.torch_compile_mode: [default, max-autotune]}", want: "transformers", merged: 1},
		"a default, spelt out":   {text: "sweep: {g: [{}, {task.max_input_tokens: 256}]}", want: "transformers", merged: 1},
		"twins, if asked for":    {text: "study_execution: {deduplicate_equivalent: false}\nsweep: {task.random_seed: [1, 1]}", want: "transformers; transformers"},
		"what an engine refuses": {text: "sweep: {llamacpp.g: [{}, {llamacpp.engine_params.port: 1}], task.random_seed: [1, x]}", want: "llamacpp", skipped: 3},
	} {
		t.Run(name, func(t *testing.T) {
			p := mustPlan(t, head+c.text)
			ids := map[string]bool{}
			for _, cell := range p.Cells {
				ids[cell.ID] = true
			}
			if got := strings.Join(names(p), "; "); got != c.want || p.Merged != c.merged || len(p.Skipped) != c.skipped || len(ids) != len(p.Cells) ||
				!strings.Contains(fmt.Sprint(p.Notes), c.note) || c.note == "" && len(p.Notes) > 0 {
				t.Errorf("got %s, with %d merged; %v; %v", got, p.Merged, p.Skipped, p.Notes)
			}
		})
	}
}

func TestABaseIsMergedAtEveryDepth(t *testing.T) {
	dir := t.TempDir()
	testbench.Must(t, os.WriteFile(filepath.Join(dir, "b.yaml"), []byte("engine: vllm\ntask: {model: m, random_seed: 1}\nvllm: {engine_params: {k: {a: 1, b: 1}}}"), 0o600))
	p, err := planIn(dir, "base: b.yaml\ntask: {random_seed: 2}\nvllm.engine_params.k.b: 2\nsweep: {vllm.engine_params.k.c: [3, 4]}")
	testbench.Must(t, err)
	const want = `{"engine":"vllm","serving_mode":"offline","task":{"model":"m","random_seed":2},"vllm":{"engine_params":{"k":{"a":1,"b":2,"c":4}}}}`
	if got, _ := json.Marshal(p.Cells[1].Config); string(got) != want {
		t.Errorf("got %s", got)
	}
}

// A study that is resumed by a later release is known by these.
func TestIDsAreFixed(t *testing.T) {
	p := mustPlan(t, "engine: vllm\nserving_mode: offline\ntask: {model: gpt2, dataset: {source: aienergyscore, n_prompts: 50}}\nrunners: {vllm: container}")
	other := mustPlan(t, "study_name: x\nrunners: {vllm: container, ollama: process}\ntask: {model: gpt2, random_seed: 42}\noutput: {results_dir: y}\n"+
		"study_execution: {experiment_timeout_seconds: 5}\nsweep: {engine: [ollama, vllm], task.dataset.n_prompts: [50.0]}")
	if p.Cells[0].ID != "vllm-419a3492b2" || other.Cells[1].ID != p.Cells[0].ID {
		t.Errorf("got %s and %s", p.Cells[0].ID, other.Cells[1].ID)
	}
	const greedy = "task: {model: m}\nsampling_preset: deterministic\nsweep: {vllm.sampling_params.top_p: "
	if a, b := mustPlan(t, greedy+"[0.5, 0.9]}"), mustPlan(t, greedy+"[0.9, 0.5]}"); a.Cells[0].ID != b.Cells[0].ID {
		t.Error("the id is that of whichever equivalent cell comes first")
	}
	if got := fmt.Sprint(order(spec.Shuffle, 4, 2, 7)); got != "[{3 1} {1 1} {0 1} {2 1} {0 2} {3 2} {2 2} {1 2}]" {
		t.Errorf("got %s", got)
	}
}

// The cells are worked out here in another way: as sets of words, multiplied out.
func TestAnySweepGivesEachCombinationOnce(t *testing.T) {
	dir := t.TempDir()
	testbench.Property(t, func(t *rapid.T) {
		engines := []string{"vllm", "sglang", "transformers"}[:rapid.IntRange(1, 3).Draw(t, "engines")]
		common := []string{"task.random_seed", "task.max_input_tokens", "task.dataset.n_prompts"}
		want, serial := map[string][]string{}, 1000
		for _, e := range engines {
			want[e] = []string{"engine=" + e}
		}
		times := func(a, b []string) (product []string) {
			for _, x := range a {
				for _, y := range b {
					product = append(product, x+" "+y)
				}
			}
			return product
		}
		axis := func(key string) (text string, cells []string) {
			var values []string
			for range rapid.IntRange(1, 3).Draw(t, "values") {
				serial++
				values, cells = append(values, strconv.Itoa(serial)), append(cells, fmt.Sprint(key, "=", serial))
			}
			return key + ": [" + strings.Join(values, ", ") + "]", cells
		}
		var lines []string
		for d := range rapid.IntRange(1, 3).Draw(t, "dimensions") {
			scope, keys := rapid.SampledFrom(append([]string{""}, engines...)).Draw(t, "scope"), []string{common[d]}
			if scope != "" {
				keys = []string{fmt.Sprint(scope, ".engine_params.a", d), fmt.Sprint(scope, ".engine_params.deep.b", d)}
			}
			line, cells := axis(keys[0])
			if rapid.Bool().Draw(t, "group") {
				var entries []string
				if cells = nil; rapid.Bool().Draw(t, "unchanged") {
					entries, cells = []string{"{}"}, []string{""}
				}
				for range rapid.IntRange(1, 2).Draw(t, "entries") {
					texts, grid := []string{}, []string{""}
					for _, key := range keys {
						text, values := axis(key)
						texts, grid = append(texts, text), times(grid, values)
					}
					entries, cells = append(entries, "{"+strings.Join(texts, ", ")+"}"), append(cells, grid...)
				}
				line = strings.TrimPrefix(fmt.Sprintf("%s.group%d: [%s]", scope, d, strings.Join(entries, ", ")), ".")
			}
			lines = append(lines, line)
			for _, e := range engines {
				if scope == "" || scope == e {
					want[e] = times(want[e], cells)
				}
			}
		}
		var wanted []string
		for _, cell := range slices.Concat(slices.Collect(maps.Values(want))...) {
			wanted = append(wanted, fmt.Sprint(slices.Sorted(strings.FieldsSeq(cell+" task.model=m serving_mode=offline"))))
		}
		expand := func(lines []string) (cells map[string]string, seed int64) {
			p, err := planIn(dir, fmt.Sprintf("task: {model: m}\nengine: [%s]\nsweep:\n  %s", strings.Join(engines, ", "), strings.Join(lines, "\n  ")))
			if err != nil || p.Merged+len(p.Skipped) > 0 || len(p.turns) != 3*len(wanted) {
				t.Fatalf("got %v, %+v", err, p)
			}
			cells = map[string]string{}
			for _, c := range p.Cells {
				var words []string
				for key, v := range c.Config.Flat() {
					words = append(words, key+"="+spec.Text(v))
				}
				cells[c.ID] = fmt.Sprint(slices.Sorted(slices.Values(words)))
			}
			return cells, p.seed
		}
		got, seed := expand(lines)
		if slices.Sort(wanted); !slices.Equal(slices.Sorted(maps.Values(got)), wanted) {
			t.Fatalf("got %v, want %v", got, wanted)
		}
		if again, sameSeed := expand(rapid.Permutation(lines).Draw(t, "reordered")); !maps.Equal(got, again) || seed != sameSeed {
			t.Fatalf("the ids or the seed follow the order of the keys: %v, %v", got, again)
		}
	})
}

func TestOrders(t *testing.T) {
	for kind, want := range map[string]string{
		spec.Sequential: "A1 A2 B1 B2 C1 C2", spec.Interleave: "A1 B1 C1 A2 B2 C2", spec.Reverse: "A1 B1 C1 C2 B2 A2", spec.LatinSquare: "A1 B1 C1 B2 C2 A2",
	} {
		var got []string
		for _, turn := range order(kind, 3, 2, 0) {
			got = append(got, fmt.Sprintf("%c%d", 'A'+turn.experiment, turn.cycle))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v", kind, got)
		}
	}
	testbench.Property(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]string{spec.Shuffle, spec.Sequential, spec.Interleave, spec.Reverse, spec.LatinSquare}).Draw(t, "order")
		n, cycles, seed := rapid.IntRange(1, 30).Draw(t, "n"), rapid.IntRange(1, 70).Draw(t, "cycles"), rapid.Int64().Draw(t, "seed")
		turns, seen := order(kind, n, cycles, seed), map[turn]bool{}
		for i, turn := range turns {
			if seen[turn] = true; turn.experiment >= n || turn.experiment < 0 || kind != spec.Sequential && turn.cycle != i/n+1 {
				t.Fatalf("run %d is %v", i, turn)
			}
		}
		if len(seen) != n*cycles || len(turns) != n*cycles || !slices.Equal(turns, order(kind, n, cycles, seed)) {
			t.Fatalf("got %v", turns)
		}
	})
}

func TestTheLatinSquareIsBalanced(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		n := rapid.IntRange(2, 40).Draw(t, "experiments")
		cycles := balancedAfter(n) * rapid.IntRange(1, 2).Draw(t, "squares")
		turns, places, follows := order(spec.LatinSquare, n, cycles, 0), map[[2]int]int{}, map[[2]int]int{}
		for i, turn := range turns {
			if places[[2]int{turn.experiment, i % n}]++; i%n > 0 {
				follows[[2]int{turns[i-1].experiment, turn.experiment}]++
			}
		}
		for a := range n {
			for b := range n {
				if pair := [2]int{a, b}; places[pair] != cycles/n || a != b && follows[pair] != cycles/n {
					t.Fatalf("%d is at place %d %d times, and before experiment %[2]d %[4]d times; want %d", a, b, places[pair], follows[pair], cycles/n)
				}
			}
		}
	})
}

func TestTheForecastAddsTheWaits(t *testing.T) {
	v := mustPlan(t, `
serving_mode: server
engine: vllm
task: {model: m}
measurement: {baseline: {strategy: fresh, duration_seconds: 10}}
server: {traffic: {window_seconds: 100, ramp_exclusion_seconds: 20}, warmup: {mode: fixed, duration_seconds: 70}}
study_execution: {n_cycles: 2, experiment_gap_seconds: 7, cycle_gap_seconds: 50, experiment_timeout_seconds: 1000}
sweep: {server.traffic.rate: [1, 2]}`).Preview().Time
	if waits := 4*200.0 + 2*7 + 50; v.LeastSeconds != waits || *v.MostSeconds != waits+4000 || v.Seconds <= v.LeastSeconds || v.Seconds >= *v.MostSeconds {
		t.Errorf("got %+v", v)
	}
}

func TestABatchThatThePromptsCannotFillIsNoted(t *testing.T) {
	for prompts, noted := range map[string]bool{"6": true, "64": false} {
		p := mustPlan(t, "serving_mode: offline\ntask: {model: m, batch_size: 64, dataset: {n_prompts: "+prompts+"}}\nsweep: {task.random_seed: [1, 2]}")
		if p.Notes.Has(runcode.SlotsUnfilled) != noted {
			t.Errorf("with %s prompts, got %v", prompts, p.Notes)
		}
	}
}
