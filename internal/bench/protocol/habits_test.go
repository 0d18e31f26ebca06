package protocol

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func repeated(n int, event string) []string { return slices.Repeat([]string{event}, n) }

func usageOf(fields string) string { return `{"choices":[],"usage":{` + fields + `}}` }

func withUsage(event, fields string) string {
	return strings.TrimSuffix(event, "}") + `,"usage":{` + fields + `}}`
}

// Each habit is read by profile and by the proxy, which must agree.
func TestServersHabitsOfCounting(t *testing.T) {
	word, thought := delta(`"content":"word"`), delta(`"reasoning_content":"hm"`)
	said := func(fields ...string) []string {
		events := []string{word, word, finish}
		for _, f := range fields {
			events = append(events, usageOf(f))
		}
		return events
	}
	reasoned := func(fields string) []string {
		return slices.Concat(repeated(8, thought), repeated(10, word), []string{finish, usageOf(fields)})
	}
	countedAs := func(tokens, events int, text string) []string {
		return append(repeated(events, delta(`"content":"`+text+`"`)), finish, usageOf(fmt.Sprint(`"prompt_tokens":5,"completion_tokens":`, tokens)))
	}
	anthropic := func(first, last string) []string {
		text := `{"type":"content_block_delta","delta":{"type":"text_delta","text":"a"}}`
		return []string{
			`{"type":"message_start","message":{"role":"assistant","content":[],"usage":{` + first + `}}}`, text, text, text,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{` + last + `}}`, `{"type":"message_stop"}`,
		}
	}
	for name, c := range map[string]struct {
		events []string
		want   string
	}{
		"in pieces":                     {said(`"prompt_tokens":5`, `"completion_tokens":7`), "5 in, 7 out, ? cached, usage"},
		"pieces filled with zeros":      {said(`"prompt_tokens":5,"completion_tokens":0,"total_tokens":5`, `"prompt_tokens":0,"completion_tokens":7,"total_tokens":7`), "5 in, 7 out, ? cached, usage"},
		"zeros after the counts":        {said(`"prompt_tokens":5,"completion_tokens":7,"cached_tokens":2`, `"prompt_tokens":0,"completion_tokens":0,"cached_tokens":0`), "5 in, 7 out, 2 cached, usage"},
		"only zeros":                    {said(`"prompt_tokens":0,"completion_tokens":0,"prompt_tokens_details":{"cached_tokens":0}`), "? in, 2 out, ? cached, chunks"},
		"no output count":               {said(`"prompt_tokens":5,"total_tokens":12`), "5 in, 7 out, ? cached, usage"},
		"no input count":                {said(`"completion_tokens":7,"total_tokens":12`), "5 in, 7 out, ? cached, usage"},
		"only a total":                  {said(`"total_tokens":12`), "? in, 2 out, ? cached, chunks"},
		"the newer names":               {said(`"input_tokens":5,"output_tokens":7`), "5 in, 7 out, ? cached, usage"},
		"DeepSeek's cache":              {said(`"prompt_tokens":5,"completion_tokens":7,"prompt_cache_hit_tokens":4`), "5 in, 7 out, 4 cached, usage"},
		"a cache inside the prompt":     {said(`"prompt_tokens":50,"completion_tokens":7,"total_tokens":57,"cache_read_input_tokens":40`), "50 in, 7 out, 40 cached, usage"},
		"a cache outside the prompt":    {said(`"prompt_tokens":50,"completion_tokens":7,"total_tokens":97,"cache_read_input_tokens":40`), "90 in, 7 out, 40 cached, usage"},
		"a cache beyond the prompt":     {said(`"prompt_tokens":4,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":40}`), "44 in, 7 out, 40 cached, usage"},
		"reasoning inside":              {reasoned(`"prompt_tokens":5,"completion_tokens":18,"total_tokens":23,"completion_tokens_details":{"reasoning_tokens":8}`), "5 in, 18 out, ? cached, usage"},
		"reasoning outside":             {reasoned(`"prompt_tokens":5,"completion_tokens":10,"total_tokens":23,"completion_tokens_details":{"reasoning_tokens":8}`), "5 in, 18 out, ? cached, usage"},
		"reasoning outside, no total":   {reasoned(`"prompt_tokens":5,"completion_tokens":10,"reasoning_tokens":8`), "5 in, 18 out, ? cached, usage"},
		"reasoning in no count":         {reasoned(`"prompt_tokens":5,"completion_tokens":10,"total_tokens":15`), "5 in, 18 out, ? cached, chunks"},
		"reasoning only in the total":   {said(`"prompt_tokens":5,"completion_tokens":2,"total_tokens":37`), "5 in, 32 out, ? cached, usage"},
		"reasoning beyond the output":   {said(`"prompt_tokens":5,"completion_tokens":2,"total_tokens":7,"reasoning_tokens":30`), "5 in, 32 out, ? cached, usage"},
		"nothing but hidden reasoning":  {[]string{finish, usageOf(`"prompt_tokens":5,"completion_tokens":0,"total_tokens":35`)}, "5 in, 30 out, ? cached, usage"},
		"a count for each event":        {repeated(6, withUsage(word, `"prompt_tokens":5,"completion_tokens":1,"total_tokens":6`)), "5 in, 6 out, ? cached, usage"},
		"the last count in every event": {repeated(30, withUsage(word, `"prompt_tokens":5,"completion_tokens":20`)), "5 in, 20 out, ? cached, usage"},
		"a count that is left behind":   {[]string{withUsage(word, `"prompt_tokens":5,"completion_tokens":1`), word, word}, "5 in, 3 out, ? cached, chunks"},
		"a last count of one":           {countedAs(1, 10, "x "), "5 in, 10 out, ? cached, chunks"},
		"too few for wide characters":   {countedAs(1, 10, "語"), "5 in, 10 out, ? cached, chunks"},
		"an event for each letter":      {countedAs(20, 120, "a"), "5 in, 20 out, ? cached, usage"},
		"one for each Cyrillic letter":  {countedAs(20, 100, "я"), "5 in, 20 out, ? cached, usage"},
		"one long token, by letter":     {countedAs(1, 12, "a"), "5 in, 1 out, ? cached, usage"},
		"inside the choice":             {[]string{word, `{"choices":[{"delta":{},"finish_reason":"stop","usage":{"prompt_tokens":5,"completion_tokens":7}}]}`}, "5 in, 7 out, ? cached, usage"},
		"Groq's":                        {[]string{word, `{"choices":[],"x_groq":{"usage":{"prompt_tokens":5,"completion_tokens":7}}}`}, "5 in, 7 out, ? cached, usage"},
		"llama.cpp's timings":           {[]string{word, `{"choices":[],"timings":{"cache_n":4,"prompt_n":1,"predicted_n":7}}`}, "5 in, 7 out, 4 cached, usage"},
		"Anthropic's cache at the start": {
			anthropic(`"input_tokens":4,"cache_read_input_tokens":90,"cache_creation_input_tokens":6,"output_tokens":1`, `"input_tokens":4,"output_tokens":7`), "100 in, 7 out, 90 cached, usage",
		},
		"Anthropic's cache at the end": {anthropic(`"input_tokens":4,"output_tokens":1`, `"cache_read_input_tokens":90,"output_tokens":7`), "94 in, 7 out, 90 cached, usage"},
		"Anthropic's with no last":     {anthropic(`"input_tokens":4,"output_tokens":1`, ``), "4 in, 3 out, ? cached, chunks"},
	} {
		body := "event: ping\ndata: 12:00\n\n" + sse(c.events...) + sse("[DONE]")
		sent := replyTo(t, "chat", body)
		if got := fmt.Sprint(counts(sent), "; ", sent.Err); got != c.want+"; <nil>" {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
		if got := observed("/v1/chat/completions", "text/event-stream", "", []byte(body)); !strings.HasPrefix(got, c.want+"; ") {
			t.Errorf("%s: the proxy got %s, want %s", name, got, c.want)
		}
	}
}

func TestTextIsFoundInEveryFormOfReply(t *testing.T) {
	for _, body := range []string{
		`{"choices":[{"message":{"name":"bot","content":[{"type":"thinking","thinking":[{"type":"text","text":"a"}]},{"type":"text","text":"b"}]}}]}`,
		`{"choices":[{"message":{"content":"a","reasoning":"b","reasoning_details":[{"type":"reasoning.text","text":"b"}]}}]}`,
		`{"choices":[{"message":{"content":null,"tool_calls":[{"id":"x","function":{"name":"a","arguments":"b"}}]}}]}`,
		`{"choices":[{"delta":{"content":""},"message":{"content":"ab"}}]}`,
		`{"type":"message","content":[{"type":"thinking","thinking":"a","signature":"x"},{"type":"tool_use","name":"b","input":{}}]}`,
		`{"object":"response","output":[{"type":"reasoning","summary":[{"text":"a"}]},{"type":"message","content":[{"type":"output_text","text":"b"}]}]}`,
	} {
		c := clientOf(t, Target{Type: "chat"}, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, body) })
		r := c.Send(t.Context(), c.NewRequest(Prompt{Texts: []string{"hi"}, KeepText: true}))
		if got := fmt.Sprint(r.Text(), " ", r.Err); got != "ab <nil>" {
			t.Errorf("%s: got %s", body, got)
		}
	}
}

