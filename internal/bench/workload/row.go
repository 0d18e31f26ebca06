package workload

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/table"
)

// A promptRow is a prompt, the source by which the grouped order sorts it, and an image's
// URL or path. Only a row with an image may lack a prompt.
type promptRow struct {
	prompt, source, image string
	output                int      // the most tokens in its reply; 0 if the file does not say
	images                []string // after image
	more                  request
	extra                 string // the object under that key, as JSON
	answers               []string
	question              *Question // once a dataset has numbered its rows
}

const sourceKey = "source"

// promptKeys are LLenergyMeasure's, in its order, and then GenAI-Perf's other one.
func promptKeys() []string {
	return []string{"prompt", "text", "instruction", "input", "question", "text_input"}
}

// textKeys are all that a prompt may be put together from.
func textKeys() []string { return append(promptKeys(), "system", "system_prompt", "context") }

// promptFrom puts a row's prompt together, or gives "" if it has none. A system text goes
// before it, and what an instruction is about goes after.
func promptFrom(textOf func(key string) string) string {
	isBlank := func(text string) bool { return strings.TrimSpace(text) == "" }
	for _, key := range promptKeys() {
		prompt := textOf(key)
		if isBlank(prompt) {
			continue
		}
		parts := []string{textOf("system"), textOf("system_prompt"), prompt}
		if key == "instruction" {
			parts = append(parts, textOf("input"), textOf("context"))
		}
		return strings.Join(slices.DeleteFunc(parts, isBlank), "\n\n")
	}
	return ""
}

// outputKeys name a prompt's own length of reply. The first is that of traces and of AIPerf, the
// next two vLLM's, and the others are a request's own fields.
func outputKeys() []string {
	return []string{"output_length", "output_tokens", "output_len", "max_tokens", "max_completion_tokens", "max_new_tokens"}
}

// outputColumn is where that is, or -1.
func outputColumn(names []string) int {
	for _, key := range outputKeys() {
		i := columnOf(names, key)
		if i >= 0 {
			return i
		}
	}
	return -1
}

// parseOutput reads the cell of that column, and gives 0 if it is empty.
func parseOutput(name, cell string) (int, error) {
	if table.Missing(cell) {
		return 0, nil
	}
	tokens, ok := table.Mark('.').Count(cell, maxLength)
	thousands, readsBothWays := table.Mark(',').Count(cell, math.MaxInt32) // as 1.000 does
	if !ok || tokens == 0 || readsBothWays && thousands > tokens {
		return 0, fmt.Errorf("%q holds %s, which is no length for a reply; write a whole number from 1 to %d, or leave it out", name, notice.Quote(cell), maxLength)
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
		i := columnOf(names, key)
		if i >= 0 {
			columns = append(columns, i)
		}
	}
	return columns
}

// textColumns says where each of the textKeys is, or -1.
func textColumns(names []string) map[string]int {
	columns := map[string]int{}
	for _, key := range textKeys() {
		columns[key] = columnOf(names, key)
	}
	return columns
}

func add(rows []promptRow, r promptRow) ([]promptRow, error) {
	if len(rows) == maxPrompts {
		return nil, fmt.Errorf("the file is over the limit of %d prompts; use a part of it", maxPrompts)
	}
	return append(rows, r), nil
}

func promptsOf(rows []promptRow) (prompts []string) {
	for _, r := range rows {
		prompts = append(prompts, r.prompt)
	}
	return prompts
}
