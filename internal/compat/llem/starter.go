package llem

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
)

// Starter is a commented study for a user to edit. models has one for each of the engines. Unless
// sweeping, it has one experiment for each engine, and its sweep is in comments.
func Starter(models map[string]string, engines []string, sweeping bool) string {
	model := models[engines[0]]
	var sections string
	for _, name := range engines {
		var own []string
		if models[name] != model {
			own = append(own, "model: "+quoted(models[name]))
		}
		if name == engine.Endpoint {
			own = append(own, `url: "localhost:8000", type: chat`)
		}
		if own != nil {
			sections += fmt.Sprintf("%s: {%s}\n", name, strings.Join(own, ", "))
		}
	}
	if sections == "" {
		sections = "# An engine can have a model of its own, as in llamacpp: {model: model.gguf}\n"
	}
	sweep := `  task.batch_size: [1, 4, 16]
  task.max_output_tokens: [64, 256]
  # A key that starts with an engine's name is for that engine alone.
  # vllm.engine_params.dtype: [float16, bfloat16]
`
	if !sweeping {
		sweep = regexp.MustCompile(`(?m)^  (\w)`).ReplaceAllString(sweep, "  # $1")
	}
	return fmt.Sprintf(`# A wattmark study. See what it comes to with: wattmark study plan FILE
# Run it with: wattmark run FILE, and after a stop, add --resume.
study_name: my-study
serving_mode: offline # or server, with server: {traffic: {rate: 5}}
engine: [%s] # any of %s

task:
  model: %s
  dataset: {source: synthetic, n_prompts: 48} # or aienergyscore, or a file of your own prompts
  max_input_tokens: 256
  exact_output: true # each reply goes on to its limit, so that the engines do equal work
%s
# Each key takes a list of values or a range, and they all cross.
sweep:
%s  # A list of maps is a group of alternatives; {} changes nothing.
  # sampling:
  #   - {}
  #   - {sampling_preset: [standard, creative], task.random_seed: 7}

# Experiments to run besides those of the sweep.
# experiments:
#   - {task: {max_input_tokens: 1024}}

study_execution:
  n_cycles: 3 # the intervals come from the spread between cycles
  experiment_order: shuffle # or interleave, reverse, latin_square, sequential
  # experiment_gap_seconds: 60
  # cycle_gap_seconds: 300

# To send the runs to a cluster, one of:
# cluster: {slurm: {partition: gpu, account: my-project}}
# cluster: {kubernetes: {image: my-registry/wattmark, claim: my-volume}}
`, strings.Join(engines, ", "), strings.Join(engine.Names(), ", "), quoted(model), sections, sweep)
}

// quoted is text, which YAML reads as JSON writes it.
func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}
