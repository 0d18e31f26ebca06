package spec_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// sweepOf expands a study, and gives each experiment's concurrency.
func sweepOf(t *testing.T, text string) (s *spec.Study, concurrency []int, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s.yaml")
	testbench.Must(t, os.WriteFile(path, []byte("task.model: m\n"+text), 0o600))
	f, err := llem.ReadFile(path)
	testbench.Must(t, err)
	s, err = f.Study(func(string) string { return "" }, func(spec.Experiment) error { return nil }, func(e spec.Experiment) {
		concurrency = append(concurrency, e.Traffic.Concurrency)
	})
	return s, concurrency, err
}

func TestTheLoadFillsTheEnginesSlots(t *testing.T) {
	const server = "serving_mode: server\n"
	for text, want := range map[string]string{
		"sweep: {llamacpp.engine_params.parallel: [1, 4, 16]}":                                                                "[1 4 16]",
		"sweep: {ollama.engine_params.OLLAMA_NUM_PARALLEL: ['2', 8]}":                                                         "[2 8]",
		"sweep: {llamacpp.engine_params.parallel: [null, -1]}":                                                                "[4 4]",
		"offline.concurrency: 16\nsweep: {llamacpp.engine_params.parallel: [4, 16]}":                                          "[16 16]",
		"sweep: {llamacpp.engine_params.parallel: [4, 16], offline.concurrency: [4, 16]}":                                     "[4 4 16 16]",
		server + "server.traffic.rate: 5\nsweep: {vllm.engine_params.max_num_seqs: [4, 16]}":                                  "[0 0]",
		"offline.concurrency: 4\nsweep: {llamacpp.engine_params.parallel: [1, 4, 16]}":                                        "parallel is swept up to 16, but offline.concurrency keeps the requests in flight to 4; raise that to 16",
		"task.dataset.n_prompts: 4\nsweep: {llamacpp.engine_params.parallel: [4, 16]}":                                        "task.dataset.n_prompts keeps",
		server + "server.traffic.concurrency: 4\nsweep: {vllm.engine_params.max_num_seqs: [8, 16]}":                           "server.traffic.concurrency keeps",
		server + "server.traffic: {rate: 9, concurrency_cap: 4}\nsweep: {sglang.engine_params.max_running_requests: [4, 16]}": "concurrency_cap keeps",
	} {
		_, concurrency, err := sweepOf(t, text)
		got := fmt.Sprint(slices.Sorted(slices.Values(concurrency)))
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestABatchThatCannotFillTheSlotsIsNoted(t *testing.T) {
	for sweep, want := range map[string]bool{
		"vllm.engine_params.max_num_seqs: [32, 64]":        true,
		"vllm.engine_params.max_num_seqs: [16, 64]":        false,
		"transformers.llem_execution.batch_size: [32, 64]": true,
	} {
		s, _, err := sweepOf(t, "task.dataset.n_prompts: 30\nsweep: {"+sweep+"}")
		testbench.Must(t, err)
		noted := slices.ContainsFunc(s.Notes, func(n notice.Notice) bool { return n.Code == "slots_unfilled" })
		if noted != want {
			t.Errorf("%s: got %v", sweep, s.Notes)
		}
	}
}

func TestAFollowedLoadIsTheExperimentThatSpellsItOut(t *testing.T) {
	cell := func(more string) spec.Cell {
		s, _, err := sweepOf(t, "engine: llamacpp\nllamacpp.engine_params.parallel: 16\n"+more)
		testbench.Must(t, err)
		return s.Cells[0]
	}
	followed := cell("")
	if spelt := cell("offline.concurrency: 16"); followed.ID != spelt.ID {
		t.Errorf("got %s and %s", followed.ID, spelt.ID)
	}
	if four := cell("offline.concurrency: 4"); followed.ID == four.ID {
		t.Errorf("16 and 4 in flight are both %s", four.ID)
	}
	if got := followed.Config.Flat()["offline.concurrency"]; got != nil {
		t.Errorf("the design has a concurrency of %v", got)
	}
}

func TestAConcurrencyThatIsNeverReachedIsNoted(t *testing.T) {
	const server = "serving_mode: server\nserver.traffic: {concurrency: 64, window_requests: %d, ramp_exclusion_seconds: %d}"
	for text, want := range map[string]bool{
		"task.dataset.n_prompts: 10\noffline.concurrency: 64": true,
		"task.dataset.n_prompts: 64\noffline.concurrency: 64": false,
		fmt.Sprintf(server, 10, 0):                            true,
		fmt.Sprintf(server, 10, 30):                           false,
		fmt.Sprintf(server, 64, 0):                            false,
	} {
		s, _, err := sweepOf(t, "engine: endpoint\nendpoint.url: 127.0.0.1:1\n"+text)
		testbench.Must(t, err)
		got := slices.ContainsFunc(s.Notes, func(n notice.Notice) bool { return n.Code == runcode.ConcurrencyUnreached })
		if got != want {
			t.Errorf("%s: got %v", text, s.Notes)
		}
	}
}
