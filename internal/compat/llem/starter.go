package llem

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
)

// Starter is a commented study for a user to edit. Unless sweeping, it has one experiment
// for each engine, and its sweep is in comments.
func Starter(model string, engines []string, sweeping bool) string {
	var own, endpoint string
	for _, name := range engines {
		example := engine.Lookup(name).SampleSweep
		if example != "" {
			own += "  " + example + "\n"
		}
		if name == engine.Endpoint {
			endpoint = "endpoint: {url: \"localhost:8000\", type: chat}\n"
		}
	}
	if own == "" {
		own = "  # " + engine.Lookup("vllm").SampleSweep + "\n"
	}
	own = "  task.max_output_tokens: [64, 256]\n  # A key that starts with an engine's name is for that engine alone.\n" + own
	if !sweeping {
		own = regexp.MustCompile(`(?m)^  (\w)`).ReplaceAllString(own, "  # $1")
	}
	quoted, _ := json.Marshal(model) // text, which YAML reads as JSON writes it
	return fmt.Sprintf(`# A wattmark study. See what it comes to with: wattmark study plan FILE
# Run it with: wattmark run FILE, and after a stop, add --resume.
study_name: my-study
serving_mode: offline # or server, with server: {traffic: {rate: 5}}
engine: [%s] # any of %s
%s
task:
  model: %s
  dataset: {n_prompts: 50} # source: aienergyscore, or a file of your own prompts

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
`, strings.Join(engines, ", "), strings.Join(engine.Names(), ", "), endpoint, quoted, own)
}
