package tokenizer

import (
	"os"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestAFileIsHeldToItsLimits(t *testing.T) {
	steps := func(step string, n int) string {
		return `"normalizer":{"type":"Sequence","normalizers":[` + strings.Repeat(step+",", n) + `null]},`
	}
	splitAt := func(pattern string) string {
		return `"pre_tokenizer":{"type":"Split","behavior":"Isolated","pattern":{"Regex":"` + pattern + `"}},`
	}
	for want, parts := range map[string]string{
		"1000 steps":           steps(`{"type":"NFC"}`, maxSteps),
		"10000 times as long":  steps(`{"type":"Replace","pattern":{"String":"a"},"content":"aa"}`, 64),
		"too many repeats":     splitAt(strings.Repeat("[ab]?[ac]?", 32) + "d"),
		"over the limit of 64": splitAt(strings.Repeat("a", maxPatternBytes+1)),
		"exceeded max depth":   `"a":` + strings.Repeat("[", 20_000),
	} {
		_, err := Open(t.Context(), nil, write(t, withModel(parts)), "")
		wantRefusal(t, err, want)
	}
	path := write(t, "\uFEFF"+withModel(""))
	open(t, path)
	testbench.Must(t, os.Truncate(path, maxFileBytes+1))
	_, err := Open(t.Context(), nil, path, "")
	wantRefusal(t, err, "128 MiB")
}
