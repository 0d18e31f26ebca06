package study

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// planUnder plans a file beside a base and some prompts, or without any text, the flags alone.
func planUnder(t *testing.T, text string, flags map[string]any, getenv func(string) string) *Plan {
	dir := t.TempDir()
	for name, content := range map[string]string{"s.yaml": text, "base.yaml": "task: {model: gpt2, max_output_tokens: 9}", "p.txt": "one\ntwo\n"} {
		testbench.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	f := &llem.File{}
	if text != "" {
		var err error
		f, err = llem.ReadFile(filepath.Join(dir, "s.yaml"))
		testbench.Must(t, err)
	}
	f.SetFlags(flags)
	p, err := NewPlan(f, getenv)
	testbench.Must(t, err)
	return p
}

func storedText(p *Plan) string { return p.source.Stored(p.Study, p.inputs).YAML() }

func TestAStoredFileExpandsToTheSameStudyFromAnywhere(t *testing.T) {
	for name, c := range map[string]struct {
		text  string
		flags map[string]any
		image string
	}{
		"flags alone, of engines with other modes": {flags: map[string]any{"engine": "sim,vllm", "model": "m", "cycles": 2, "n-prompts": 7}},
		"a base, and prompts beside the file":      {text: "base: base.yaml\nengine: [vllm, llamacpp]\ntask.dataset.source: p.txt"},
		"an image from the environment":            {text: "base: base.yaml\nengine: vllm\nstudy_execution: {n_cycles: 2}", image: "mine:1"},
		"an empty sweep":                           {text: "engine: sim\nsweep:"},
		"flags over an axis and an entry": {
			text:  "engine: sim\nsweep: {task.random_seed: [1, 2], task.max_output_tokens: [8, null]}\nexperiments: [{task.random_seed: 5, task.max_input_tokens: 3}]",
			flags: map[string]any{"random-seed": 9, "no-gaps": true, "order": "reverse", "baseline": 0.0},
		},
		"ranges, groups, maps and words that YAML would take for others": {text: `base: base.yaml
version: 1.10
sweep:
  vllm.engine_params.max_num_seqs: {pow2: {min: 2, max: 8}}
  vllm.engine_params.compilation_config: [{level: 1}, {level: 3, sizes: [1, 2]}]
  llamacpp.engine_params.flash_attn: ["on", "no"]
  vllm.cache:
    - {}
    - vllm.engine_params.enable_prefix_caching: true
      vllm.engine_params.block_size: [16, 32]
      vllm.sampling_params.stop: [[a, b]]`},
	} {
		original := planUnder(t, c.text, c.flags, func(variable string) string { return map[string]string{"LLEM_IMAGE_VLLM": c.image}[variable] })
		again := mustPlan(t, storedText(original))
		if !reflect.DeepEqual(again.blank().Runs, original.blank().Runs) || again.Execution != original.Execution {
			t.Errorf("%s: got %v, want %v, from\n%s", name, again.blank().Runs, original.blank().Runs, storedText(original))
		}
		if !reflect.DeepEqual(names(again), names(original)) {
			t.Errorf("%s: got %q, want %q", name, names(again), names(original))
		}
	}
}

func TestAStoredFileHasNoSecretNorPrompt(t *testing.T) {
	p := mustPlan(t, `engine: endpoint
task: {model: m, dataset: {source: synthetic}}
endpoint: {url: "http://ann:canary@127.0.0.1:1/?key=canary", type: chat, headers: {X-Team: canary}} # canary
x-anchors: canary
quality.command: score canary
sweep:
  endpoint.headers.X-Other: [canary-1, canary-2]
  request.extra_inputs.system: [canary]
  group: [{request.extra_inputs.api_key: canary}]
experiments: [{endpoint.sampling_params: {prefix: canary}}]`)
	text := storedText(p)
	if strings.Contains(text, "canary") || !strings.Contains(text, "X-Other") {
		t.Error(text)
	}
}

func TestAPackedStudysExperimentsKeepTheirIDs(t *testing.T) {
	p := mustPlan(t, "engine: sim\nsweep: {task.max_output_tokens: [8, 16]}")
	earlier := mustPlan(t, "engine: sim\nsweep: {task.max_output_tokens: [16, 32]}").experiments
	earlier[0].ID = "sim-of-another-path"
	unpaired := p.match(earlier)
	if p.Cells[1].ID != earlier[0].ID || p.repeats[0] != "" || spec.Text(unpaired) != `["sim max_output_tokens=32"]` {
		t.Errorf("got %v and %v, without %v", p.Cells[1].ID, p.repeats, unpaired)
	}
}