// timing reads events that come 10 ms apart, of which "" is a turn with none, and gives the
// time to the first token and that between tokens.
func timing(t *testing.T, d replyReader, events []string) (said string) {
	synctest.Test(t, func(t *testing.T) {
		var stream slowly
		for _, event := range events {
			stream = append(stream, sse(event))
		}
		start := time.Now()
		r := &reader{dialect: d, body: &stream}
		r.Err = r.readStream()
		r.settleCounts()
		testbench.Must(t, r.Err)
		later := *r.OutputTokens - max(1, r.FirstTokens())
		said = fmt.Sprint(r.FirstToken.Sub(start), " ", r.LastToken.Sub(r.FirstToken)/time.Duration(max(1, later)))
	})
	return said
}

func TestServersHabitsOfStreaming(t *testing.T) {
	words := func(n int) string { return delta(`"content":"` + strings.Repeat(" tok", n) + `"`) }
	word, blank, role := words(1), delta(`"content":""`), delta(`"role":"assistant","content":""`)
	length := `{"choices":[{"delta":{},"finish_reason":"length"}]}`
	counted := func(n int) []string { return []string{usageOf(fmt.Sprint(`"completion_tokens":`, n)), "[DONE]"} }
	running := func(text string, n int) string {
		return withUsage(delta(`"content":"`+text+`"`), fmt.Sprint(`"completion_tokens":`, n))
	}
	for name, c := range map[string]struct {
		events [][]string
		want   string
	}{
		"no text at the end":          {[][]string{{role}, repeated(5, word), repeated(15, blank), counted(20)}, "20ms 10ms"},
		"no text at the start":        {[][]string{{role}, repeated(15, blank), repeated(5, word), counted(20)}, "20ms 10ms"},
		"no text at all":              {[][]string{repeated(19, blank), {length}, counted(20)}, "10ms 10ms"},
		"no events at the end":        {[][]string{repeated(5, word), repeated(14, ""), {length}, counted(20)}, "10ms 10ms"},
		"the end is a token":          {[][]string{repeated(3, word), {finish}, counted(4)}, "10ms 10ms"},
		"the end comes late":          {[][]string{repeated(3, word), repeated(9, ""), {length}, counted(3)}, "10ms 10ms"},
		"several each, a late end":    {[][]string{repeated(5, words(2)), repeated(9, ""), {length}, counted(10)}, "10ms 5ms"},
		"kept alive while it waits":   {[][]string{repeated(5, blank), repeated(5, word), {finish}, counted(6)}, "60ms 10ms"},
		"opened with no role":         {[][]string{{blank}, repeated(5, word), {finish}, counted(6)}, "20ms 10ms"},
		"opened long before":          {[][]string{{blank}, repeated(20, ""), repeated(5, word), counted(6)}, "220ms 8ms"},
		"several in the first":        {[][]string{{words(10)}, repeated(10, word), {length}, counted(20)}, "10ms 10ms"},
		"several in each":             {[][]string{repeated(4, words(5)), {length}, counted(20)}, "10ms 2ms"},
		"one, and then several":       {[][]string{{word}, repeated(4, words(5)), {length}, counted(21)}, "10ms 2ms"},
		"a running count":             {[][]string{{running("a", 8), running("long text", 9), running("b", 10)}, counted(10)}, "10ms 10ms"},
		"all at once":                 {[][]string{{words(20), length}, counted(20)}, "10ms 0s"},
		"an end at once":              {[][]string{{role, finish}, counted(1)}, "20ms 0s"},
		"parts":                       {[][]string{repeated(5, delta(`"content":[{"type":"thinking","thinking":[{"text":"a"}]}]`)), {word}, counted(6)}, "10ms 10ms"},
		"reasoning that is not shown": {[][]string{repeated(5, word), {usageOf(`"completion_tokens":105,"reasoning_tokens":100`), "[DONE]"}}, "10ms 10ms"},
	} {
		if got := timing(t, generation{}, slices.Concat(c.events...)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	token, special := `{"token":{"text":"a"}}`, `{"token":{"text":"<pad>","special":true}}`
	last := `{"token":{"text":"</s>","special":true},"generated_text":"aa","details":{"finish_reason":"eos_token","generated_tokens":5}}`
	if got := timing(t, tgi{}, []string{token, token, special, special, last}); got != "10ms 10ms" {
		t.Errorf("TGI's special tokens: got %s", got)
	}
}

func TestAnyTokensWithoutTextKeepThePace(t *testing.T) {
	texts := rapid.SliceOfN(rapid.SampledFrom([]string{"", "", "a", " longer"}), 2, 40)
	for seed := range 200 {
		tokens := texts.Example(seed)
		var events []string
		for _, text := range tokens {
			events = append(events, `{"choices":[{"text":"`+text+`"}]}`)
		}
		events = append(events, usageOf(fmt.Sprint(`"completion_tokens":`, len(tokens))), "[DONE]")
		if got := timing(t, generation{}, events); got != "10ms 10ms" {
			t.Fatalf("%q: got %s", tokens, got)
		}
	}
}
