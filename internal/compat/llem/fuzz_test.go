package llem

import (
	"bytes"
	"encoding/json"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A file is refused by name, or has no more cells than were counted against the limit,
// each of which reaches a cluster's node as it was.
func FuzzFile(f *testing.F) {
	f.Add(plainFile)
	f.Add("x-a: &a {temperature: 0.5, stop: [a, 'b']}\nengine: [vllm, sglang]\nvllm: {sampling_params: {<<: *a}}\nsweep:\n  task.random_seed: {min: 1, max: 9, num: 3}\n" +
		"  vllm.g: [{}, {vllm.engine_params.a: [1, 2]}]\n  vllm.engine_params.b: {pow2: {min: 1, max: 8}}\nexperiments: [{engine: sim}]\n")
	f.Add("sweep: {g: [{engine: vllm}, {task.model: m}], sglang.engine_params.a: {log: {min: 0.1, max: 1, num: 2}}}")
	f.Add(`passthrough_kwargs: {stop: ["a\Nb", "\x7f"], big: 18446744073709551615, small: 1e-7}`)
	path := filepath.Join(f.TempDir(), "f.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "base") {
			t.Skip("it may name any file on this machine")
		}
		testbench.Must(t, os.WriteFile(path, []byte(text), 0o600))
		file, err := ReadFile(path)
		var cells iter.Seq[spec.Settings]
		if err == nil {
			cells, err = file.expand()
		}
		if err != nil {
			if !strings.HasPrefix(err.Error(), path) {
				t.Fatalf("the file is not named in: %v", err)
			}
			return
		}
		n, counted := 0.0, file.size()
		for sent := range cells {
			if n++; n > counted {
				t.Fatalf("it has more than the %g cells that were counted", counted)
			}
			if n > 50 {
				break
			}
			var got spec.Settings
			data, err := json.Marshal(sent)
			testbench.Must(t, err)
			if err := json.Unmarshal(data, &got); err != nil {
				t.Fatalf("%s: %v", data, err)
			}
			if again, _ := json.Marshal(got); !bytes.Equal(again, data) {
				t.Fatalf("sent %s, and got %s", data, again)
			}
		}
	})
}
