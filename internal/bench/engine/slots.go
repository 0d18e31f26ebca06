package engine

import (
	"strconv"
	"strings"
)

// SlotsParam is the engine_params key for how many requests an engine works on at once, or "".
func SlotsParam(name string) string {
	return map[string]string{
		"vllm":     "max_num_seqs",
		"tensorrt": "max_batch_size",
		"sglang":   "max_running_requests",
		"llamacpp": "parallel",
		"ollama":   "OLLAMA_NUM_PARALLEL",
	}[name]
}

// Slots is the value of that key, or 0 if the engine is left to choose.
func Slots(name string, params map[string]any) int {
	for key, value := range params {
		if !strings.EqualFold(key, SlotsParam(name)) {
			continue
		}
		slots, err := strconv.Atoi(word(value))
		if err == nil && slots > 0 {
			return slots
		}
	}
	return 0
}
