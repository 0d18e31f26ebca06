package workload

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/sheet"
)

// record is a prompt, the source by which the grouped order sorts it, and an image's
// URL or path. Only a record with an image may lack a prompt.
type record struct {
	prompt, source, image string
	output                int // the most tokens in its reply; 0 if the file does not say
}

const sourceKey = "source"

// promptKeys are LLenergyMeasure's, in its order, and then GenAI-Perf's other one.
func promptKeys() []string {
	return []string{"prompt", "text", "instruction", "input", "question", "text_input"}
}

// outputColumn is where a prompt's own length of reply is, or -1. The first name is that
// of traces and of AIPerf, the second vLLM's, and the others are a request's own fields.
func outputColumn(names []string) int {
	for _, key := range []string{"output_length", "output_tokens", "max_tokens", "max_completion_tokens", "max_new_tokens"} {
		if i := columnOf(names, key); i >= 0 {
			return i
		}
	}
	return -1
}

// parseOutput reads the cell of that column, and gives 0 if it is empty.
func parseOutput(name, cell string) (int, error) {
	if sheet.Missing(cell) {
		return 0, nil
	}
	tokens, ok := sheet.Mark('.').Count(cell, maxLength)
	thousands, readsBothWays := sheet.Mark(',').Count(cell, math.MaxInt32) // as 1.000 does
	if !ok || tokens == 0 || readsBothWays && thousands > tokens {
		return 0, fmt.Errorf("%q holds %s, which is no length for a reply; write a whole number from 1 to %d, or leave it out", name, sheet.Quote(cell), maxLength)
	}
	return tokens, nil
}

func isNamed(name, key string) bool {
	return strings.EqualFold(strings.ReplaceAll(strings.TrimSpace(name), " ", "_"), key)
}

func columnOf(names []string, key string) int {
	return slices.IndexFunc(names, func(name string) bool { return isNamed(name, key) })
}

// promptColumns are the columns that may hold the prompt, the preferred one first.
func promptColumns(names []string) (columns []int) {
	for _, key := range promptKeys() {
		if i := columnOf(names, key); i >= 0 {
			columns = append(columns, i)
		}
	}
	return columns
}

func add(records []record, r record) ([]record, error) {
	if len(records) == maxPrompts {
		return nil, fmt.Errorf("the file is over the limit of %d prompts; use a part of it", maxPrompts)
	}
	return append(records, r), nil
}

func promptsOf(records []record) (prompts []string) {
	for _, r := range records {
		prompts = append(prompts, r.prompt)
	}
	return prompts
}
