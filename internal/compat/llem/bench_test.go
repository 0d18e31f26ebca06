package llem

import (
	"fmt"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func BenchmarkExpandingAStudy(b *testing.B) {
	seeds := testbench.Size(200, 2)
	text := fmt.Sprintf("engine: vllm\nserving_mode: server\ntask: {model: m, dataset: {source: synthetic}}\nserver.traffic.rate: 3\n"+
		"sweep: {task.random_seed: {min: 1, max: %d, num: %[1]d}, task.max_input_tokens: {min: 1, max: 100, num: 100}}", seeds)
	dir := b.TempDir()
	for b.Loop() {
		_, _, err := load(dir, text)
		testbench.Must(b, err)
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*seeds*100), "µs/cell")
}
