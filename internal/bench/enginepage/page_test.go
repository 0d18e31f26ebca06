package enginepage

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/metricspage"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

type (
	counters = map[journal.Counter]int
	gauges   = map[journal.Gauge]float64
)

func parse(text string) (snapshot, error) {
	samples, err := metricspage.Parse(strings.NewReader(text), wantedMetrics())
	if err != nil {
		return snapshot{}, err
	}
	return interpret(samples, "")
}

func wantPages(t *testing.T, text string, want ...journal.Page) {
	t.Helper()
	got, err := parse(text)
	testbench.Must(t, err)
	wanted := map[string]journal.Page{}
	for _, page := range want {
		wanted[page.Model] = page
	}
	if !reflect.DeepEqual(got.models, wanted) {
		t.Errorf("got  %+v\nwant %+v", got.models, wanted)
	}
}

func sharedPage(t *testing.T, name string) string {
	text, err := os.ReadFile(testbench.Data(t, "metrics-pages/"+name))
	testbench.Must(t, err)
	return string(text)
}

func TestAPageOfVLLMs(t *testing.T) {
	wantPages(t, sharedPage(t, "vllm.txt"), journal.Page{
		Engine: "vllm", Model: "Qwen/Qwen1.5-0.5B-Chat", Process: "1762438367.32",
		Counters: counters{"requests": 0, "input_tokens": 0, "output_tokens": 0, "cached_tokens": 0, "preemptions": 0},
		Gauges:   gauges{"running": 0, "waiting": 0, "cache_used": 0},
	})
}

func TestATritonEnsembleIsOneModel(t *testing.T) {
	wantPages(t, sharedPage(t, "triton.txt"), journal.Page{
		Engine: "triton", Model: "tensorrt_llm", CountsAtEnd: true, GaugesLag: true,
		Counters: counters{"requests": 23760, "input_tokens": 557172, "output_tokens": 1520640},
		Gauges:   gauges{"running": 0, "waiting": 0, "cache_used": 0},
	})
}

func TestSchedulersAddUpAndTheirCardsDoNot(t *testing.T) {
	wantPages(t, `
sglang:num_running_reqs{model_name="m",dp_rank="0",tp_rank="0"} 3
sglang:num_running_reqs{model_name="m",dp_rank="0",tp_rank="1"} 3
sglang:num_running_reqs{model_name="m",dp_rank="1",tp_rank="0",priority=""} 4
sglang:num_running_reqs{model_name="m",dp_rank="1",tp_rank="0",priority="5"} 1
sglang:token_usage{model_name="m",dp_rank="0"} 0.25
sglang:token_usage{model_name="m",dp_rank="1"} 0.5
sglang:num_queue_reqs{model_name="m"} NaN
sglang:generation_tokens_total{model_name="m",is_streaming="true"} 1e+06
sglang:generation_tokens_total{model_name="m",is_streaming="false"} 7
`, journal.Page{
		Engine: "sglang", Model: "m", CountsAtEnd: true, GaugesLag: true,
		Counters: counters{"requests": 0, "input_tokens": 0, "output_tokens": 1_000_007, "cached_tokens": 0, "preemptions": 0},
		Gauges:   gauges{"running": 7, "cache_used": 0.5},
	})
}

func TestAnExportersPageIsNoEngines(t *testing.T) {
	_, err := parse("DCGM_FI_DEV_POWER_USAGE{gpu=\"0\"} 70\nprocess_start_time_seconds 5\n")
	if !errors.Is(err, ErrNoEngine) {
		t.Errorf("got %v", err)
	}
}

func FuzzPage(f *testing.F) {
	f.Add("vllm:generation_tokens_total{model_name=\"m\"} 5\nvllm:num_requests_running{model_name=\"m\"} +Inf\n")
	f.Add("nv_trt_llm_request_metrics{request_type=\"active\"} 1\nnv_trt_llm_kv_cache_block_metrics{kv_cache_block_type=\"max\"} 0\n")
	f.Fuzz(func(t *testing.T, text string) {
		shot, err := parse(text)
		if err != nil {
			return
		}
		for _, page := range shot.models {
			served := gained(journal.Page{}, page)
			if min(served.Requests, served.InputTokens, served.OutputTokens) < 0 {
				t.Errorf("a negative gain: %+v", served)
			}
		}
	})
}
