package spec

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
)

// This file is for keys that are not today's: older ones, and slips.

// modernize gives today's spelling of a key from LLenergyMeasure's older files.
func modernize(path string) string {
	if rest, ok := strings.CutPrefix(path, "measurement.warmup"); ok && (rest == "" || rest[0] == '.') {
		return "offline.warmup" + strings.Replace(rest, "n_warmup", "n_prompts", 1)
	}
	name, rest, _ := strings.Cut(path, ".")
	if _, ok := lookup("transformers.llem_execution." + rest); ok && name == "transformers" {
		return "transformers.llem_execution." + rest
	}
	if slices.Contains(engine.Names(), name) && (rest == "engine" || rest == "sampling") {
		return path + "_params"
	}
	return path
}

func unknownKey(path string) error {
	section, rest, _ := strings.Cut(path, ".")
	switch path {
	case "lora":
		return fmt.Errorf("%s is not supported; merge the adapter into the model, and give that as task.model", path)
	case "dtype":
		return fmt.Errorf("%s is now spelt ENGINE.engine_params.dtype, as in vllm.engine_params.dtype", path)
	case "decoder":
		return fmt.Errorf("%s is now spelt ENGINE.sampling_params, or sampling_preset", path)
	case "backend":
		return fmt.Errorf("%s is now spelt engine", path)
	}
	var known []string
	for _, k := range keys() {
		known = append(known, k.path)
	}
	nearest, distance := nearestOf(withSections(append(known, "sweep", "experiments", "base")), path)
	if slices.Contains(engine.Names(), section) && rest != "" && !strings.Contains(rest, ".") && distance > 3 && section != engine.Endpoint {
		return fmt.Errorf("%.80s is now spelt %s.engine_params.%.60s, or %[2]s.sampling_params.%.60[3]s", path, section, rest)
	}
	return fmt.Errorf("%.80s is not a known key; the nearest is %s", path, nearest)
}

// withSections lists each dotted key, and then the sections that it lies in.
func withSections(known []string) (paths []string) {
	for _, path := range known {
		for end := len(path); end > 0; end = strings.LastIndex(path[:end], ".") {
			paths = append(paths, path[:end])
		}
	}
	return paths
}

// nearestOf takes a key of the same name in another section to be as near as a slip.
func nearestOf(candidates []string, path string) (nearest string, least int) {
	last := func(path string) string { return path[strings.LastIndex(path, ".")+1:] }
	path = path[:min(len(path), 200)]
	least = math.MaxInt
	for _, candidate := range candidates {
		if d := min(edits(path, candidate), 4+2*edits(last(path), last(candidate))); d < least {
			nearest, least = candidate, d
		}
	}
	return nearest, least
}

// edits is the Levenshtein distance.
func edits(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j+1]+1, row[j]+1)
		}
	}
	return row[len(b)]
}
