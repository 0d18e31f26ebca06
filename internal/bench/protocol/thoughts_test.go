package protocol

import (
	"net/http"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestReasoningIsKeptApartFromTheAnswer(t *testing.T) {
	stream := func(events ...string) string {
		return "data: " + strings.Join(events, "\n\ndata: ") + "\n\ndata: [DONE]\n\n"
	}
	delta := func(field, text string) string { return `{"choices":[{"delta":{"` + field + `":"` + text + `"}}]}` }
	typed := func(kind, text string) string { return `{"type":"` + kind + `","delta":"` + text + `"}` }
	for name, body := range map[string]string{
		"chat":            `{"choices":[{"message":{"content":"is 4","reasoning_content":"not 3 or 5"},"finish_reason":"stop"}]}`,
		"streamed chat":   stream(delta("reasoning", "not"), delta("reasoning", " 3"), delta("reasoning", " or 5"), delta("content", "is"), delta("content", " 4")),
		"ollama":          `{"thinking":"not 3 or 5","response":"is 4","done":true}`,
		"messages":        `{"type":"message","content":[{"type":"thinking","thinking":"not 3 or 5"},{"type":"text","text":"is 4"}]}`,
		"response":        `{"object":"response","output":[{"type":"reasoning","content":[{"text":"not 3 or 5"}]},{"type":"message","content":[{"text":"is 4"}]}]}`,
		"streamed events": stream(typed("response.reasoning_text.delta", "not 3"), typed("response.reasoning_text.delta", " or 5"), typed("response.output_text.delta", "is 4")),
	} {
		r := &reader{dialect: generation{}, body: strings.NewReader(body), Reply: Reply{keepText: true}}
		testbench.Must(t, r.readBody(http.Header{}, strings.HasPrefix(body, "data:")))
		answer, reasoning := r.Parts()
		if answer != "is 4" || reasoning != "not 3 or 5" {
			t.Errorf("%s: the answer is %q, and the reasoning %q", name, answer, reasoning)
		}
	}
}
