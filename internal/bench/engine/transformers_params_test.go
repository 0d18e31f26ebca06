package engine

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// It prints, for each spec, the widths of the inputs that the model is called with.
const watchForward = `
import json, sys
from wattmark_backend import Spec
import wattmark_transformers
for spec in json.loads(sys.argv[1]):
    backend, shapes = wattmark_transformers.load(Spec(**spec)), []
    backend._model.register_forward_pre_hook(lambda _, args, named: shapes.append(list(named["input_ids"].shape)), with_kwargs=True)
    backend.generate([backend.encode("the quick brown fox", True)])
    print(shapes)
`

func TestRealTransformersTakesGenerationArgumentsAmongEngineParams(t *testing.T) {
	python, model := testbench.TransformersModel(t)
	cases := []struct {
		params map[string]any
		shapes string // rows and tokens, at each step
	}{
		{map[string]any{"use_cache": nil, "num_beams": nil, "load_in_4bit": nil}, "[[1, 5], [1, 1], [1, 1]]"},
		{map[string]any{"use_cache": false}, "[[1, 5], [1, 6], [1, 7]]"},
		{map[string]any{"use_cache": true, "cache_implementation": "static"}, "[[1, 5], [1, 1], [1, 1]]"},
		{map[string]any{"num_beams": 3, "length_penalty": 1, "early_stopping": "never"}, "[[3, 5], [3, 1], [3, 1]]"},
	}
	var specs []Spec
	var want strings.Builder
	for _, c := range cases {
		specs = append(specs, Spec{
			Engine: "transformers", Model: model, MaxOutputTokens: 3,
			Params: c.params, Sampling: map[string]any{"temperature": nil, "min_new_tokens": 3}, Execution: map[string]any{},
		})
		want.WriteString(c.shapes + "\n")
	}
	encoded, err := json.Marshal(specs)
	testbench.Must(t, err)

	var log strings.Builder
	cmd := exec.CommandContext(t.Context(), python, "-B", "-c", watchForward, string(encoded))
	cmd.Dir, cmd.Stderr = "worker", &log
	cmd.Env = append(os.Environ(), "HF_HUB_OFFLINE=1", "OMP_NUM_THREADS=1")
	got, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	if string(got) != want.String() {
		t.Errorf("got\n%swant\n%s", got, &want)
	}
}
