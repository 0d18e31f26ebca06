package llem

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/yamlfile"
)

// This file is for keys that are not today's: older ones, and slips.

// within finds the key that a path is, or for an engine's argument lies in.
func within(path string) (k spec.Key, inner string, ok bool) {
	for end := len(path); end > 0; end = strings.LastIndex(path[:end], ".") {
		k, ok = spec.Lookup(modernize(strings.ToLower(path[:end])))
		if ok {
			inner = strings.TrimPrefix(path[end:], ".")
			return k, inner, inner == "" || k.Kind == spec.Object
		}
	}
	return spec.Key{}, "", false
}

// modernize gives today's spelling of a key from LLenergyMeasure's older files.
func modernize(path string) string {
	tail, isWarmup := strings.CutPrefix(path, "measurement.warmup")
	if isWarmup && (tail == "" || tail[0] == '.') {
		return "offline.warmup" + strings.Replace(tail, "n_warmup", "n_prompts", 1)
	}
	name, rest, _ := strings.Cut(path, ".")
	_, isOption := spec.Lookup("transformers.llem_execution." + rest)
	if isOption && name == "transformers" {
		return "transformers.llem_execution." + rest
	}
	if slices.Contains(engine.Names(), name) && (rest == "engine" || rest == "sampling") {
		return path + "_params"
	}
	return path
}

func unknownKey(path string) error {
	path, _, _ = strings.Cut(path, ":") // a header out of place has its value there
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
	nearest, distance := yamlfile.Nearest(append(spec.Paths(), "sweep", "experiments", "base"), path)
	if slices.Contains(engine.Names(), section) && rest != "" && !strings.Contains(rest, ".") && distance > 3 && section != engine.Endpoint {
		return fmt.Errorf("%.80s is now spelt %s.engine_params.%.60s, or %[2]s.sampling_params.%.60[3]s", path, section, rest)
	}
	return fmt.Errorf("%.80s is not a known key; the nearest is %s", path, nearest)
}
